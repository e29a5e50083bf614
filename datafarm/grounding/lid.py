"""A case with a hinged lid that the hand pressed shut, such as a laptop."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage

from datafarm.admission.verdict import Gate
from datafarm.assembly import CORNERS
from datafarm.errors import InputError
from datafarm.geometry.poses import transform, upright
from datafarm.geometry.shapes import Shape
from datafarm.grounding.blobs import LEAST_CONFIDENCE, Blob
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.footage import evenly, lab
from datafarm.grounding.hints import MountHint, PropHint
from datafarm.grounding.shots import Shot, take_shot
from datafarm.grounding.solids import SURFACE, hull_overlap, mask_term
from datafarm.grounding.solver import Term, Values, prior, solve
from datafarm.grounding.thing_outline import ThingOutline
from datafarm.grounding.things import WorkArea
from datafarm.records import Array
from datafarm.rig import Mount
from datafarm.robots.surface import gripper_mesh

LID = "lid"
"""Its block: x, y, yaw, the logs of the case's three extents, and the lid's first angle. The hinge is at its +x."""
ANGLE, WIDEST_RAD, LEAST_OPEN_RAD = 6, 2.2, 0.25
THICKNESS = 0.022
"""Of the lid, as a share of its length."""
ACROSS_M, TOUCH_M = (0.06, 0.6), 0.004
CHANGED, LEAST_CHANGED_M2 = 20.0, 0.001
NOT_FOUND = (
    "The gripper never carries anything and lets go of it in this recording, and no lid is pressed shut, so the object "
    "cannot be found. Point at it with object.at or describe it under `things` in a request.yaml, or let a --model do "
    "that."
)


@dataclass(frozen=True)
class Leaf:
    """The case, or its lid."""

    lid: bool
    shut: bool = False
    block: str = LID

    def size(self, values: Values) -> Array:
        size = np.exp(np.clip(values[LID][3:6], np.log(0.004), np.log(0.6)))
        return np.array([*size[:2], max(THICKNESS * size[0], 0.003)]) if self.lid else size

    def shape(self, values: Values) -> Shape:
        return Shape(kind="box", size_m=tuple(self.size(values)))

    def pose(self, values: Values) -> Array:
        x, y, yaw = values[LID][:3]
        case = upright([x, y, values[SURFACE][0] + CASE.size(values)[2] / 2], yaw)
        angle = 0 if self.shut else values[LID][ANGLE]
        return np.asarray(case @ _hinge(values).parent_from_part(angle)) if self.lid else case

    def corners(self, values: Values) -> Array:
        return transform(self.pose(values), CORNERS * self.size(values))


CASE, OPEN, SHUT = Leaf(lid=False), Leaf(lid=True), Leaf(lid=True, shut=True)


def _hinge(values: Values) -> Mount:
    length, _, height = CASE.size(values)
    level = (height + OPEN.size(values)[2]) / 2
    where = {"centre": (0, 0, level), "pivot": (length / 2, 0, level), "axis": (0, 1, 0)}
    return Mount(parent="case", kind="hinge", limits=(0, WIDEST_RAD), **where)


def find_lid(
    cameras: Cameras, shots: list[Shot], area: WorkArea, name: str, surface_free: bool, gate: Gate
) -> tuple[Cameras, tuple[PropHint, PropHint]]:
    """From masks of it open, in the first shots, and shut, as the hand is lowest. The hand then touches its top."""
    arm, pressed = cameras.arm, _lowest_point(cameras, area.rows[0])
    sightings: list[tuple[Blob, Leaf]] = []
    for first in {shot.view.key: shot for shot in shots if shot.view.fixed}.values():
        last = take_shot(cameras, first.view, int(np.abs(first.view.footage.rows - area.rows[0]).argmin()))
        if len(changed := _changed(first, last, pressed)):
            around = pressed + 0.04 * np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
            for shot, leaf, more in ((first, OPEN, changed), (last, SHUT, changed[:0])):
                prompts = np.vstack([shot.project(around[shot.clearance_m(around) > 0.005]), more])
                sightings += [(blob, leaf) for blob in _whole(shot, prompts, pressed)]
    if OPEN not in [leaf for _, leaf in sightings]:
        raise InputError(NOT_FOUND)

    def hull(leaf: Leaf, values: Values) -> Array:
        return np.concatenate([CASE.corners(values), leaf.corners(values)])

    def touch(values: Values) -> Array:
        local = np.abs(transform(np.linalg.inv(SHUT.pose(values)), pressed)) - SHUT.size(values) / 2
        top = SHUT.pose(values)[2, 3] + SHUT.size(values)[2] / 2
        return np.asarray(np.append(np.maximum(local[:2], 0), pressed[2] - top) / TOUCH_M)

    terms = [mask_term(arm, blob, partial(hull, leaf), LID) for blob, leaf in sightings]
    usual = np.array([0, 0, 0, *np.log([0.2, 0.25, 0.012]), 1.0])
    terms += [Term([LID, SURFACE], touch), prior(LID, usual, np.array([*[np.inf] * 3, 1, 1, 0.5, 1]))]
    free = [LID, *[SURFACE] * surface_free]
    fits = []
    for yaw, angle in product(np.arange(8) * np.pi / 4, (0.6, 1.4)):
        start = cameras.values | {LID: np.array([*pressed[:2], yaw, *usual[3:6], angle])}
        # From far off, a robust loss sees only outliers.
        fits.append(solve(solve(start, [replace(term, robust=False) for term in terms], free, 8), terms, free, 8))
    values = min(fits, key=lambda fit: sum(term.cost(fit) for term in terms))
    if not LEAST_OPEN_RAD < values[LID][ANGLE] < WIDEST_RAD:
        raise InputError(NOT_FOUND)
    cameras = _by_edges(replace(cameras, values=values), area, terms, free)
    values = cameras.values
    overlaps = [
        hull_overlap(cameras, blob, CASE.corners(values), OPEN.corners(values))
        for blob, leaf in sightings
        if leaf is OPEN
    ]
    gate("grounding_lid", pd.DataFrame([{"thing": name, "mask_overlap": min(overlaps)}])).require()
    mount = MountHint(**dict(_hinge(values)) | {"parent": name, "value": values[LID][ANGLE]}, last_value=0)
    x, y, yaw = values[LID][:3]
    return cameras, (
        PropHint(name=name, shape="box", size_m=tuple(CASE.size(values)), position=(x, y), yaw=yaw),
        PropHint(name=LID, shape="box", size_m=tuple(OPEN.size(values)), mount=mount),
    )


def _by_edges(cameras: Cameras, area: WorkArea, terms: list[Term], free: list[str]) -> Cameras:
    """The open lid's outline counts until the hand comes near it, and the case's throughout."""
    arm, rows = cameras.arm, np.arange(len(cameras.arm.state))
    tools = arm.robot.tool_poses(arm.link_poses(cameras.values, rows))[:, :3, 3]
    local = np.abs(transform(np.linalg.inv(OPEN.pose(cameras.values)), tools)) - OPEN.size(cameras.values) / 2
    near = np.linalg.norm(np.maximum(local, 0), axis=1) < 0.08 * arm.robot.description.reach_m
    usable = np.tile((rows == 0) | ~np.maximum.accumulate(near | (rows >= area.rows[0])), (2, 1)).T
    outlines = [ThingOutline(arm, view, [CASE, OPEN], usable) for view in cameras.views]
    return cameras.refined(cameras.values[SURFACE][0], list(outlines), terms, free, [6, 4, 2])


def _lowest_point(cameras: Cameras, row: int) -> Array:
    mesh, links = gripper_mesh(cameras.arm.robot), cameras.arm.link_poses(cameras.values, np.array([row]))[0]
    points = transform(links[mesh.body], mesh.vertices)
    return np.asarray(points[points[:, 2].argmin()])


def _changed(first: Shot, last: Shot, pressed: Array) -> Array:
    """Pixels well inside the largest patch near the hand's lowest point that differs between the two, arm aside."""
    scale = float(first.metres_per_px(pressed))
    near = np.linalg.norm(first.camera.pixels() - first.project(pressed), axis=-1) * scale < ACROSS_M[1] / 3
    differs = np.linalg.norm(lab(first.picture) - lab(last.picture), axis=-1) > CHANGED
    patches, count = ndimage.label(
        ndimage.binary_opening(differs & near & (first.clearance_px > 20) & (last.clearance_px > 8), iterations=3)
    )
    areas = np.bincount(patches.ravel())[1:]
    if count == 0 or areas.max() * scale**2 < LEAST_CHANGED_M2:
        return np.empty((0, 2))
    depth = ndimage.distance_transform_cdt(patches == areas.argmax() + 1)
    return evenly(np.argwhere(depth >= 0.7 * depth.max())[:, ::-1], 2)


def _whole(shot: Shot, prompts: Array, pressed: Array) -> list[Blob]:
    """The largest reading of a thing's size, if there is one."""
    blobs = []
    for mask, confidence in shot.segmenter.masks(prompts) if len(prompts) else ():
        pieces, _ = ndimage.label(ndimage.binary_opening(mask & ~shot.arm, iterations=2))
        areas = np.bincount(pieces.ravel())[1:]
        if len(areas) and confidence > LEAST_CONFIDENCE:
            blob = Blob(shot, np.isin(pieces, 1 + np.flatnonzero(areas > 0.15 * areas.max())))
            if ACROSS_M[0] < 2 * blob.radius_px * shot.metres_per_px(pressed) < ACROSS_M[1]:
                blobs.append(blob)
    return sorted(blobs, key=lambda blob: cv2.contourArea(blob.hull))[-1:]
