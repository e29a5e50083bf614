"""A wrist camera, from how the surface slides past it and from the fingers that it sees.

Either alone misleads: on a plain table, tracks fit a mount that is a metre off, and two fingers fit many lenses.
"""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from datafarm.errors import InputError
from datafarm.geometry.poses import inverse, pose
from datafarm.grounding.arm import ARM, Arm
from datafarm.grounding.arm_outline import ArmOutline, align, outline_frames
from datafarm.grounding.edges import EdgeFinder
from datafarm.grounding.fingers import ColouredFingers, StillFingers, finger_contrast
from datafarm.grounding.footage import evenly
from datafarm.grounding.search import best_apart, climb
from datafarm.grounding.solver import Values
from datafarm.grounding.tracks import Tracks, follow_corners, scene_tracks, track_term
from datafarm.grounding.view import ASPECT, LAG, View, camera_block, orbiting
from datafarm.records import Array

BACK = np.array([0.0, 0.0, -1.0])
"""From the tool towards the wrist."""
ZOOM_SCALE_M = 0.1
SPREAD = np.array([0.15, 0.1, 0.1, 0.04, 0.04, 0.15, 0.15])
TRIES, SHORTLIST, STARTS, KEPT = 5000, 300, 8, 2
FEWEST_TRACKS = 20
LAGS_S = [0.02 * step for step in range(-3, 13)]


class SurfaceSlide:
    """Scores cameras by the share of the tracks' motion that a level surface explains."""

    def __init__(self, arm: Arm, values: Values, view: View, tracks: Tracks, height_m: float, lag_s: float) -> None:
        self.lag_s, chosen = lag_s, evenly(np.arange(len(tracks.pixels)), 250)
        tools = arm.robot.tool_poses(arm.link_poses(values, view.footage.rows[tracks.frames] - lag_s * arm.fps))
        first, last = tools[tracks.sighted[chosen, 0]], tools[tracks.sighted[chosen, -1]]
        self._step, self._up, self._above = (inverse(last) @ first)[:, :3], first[:, 2, :3], first[:, 2, 3] - height_m
        centred = (tracks.pixels[chosen] - (np.array(view.footage.size) - 1) / 2) / view.footage.size[0]
        self._start, self._end = centred[:, 0], centred[:, -1]
        self._length = np.linalg.norm(self._end - self._start, axis=1)

    def __call__(self, rotation: Array, position: Array, focal: float) -> float:
        """The camera is in the tool's frame."""
        rays = self._start / focal @ rotation[:, :2].T + rotation[:, 2]
        depth = (self._above + self._up @ position) / np.maximum(-(self._up * rays).sum(axis=1), 0.05)
        moved = np.einsum("nij,nj->ni", self._step[..., :3], position + depth[:, None] * rays) + self._step[..., 3]
        seen = (moved - position) @ rotation
        miss = np.linalg.norm(focal * seen[:, :2] / np.maximum(seen[:, 2:], 0.01) - self._end, axis=1)
        return float(np.mean(1 / (1 + 3 * miss / self._length)))


class WristFit:
    def __init__(self, arm: Arm, view: View, free: Array, height_m: float) -> None:
        """`free` are the frames in which the gripper holds nothing, and `height_m` is the surface's, roughly."""
        self.arm, self.view, self.free, self.height_m = arm, view, free, height_m
        self.tracks = follow_corners(arm, view)
        if len(self.tracks.pixels) < FEWEST_TRACKS:
            raise InputError(
                f"Too little can be followed from frame to frame in {view.key}, which seems to ride on the wrist. "
                "Record again with good light and slower motion, and the objects in its view."
            )

    def best(self, values: Values, aspects: list[float]) -> Values:
        arm, view, followed = self.arm, self.view, self.tracks
        fitted, scored = (ArmOutline(arm, EdgeFinder(view, frames)) for frames in outline_frames(arm, view, 8))
        lag_s = min(LAGS_S, key=slide_misfit(arm, view, followed))
        slide, found = SurfaceSlide(arm, values, view, followed, self.height_m, lag_s), []
        orbits = self._orbits(slide)
        rough, common = (track_term(arm, view, followed, self.height_m, noise) for noise in (1.5, 0.5))
        for fingers in (
            StillFingers(arm, values, view, self.free),
            ColouredFingers(arm, values, view, self.free, slide.lag_s),
        ):
            starts = [self._block(values, orbit, slide.lag_s) for orbit in self._search(slide, fingers, orbits)]
            for start, aspect in product(starts, aspects):
                fit = values | {view.block: np.where(np.arange(len(start)) == ASPECT, aspect, start)}
                loose = [rough, view.prior(aspect, slack=0.1), arm.prior]
                # The last joint's zero shifts the fingers against the scene, so it is free while the reach is wide.
                fit = align(
                    align(fit, [fitted], loose, [view.block], [10]), [fitted], loose, [view.block, ARM], [10, 6]
                )
                fine = track_term(arm, view, scene_tracks(arm, view, followed, fit), self.height_m)
                fit = align(fit, [fitted], [fine, view.prior(aspect), arm.prior], [view.block, ARM], [4, 3])
                found.append(fit)

        def merit(fit: Values) -> float:
            return (
                scored.agreement(fit) + finger_contrast(arm, view, fit, scored.finder.frames) - common.cost(fit) / 2000
            )

        fit = max(found, key=merit)
        self.tracks = scene_tracks(arm, view, followed, fit)
        return fit

    def _orbits(self, slide: SurfaceSlide) -> Array:
        low, high = [-np.pi, 0.3, -np.pi, -0.25, -0.2, -1.3, -0.9], [np.pi, 1.45, np.pi, 0.25, 0.4, 0.3, 0.2]
        orbits = np.random.default_rng(0).uniform(low, high, (TRIES, 7))
        if self.view.known_focal:
            orbits[:, -1] = np.log(self.view.known_focal)
        return orbits[np.argsort([-slide(*_placed(orbit)) for orbit in orbits])[:SHORTLIST]]

    def _search(self, slide: SurfaceSlide, silhouette: StillFingers | ColouredFingers, orbits: Array) -> list[Array]:
        def score(orbit: Array) -> float:
            camera = _placed(orbit)
            return slide(*camera) + silhouette(*camera)

        climbed = [climb(score, start, SPREAD, 25) for start in best_apart(score, orbits, STARTS, 2 * SPREAD)]
        polished = [climb(score, start, SPREAD / 2, 50) for start in best_apart(score, np.array(climbed), KEPT, SPREAD)]
        return best_apart(score, np.array(polished), KEPT, SPREAD / 4)

    def _block(self, values: Values, orbit: Array, lag_s: float) -> Array:
        robot, links = self.arm.robot, self.arm.link_poses(values, self.view.footage.rows[:1])[0]
        rotation, position, focal = _placed(orbit)
        camera = inverse(links[robot.links.index(self.view.mount)]) @ robot.tool_poses(links) @ pose(rotation, position)
        return np.append(camera_block(camera[:3, :3], camera[:3, 3], np.log(focal))[:LAG], lag_s)


def slide_misfit(arm: Arm, view: View, tracks: Tracks) -> Callable[[float], float]:
    """By lag. Whatever the mount, the picture's slide is roughly linear in the hand's own motion, at the right one."""
    steps = np.diff(tracks.pixels, axis=1).reshape(-1, 2)
    starts = tracks.sighted[:, :-1].ravel()
    moments = np.unique(starts)
    slides = np.array([np.median(steps[starts == moment], axis=0) for moment in moments])

    def misfit(lag_s: float) -> float:
        rows = view.footage.rows[tracks.frames] - lag_s * arm.fps
        tools = arm.robot.tool_poses(arm.link_poses(arm.uncorrected, rows))
        moves = inverse(tools[moments]) @ tools[moments + 1]
        twists = np.column_stack([Rotation.from_matrix(moves[:, :3, :3]).as_rotvec(), moves[:, :3, 3]])
        return float(np.abs(twists @ np.linalg.lstsq(twists, slides)[0] - slides).mean())

    return misfit


def _placed(orbit: Array) -> tuple[Array, Array, float]:
    return orbiting(np.zeros(3), BACK, orbit, ZOOM_SCALE_M)
