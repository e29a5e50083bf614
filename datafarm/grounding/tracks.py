"""Points of the scene followed through a wrist camera's frames."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from datafarm.geometry.poses import transform
from datafarm.geometry.raster import rasterize
from datafarm.grounding.arm import JOINTS, Arm
from datafarm.grounding.holds import find_pinches, holding
from datafarm.grounding.solver import Term, Values
from datafarm.grounding.view import View
from datafarm.records import Array
from datafarm.robots.surface import gripper_mesh

STRETCHES, SIGHTINGS, CORNERS = 20, 4, 80
"""Tracks start at this many places along the hand's path, and each is sighted a few times before it drifts."""
LEAST_MOTION = 6.0
"""In `Footage.px`. What stays put is a finger, the thing it holds, or a shadow that travels along."""
MEASUREMENTS = 400


@dataclass(frozen=True)
class Tracks:
    frames: Array
    """The frames in which anything was sighted."""
    sighted: Array
    """(tracks, SIGHTINGS), as positions in `frames`."""
    pixels: Array
    """(tracks, SIGHTINGS, 2)."""

    def where(self, keep: Array) -> "Tracks":
        return Tracks(self.frames, self.sighted[keep], self.pixels[keep])


def follow_corners(arm: Arm, view: View) -> Tracks:
    footage = view.footage
    grey = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in footage.frames]
    frames = arm.spread(footage.rows, 2 * STRETCHES + SIGHTINGS)
    sighted: list[Array] = [np.empty((0, SIGHTINGS), int)]
    pixels: list[Array] = [np.empty((0, SIGHTINGS, 2))]
    for start in range(0, len(frames) - SIGHTINGS + 1, 2):
        stops = frames[start : start + SIGHTINGS]
        found = _follow(grey[stops[0] : stops[-1] + 1], footage.px)[:, stops - stops[0]]
        found = found[np.linalg.norm(found[:, -1] - found[:, 0], axis=1) > LEAST_MOTION * footage.px][:CORNERS]
        pixels.append(found)
        sighted.append(np.tile(np.arange(start, start + SIGHTINGS), (len(found), 1)))
    tracks = Tracks(frames, np.concatenate(sighted), np.concatenate(pixels))
    # Cloth that is pinched is dragged along, and is no part of the still scene.
    pinches = find_pinches(arm.robot, arm.link_poses(arm.uncorrected, np.arange(len(arm.state))))
    calm = holding(pinches, footage.rows[frames])[tracks.sighted].sum(axis=1) == 0
    return tracks.where(calm) if calm.sum() >= CORNERS else tracks


def _follow(pictures: list[Array], px: float) -> Array:
    """(corners, pictures, 2), for the corners that can be followed there and back."""
    corners = cv2.goodFeaturesToTrack(pictures[0], 3 * CORNERS, 0.002, 7 * px, blockSize=5)
    if corners is None:
        return np.empty((0, len(pictures), 2))
    path, alive, window = [corners], np.ones(len(corners), bool), (15, 15)
    for before, after in pairwise(pictures):
        ahead, found, _ = cv2.calcOpticalFlowPyrLK(before, after, path[-1], path[-1].copy(), winSize=window, maxLevel=4)
        back, returned, _ = cv2.calcOpticalFlowPyrLK(after, before, ahead, ahead.copy(), winSize=window, maxLevel=4)
        alive &= np.logical_and(found, returned)[:, 0] & (np.linalg.norm(back - path[-1], axis=2)[:, 0] < 0.3 * px)
        path.append(ahead)
    return np.asarray(np.concatenate(path, axis=1)[alive], float)


def scene_tracks(arm: Arm, view: View, tracks: Tracks, values: Values) -> Tracks:
    """Those that keep clear of the fingers, as a roughly placed camera sees them."""
    poses = view.camera_from_links(arm, values, tracks.frames)
    camera, mesh = view.camera(values), gripper_mesh(arm.robot)
    margin = np.ones((int(20 * view.footage.px),) * 2, np.uint8)
    near = np.stack([cv2.dilate(rasterize(mesh, each, camera).mask.astype(np.uint8), margin) for each in poses])
    x, y = np.moveaxis(np.clip(tracks.pixels, 0, np.array(camera.size) - 1).astype(int), -1, 0)
    return tracks.where(~near[tracks.sighted, y, x].any(axis=1))


def track_misses(arm: Arm, view: View, tracks: Tracks, values: Values, height_m: float) -> Array:
    """Pixels (tracks, SIGHTINGS, 2) by which each track's best point in space misses its sightings."""
    camera = view.camera(values)
    poses = arm.robot.camera_poses(camera, view.link_poses(arm, values, tracks.frames))[tracks.sighted]
    rays = np.einsum("tsij,tsj->tsi", poses[..., :3, :3], camera.rays(tracks.pixels))
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    across = np.eye(3) - rays[..., None] * rays[..., None, :]
    # A faint pull to the surface settles the depth of points that are seen without parallax.
    pull = np.diag([1e-9, 1e-9, 1e-4])
    known = (across @ poses[..., :3, 3:]).sum(axis=1) + pull[:, 2:] * height_m
    points = np.linalg.solve(across.sum(axis=1) + pull, known)[:, None, :, 0]
    seen = transform(np.swapaxes(poses, -1, -2) * [1, 1, 1, 0], points - poses[..., :3, 3])
    return np.asarray(np.clip(camera.project(seen) - tracks.pixels, -100, 100))


def track_term(arm: Arm, view: View, tracks: Tracks, height_m: float, noise: float = 0.5) -> Term:
    def residuals(values: Values) -> Array:
        return track_misses(arm, view, tracks, values, height_m).ravel() / (noise * view.footage.px)

    return Term([view.block, *JOINTS], residuals, min(MEASUREMENTS / max(tracks.pixels.size, 1), 1))
