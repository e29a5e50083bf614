"""Finds the whole surface in the backdrops, for laying a cloth on. The rig's outline is only the part that is used."""

from pathlib import Path

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import join
from datafarm.geometry.poses import inverse, transform
from datafarm.geometry.raster import rasterize
from datafarm.records import Array
from datafarm.rendering.backdrops import Dome, sampled
from datafarm.rendering.fitting.pictures import brightness, grown, levels, shrunk, spread
from datafarm.rendering.fitting.surface_masks import RIM, flooded, matted, segmenter_of, surface_mask, with_table
from datafarm.rendering.looks import Looks
from datafarm.rendering.shadows import Window
from datafarm.rendering.skin import STILL, rig_mesh
from datafarm.rendering.tabletop import Tabletop, save_tabletops
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of

CELLS, WIDTH = 768, 3.3
"""Of the plan on which the cameras are compared; its width is a share of the robot's reach."""
BOARD_M, BESIDE = 0.04, 0.15
"""A board's greatest thickness, and the ring around it in which a table is sought, as a share of the robot's reach."""
BEYOND = 0.6
"""As a share of the robot's reach."""
DARKEST, BRIGHTEST = 0.45, 1.2
"""The lasting light on the surface, against its usual."""


def fit_tabletops(rig_folder: Path) -> None:
    rig, looks = Rig.load(rig_folder), Looks.load(rig_folder)
    dome, mesh = looks.settings.dome, rig_mesh(rig)
    plan = Window(np.array(dome.focus), WIDTH * robot_of(rig).description.reach_m, CELLS)
    known = cv2.fillPoly(np.zeros((CELLS, CELLS), np.uint8), [_cells(plan, np.array(rig.surface.outline))], (1,)) > 0
    cameras = {key: c.resized(*looks.backdrops[key].shape[1::-1]) for key, c in rig.cameras.items() if c.fixed}
    still = mesh.select(mesh.face_body == STILL)
    where = {key: _on_plan(plan, dome, rig.cameras[key], picture) for key, picture in looks.backdrops.items()}
    hiding = {key: join([still, looks.screens[key]]) if key in looks.screens else still for key in cameras}
    standing = {key: rasterize(hiding[key], inverse(c.mount_from_camera)[None], c).mask for key, c in cameras.items()}
    segmenters = {key: segmenter_of(looks.backdrops[key]) for key in cameras}
    masks = {key: surface_mask(segmenters[key], _look_up(known, where[key]) & ~standing[key]) for key in cameras}
    # A mask may stop short in shade. It runs on over smooth ground, as far as another camera sees the surface.
    vouched = _votes(plan, cameras, masks)[1] > 0
    for key, mask in masks.items():
        masks[key] = flooded(looks.backdrops[key], mask, _look_up(vouched, where[key]))

    def shares_of(masks: dict[str, Array]) -> tuple[Array, dict[str, Array]]:
        extent, open_ground = _extent(known, *_votes(plan, cameras, masks))
        shares = {key: sampled(extent * open_ground, where[key]) for key in set(where) - set(masks)}
        for key, mask in masks.items():
            shares[key] = matted(looks.backdrops[key], mask, standing[key]) * sampled(extent, where[key])
        return extent > 0.5, shares

    extent, own = shares_of(masks)
    shares = own
    # Where the robot stands beside the surface and level with it, that is a mat or a board, and a cloth covers both.
    if not extent[*_cells(plan, np.zeros((1, 2)))[0, ::-1]] and abs(dome.floor_m) < BOARD_M:
        beside = grown(extent, round(BESIDE * CELLS / WIDTH)) & ~extent
        rings = {key: _look_up(beside, where[key]) & ~standing[key] for key in cameras}
        shares = shares_of({key: with_table(segmenters[key], masks[key], rings[key]) for key in cameras})[1]

    samples = {key: looks.backdrops[key][_look_up(known, where[key]) & (own[key] > 0.5)] for key in own}
    white = np.clip(np.mean([np.quantile(looks.backdrops[key].max(axis=2), 0.99) for key in cameras]), 185, 240)
    save_tabletops(rig_folder, _lit(looks, shares, own, samples, white))


def _lit(
    looks: Looks, shares: dict[str, Array], own: dict[str, Array], samples: dict[str, Array], white: float
) -> dict[str, Tabletop]:
    """A cover takes `shares` of each backdrop. Of that, `own` is the surface itself, whose colours are `samples`."""
    usual = {key: np.median(colours, axis=0) + 10 for key, colours in samples.items() if len(colours)}
    overall: Array = np.mean(list(usual.values()), axis=0)
    tabletops = {}
    for key, share in shares.items():
        balance, rim = np.clip(usual.get(key, overall) / overall, 0.8, 1.2), 1 + round(RIM * len(share) / 2)
        bare, colour = spread(looks.backdrops[key], shrunk(share > 0.98, rim)), usual.get(key, overall)
        alike, table = bare.copy(), shrunk((share > 0.98) & (own[key] < 0.02), rim)
        if table.any():
            alike[table] = (bare[table] + 10) * colour / (np.median(bare[table], axis=0) + 10) - 10
        light = _lasting_light(spread(alike, table | shrunk(own[key] > 0.98, rim)), colour)
        tabletops[key] = Tabletop(levels(255 * share), levels(bare), levels(white * balance * light[..., None]))
    return tabletops


def _cells(plan: Window, points: Array) -> Array:
    return np.asarray(plan.cells(points).round(), np.int32)


def _on_plan(plan: Window, dome: Dome, camera: Camera, backdrop: Array) -> Array:
    """The cell that each pixel of a backdrop shows, or one beyond the plan's empty border."""
    points = dome.behind(camera, backdrop.shape[1::-1])
    return np.where(points[..., 2:] < dome.floor_m + 1e-4, plan.cells(points), -1).astype(np.float32)


def _look_up(mask: Array, where: Array) -> Array:
    return np.asarray(sampled(mask.astype(np.uint8), where, cv2.INTER_NEAREST) > 0)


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
    top = _joined(known, grown(shrunk((votes == seen) & (seen > 0), 3), 3) | known)
    hull = cv2.convexHull(np.argwhere(top)[:, ::-1].astype(np.int32))
    extent = grown(cv2.fillConvexPoly(np.zeros((CELLS, CELLS), np.uint8), hull, (1,)), 2)
    # A table that runs out of every fixed camera's picture goes on, and a wrist camera may look there.
    beyond = cv2.distanceTransform((~extent).view(np.uint8), cv2.DIST_L2, 5) < BEYOND * CELLS / WIDTH
    extent = _joined(known, extent | beyond & (seen == 0))
    extent[:3] = extent[-3:] = extent[:, :3] = extent[:, -3:] = False
    hidden = grown(shrunk((seen > 0) & (votes == 0) & ~known & shrunk(extent, 4), 2), 2)
    return _smooth(extent), _smooth(~hidden)


def _joined(known: Array, mask: Array) -> Array:
    """The parts of the mask that touch what is known."""
    parts = cv2.connectedComponents(mask.astype(np.uint8))[1]
    return np.isin(parts, np.unique(parts[known]))


def _smooth(mask: Array) -> Array:
    return np.asarray(np.clip(3 * cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1.2) - 1, 0, 1))


def _lasting_light(bare: Array, usual: Array) -> Array:
    """The surface's brightness without its own pattern."""
    small = cv2.resize(
        levels(brightness(bare)), (256, round(256 * len(bare) / bare.shape[1])), interpolation=cv2.INTER_AREA
    )
    smooth = cv2.GaussianBlur(cv2.medianBlur(small, 5).astype(np.float32), (0, 0), 1.0)
    return np.asarray(np.clip((cv2.resize(smooth, bare.shape[1::-1]) + 10) / usual.mean(), DARKEST, BRIGHTEST))
