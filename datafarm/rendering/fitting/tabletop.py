"""Finds the whole surface in the backdrops, for laying a cloth on. The rig's outline is only the part that is used."""

from pathlib import Path

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import join
from datafarm.geometry.poses import inverse, transform
from datafarm.geometry.raster import rasterize
from datafarm.grounding.segmenter import Segmenter
from datafarm.records import Array
from datafarm.rendering.backdrops import Dome, sampled
from datafarm.rendering.fitting.pictures import brightness, grown, levels, shrunk, spread
from datafarm.rendering.looks import Looks
from datafarm.rendering.shadows import Window
from datafarm.rendering.skin import STILL, rig_mesh
from datafarm.rendering.tabletop import Tabletop, save_tabletops
from datafarm.rig import Rig
from datafarm.robots.robot import load_robot

CELLS, WIDTH = 512, 2.2
"""Of the plan on which the cameras are compared; its width is a share of the robot's reach."""
SEGMENTED_PX, PROMPTS = 640, 8
RIM = 0.008
"""As a share of a plate's width: how far off a mask's edge may be."""
CLEAR_CONTRAST, SMOOTH_LEVELS = 25, 8
DARKEST, BRIGHTEST = 0.45, 1.2
"""The lasting light on the surface, against its usual."""


def fit_tabletops(rig_folder: Path) -> None:
    rig, looks = Rig.load(rig_folder), Looks.load(rig_folder)
    dome, mesh = looks.settings.dome, rig_mesh(rig)
    plan = Window(np.array(dome.focus), WIDTH * load_robot(rig.robot).description.reach_m, CELLS)
    known = cv2.fillPoly(np.zeros((CELLS, CELLS), np.uint8), [_cells(plan, np.array(rig.surface.outline))], (1,)) > 0
    cameras = {key: c.resized(*looks.backdrops[key].shape[1::-1]) for key, c in rig.cameras.items() if c.fixed}
    still = mesh.select(mesh.face_body == STILL)
    where = {key: _on_plan(plan, dome, rig.cameras[key], picture) for key, picture in looks.backdrops.items()}
    hiding = {key: join([still, looks.screens[key]]) if key in looks.screens else still for key in cameras}
    standing = {key: rasterize(hiding[key], inverse(c.mount_from_camera)[None], c).mask for key, c in cameras.items()}
    masks = {key: _surface(looks.backdrops[key], _look_up(known, where[key]) & ~standing[key]) for key in cameras}
    # A mask may stop short in shade. It runs on over smooth ground, as far as another camera sees the surface.
    vouched = _votes(plan, cameras, masks)[1] > 0
    for key, mask in masks.items():
        masks[key] = _flooded(looks.backdrops[key], mask, _look_up(vouched, where[key]))
    extent, open_ground = _extent(known, *_votes(plan, cameras, masks))

    shares = {
        key: _matted(looks.backdrops[key], masks[key], standing[key]) * sampled(extent, where[key]) for key in masks
    }
    shares |= {key: sampled(extent * open_ground, where[key]) for key in set(where) - set(masks)}
    samples = {key: looks.backdrops[key][_look_up(known, where[key]) & (shares[key] > 0.5)] for key in shares}
    usual = {key: np.median(colours, axis=0) + 10 for key, colours in samples.items() if len(colours)}
    overall: Array = np.mean(list(usual.values()), axis=0)
    white = np.clip(np.mean([np.quantile(looks.backdrops[key].max(axis=2), 0.99) for key in cameras]), 185, 240)
    tabletops = {}
    for key, share in shares.items():
        balance = np.clip(usual.get(key, overall) / overall, 0.8, 1.2)
        bare = spread(looks.backdrops[key], shrunk(share > 0.98, 1 + round(RIM * len(share) / 2)))
        light = _lasting_light(bare, usual.get(key, overall))
        tabletops[key] = Tabletop(levels(255 * share), levels(bare), levels(white * balance * light[..., None]))
    save_tabletops(rig_folder, tabletops)


def _cells(plan: Window, points: Array) -> Array:
    return np.asarray(plan.cells(points).round(), np.int32)


def _on_plan(plan: Window, dome: Dome, camera: Camera, backdrop: Array) -> Array:
    """The cell that each pixel of a backdrop shows, or one beyond the plan's empty border."""
    points = dome.behind(camera, backdrop.shape[1::-1])
    return np.where(points[..., 2:] < dome.floor_m + 1e-4, plan.cells(points), -1).astype(np.float32)


def _look_up(mask: Array, where: Array) -> Array:
    return np.asarray(sampled(mask.astype(np.uint8), where, cv2.INTER_NEAREST) > 0)


def _surface(plate: Array, known: Array) -> Array:
    """The mask that holds the known surface."""
    sure = shrunk(known, 3 * _rim(plate))
    if not sure.any():
        return known
    rows, columns = np.nonzero(sure)
    prompts = [np.argmin((rows - rows.mean()) ** 2 + (columns - columns.mean()) ** 2)]
    while len(prompts) < PROMPTS:
        prompts.append(np.hypot(rows - rows[prompts, None], columns - columns[prompts, None]).min(axis=0).argmax())
    scale = SEGMENTED_PX / plate.shape[1]
    segmenter = Segmenter(cv2.resize(plate, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC))
    found = [
        (cv2.resize(mask.astype(np.float32), plate.shape[1::-1], interpolation=cv2.INTER_AREA) > 0.5, score)
        for mask, score in segmenter.masks(scale * np.column_stack([columns[prompts], rows[prompts]]))
    ]
    mask = max(found, key=lambda pair: pair[1] + 2 * pair[0][sure].mean())[0]
    return np.asarray(mask | sure)


def _rim(plate: Array) -> int:
    return max(round(RIM * int(plate.shape[1])), 1)


def _flooded(plate: Array, mask: Array, allowed: Array) -> Array:
    smooth = cv2.GaussianBlur(plate, (0, 0), plate.shape[1] / 400)
    flat = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3))).max(axis=2) <= SMOOTH_LEVELS
    parts = cv2.connectedComponents(shrunk(flat & allowed, 1).astype(np.uint8), connectivity=4)[1].astype(int)
    inside = np.bincount(parts.ravel(), mask.ravel()) > np.bincount(parts.ravel()) / 4
    return np.asarray(mask | grown(inside[parts] & (parts > 0), 2))


def _votes(plan: Window, cameras: dict[str, Camera], masks: dict[str, Array]) -> tuple[Array, Array]:
    """For each cell, how many cameras have it in view, and how many see the surface there."""
    seen, votes = np.zeros((2, CELLS, CELLS), int)
    for key, camera in cameras.items():
        points = transform(inverse(camera.mount_from_camera), plan.points())
        seen += camera.sees(points)
        votes += camera.sees(points) & _look_up(masks[key], camera.project(points).astype(np.float32))
    return seen, votes


def _extent(known: Array, seen: Array, votes: Array) -> tuple[Array, Array]:
    """On the plan, from 0 to 1: the convex top that no camera disputes, and where no unknown thing stands on it."""
    agreed = grown(shrunk((votes == seen) & (seen > 0), 3), 3) | known
    parts = cv2.connectedComponents(agreed.astype(np.uint8))[1]
    top = np.isin(parts, np.unique(parts[known]))
    hull = cv2.convexHull(np.argwhere(top)[:, ::-1].astype(np.int32))
    extent = grown(cv2.fillConvexPoly(np.zeros((CELLS, CELLS), np.uint8), hull, (1,)), 2)
    extent[:3] = extent[-3:] = extent[:, :3] = extent[:, -3:] = False
    hidden = grown(shrunk((seen > 0) & (votes == 0) & ~known & shrunk(extent, 4), 2), 2)
    return _smooth(extent), _smooth(~hidden)


def _smooth(mask: Array) -> Array:
    return np.asarray(np.clip(3 * cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1.2) - 1, 0, 1))


def _matted(plate: Array, mask: Array, standing: Array) -> Array:
    """Near the mask's edge, a pixel's share is how far its colour lies from the outside's towards the inside's."""
    rim, mask = _rim(plate), mask & ~standing
    inner, outer = shrunk(mask, rim), ~grown(mask, rim) | shrunk(standing, max(rim - 1, 1))
    inside, outside = spread(plate, inner), spread(plate, outer)
    contrast = ((inside - outside) ** 2).sum(axis=2)
    by_colour = np.clip(1.5 * ((plate - outside) * (inside - outside)).sum(axis=2) / (contrast + 1), 0, 1)
    trust = np.clip(np.sqrt(contrast) / CLEAR_CONTRAST - 0.5, 0, 1) * (grown(mask, 2 * rim) & ~inner)
    soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.7)
    return np.asarray(soft + trust * (np.maximum(by_colour, cv2.erode(soft, np.ones((3, 3)))) - soft))


def _lasting_light(bare: Array, usual: Array) -> Array:
    """The surface's brightness without its own pattern."""
    small = cv2.resize(
        levels(brightness(bare)), (256, round(256 * len(bare) / bare.shape[1])), interpolation=cv2.INTER_AREA
    )
    smooth = cv2.GaussianBlur(cv2.medianBlur(small, 5).astype(np.float32), (0, 0), 1.0)
    return np.asarray(np.clip((cv2.resize(smooth, bare.shape[1::-1]) + 10) / usual.mean(), DARKEST, BRIGHTEST))
