"""A case with a hinged lid that the hand pressed shut, such as a laptop."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage

from datafarm.errors import InputError
from datafarm.geometry.poses import inverse, transform
from datafarm.grounding.arm import Arm
from datafarm.grounding.arm_outline import Evidence
from datafarm.grounding.blobs import LEAST_CONFIDENCE, Blob
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.footage import evenly, lab
from datafarm.grounding.hints import MountHint, PropHint
from datafarm.grounding.lid_shape import ANGLE, CASE, LID, OPEN, SHUT, WIDEST_RAD, Leaf, LidEdges, at_angle, hinge
from datafarm.grounding.shots import Shot, take_shot
from datafarm.grounding.solids import SURFACE, hull_overlap, mask_term
from datafarm.grounding.solver import Term, Values, prior, solve
from datafarm.grounding.thing_outline import ThingOutline
from datafarm.records import Array
from datafarm.robots.surface import gripper_mesh

LEAST_OPEN_RAD = 0.25
STEPS_RAD = np.arange(0, 0.3, 0.015)
"""By which the lid may close from one frame to the next."""
FOLLOWED_FRAMES, LEAST_GAIN, SURE = 100, 0.03, 0.5
ACROSS_M, TOUCH_M = (0.06, 0.6), 0.004
USUAL_M = (0.2, 0.25, 0.012)
NEAR = 0.04
"""As a share of the robot's reach."""
WHOLE_MASK, LID_SHOWS, BY_CHANCE = 0.75, 0.1, 0.25
CHANGED, LEAST_CHANGED_M2 = 20.0, 0.001
NOT_FOUND = (
    "The gripper never carries anything and lets go of it in this recording, and no lid is pressed shut, so the object "
    "cannot be found. Point at it with object.at or describe it under `things` in a request.yaml, or let a --model do "
    "that."
)


@dataclass(frozen=True)
class Lid:
    """What was seen of it: masks of it open and shut, and the hand on its top."""

    name: str
    sightings: list[tuple[Blob, Leaf]]
    pressed: Array
    """The hand's lowest point."""
    row: int
    """Of that moment."""

    def terms(self, arm: Arm) -> list[Term]:
        def hull(leaf: Leaf, values: Values) -> Array:
            return np.concatenate([CASE.corners(values), leaf.corners(values)])

        def touch(values: Values) -> Array:
            local, half = transform(inverse(SHUT.pose(values)), self.pressed), SHUT.size(values) / 2
            return np.asarray(np.append(np.maximum(np.abs(local) - half, 0)[:2], local[2] - half[2]) / TOUCH_M)

        masks = [mask_term(arm, blob, partial(hull, leaf), LID) for blob, leaf in self.sightings]
        usual = prior(LID, np.array([0, 0, 0, *np.log(USUAL_M), 1.0]), np.array([*[np.inf] * 3, 1, 1, 0.5, 1]))
        return [*masks, Term([LID, SURFACE], touch), usual]

    def outlines(self, cameras: Cameras) -> list[Evidence]:
        """They count until the hand comes near the lid."""
        arm, values, rows = cameras.arm, cameras.values, np.arange(len(cameras.arm.state))
        tools = arm.robot.all_tool_poses(arm.link_poses(values, rows))[..., :3, 3]
        local = np.abs(transform(inverse(OPEN.pose(values)), tools)) - OPEN.size(values) / 2
        near = np.linalg.norm(np.maximum(local, 0), axis=-1).min(axis=1) < NEAR * arm.robot.description.reach_m
        usable = np.tile((rows == 0) | ~np.maximum.accumulate(near | (rows >= self.row)), (2, 1)).T
        return [ThingOutline(arm, view, [CASE, OPEN], usable) for view in cameras.views]

    def measure(self, cameras: Cameras) -> pd.DataFrame:
        overlaps = [_overlap(cameras, *sighting) for sighting in self.sightings]
        on_edges = LidEdges(cameras)(cameras.values)
        row = {"mask_overlap": np.median(overlaps), "outline_agreement": on_edges.sum() / max(on_edges.size, 1)}
        return pd.DataFrame([{"thing": self.name} | row])

    def followed(self, cameras: Cameras) -> tuple[Array, Array]:
        """Its angle in every row, and whether the pictures bear that out. It only closes, and the hand shuts it."""
        rows = np.arange(len(cameras.arm.state))
        looked, angles, sure = evenly(rows[: self.row], FOLLOWED_FRAMES), [cameras.values[LID][ANGLE]], [1.0]
        for row in looked[1:]:
            tried = np.maximum(angles[-1] - STEPS_RAD, 0)
            fits = LidEdges(cameras, row)(at_angle(cameras.values, angles[-1]), tried)
            shares = fits.sum(axis=1) / max(fits.shape[1], 1)
            best = int((shares + LEAST_GAIN * (STEPS_RAD == 0)).argmax())
            angles.append(tried[best])
            sure.append(shares[best] > SURE)
        known = [*looked, self.row]
        return np.interp(rows, known, [*angles, 0]), np.interp(rows, known, [*sure, 1]) == 1

    def parts(self, values: Values) -> tuple[PropHint, PropHint]:
        x, y, yaw, *_, angle = values[LID]
        if not LEAST_OPEN_RAD < angle < WIDEST_RAD:
            raise InputError(NOT_FOUND)
        mount = MountHint(**dict(hinge(values)) | {"parent": self.name, "value": angle}, last_value=0)
        return (
            PropHint(name=self.name, shape="box", size_m=tuple(CASE.size(values)), position=(x, y), yaw=yaw),
            PropHint(name=LID, shape="box", size_m=tuple(OPEN.size(values)), mount=mount),
        )


def find_lid(cameras: Cameras, shots: list[Shot], row: int, name: str, surface_free: bool) -> tuple[Lid, Values]:
    """`row` is where the hand was lowest."""
    pressed, sightings = _lowest_point(cameras, row), []
    around = pressed + 0.04 * np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
    for first in {shot.view.key: shot for shot in shots if shot.view.fixed}.values():
        last = take_shot(cameras, first.view, int(np.abs(first.view.footage.rows - row).argmin()))
        if len(changed := _changed(first, last, pressed)):
            for shot, leaf, more in ((first, OPEN, changed), (last, SHUT, changed[:0])):
                prompts = np.vstack([shot.project(around[shot.clearance_m(around) > 0.005]), more])
                sightings += [(blob, leaf) for blob in large_blobs(shot, prompts, pressed)]
    if OPEN not in [leaf for _, leaf in sightings]:
        raise InputError(NOT_FOUND)
    lid, free, fits = Lid(name, sightings, pressed, row), [LID, *[SURFACE] * surface_free], []
    terms = lid.terms(cameras.arm)
    for yaw, angle in product(np.arange(8) * np.pi / 4, (0.6, 1.4)):
        start = cameras.values | {LID: np.array([*pressed[:2], yaw, *np.log(USUAL_M), angle])}
        # From far off, a robust loss sees only outliers.
        fits.append(solve(solve(start, [replace(term, robust=False) for term in terms], free, 8), terms, free, 8))
    values = _opened(cameras, min(fits, key=lambda fit: sum(term.cost(fit) for term in terms)))
    fitted = replace(cameras, values=values)
    kept = [
        (blob, leaf)
        for blob, leaf in sightings
        if leaf is SHUT or _overlap(fitted, blob, OPEN) > max(WHOLE_MASK, _overlap(fitted, blob, SHUT) + LID_SHOWS)
    ]
    return replace(lid, sightings=kept or sightings), values


def _overlap(cameras: Cameras, blob: Blob, leaf: Leaf) -> float:
    return hull_overlap(cameras, blob, CASE.corners(cameras.values), leaf.corners(cameras.values))


def _opened(cameras: Cameras, values: Values) -> Values:
    """A lid that is seen edge-on is missing from the masks, so its side and angle are those that meet most edges."""
    edges, (x, y, yaw, length, width, height, first_angle) = LidEdges(cameras), values[LID]

    def hinged(side: int, angle: float) -> Values:
        extents = (width, length) if side % 2 else (length, width)
        return values | {LID: np.array([x, y, yaw + side * np.pi / 2, *extents, height, angle])}

    angles = [max(first_angle, LEAST_OPEN_RAD), *np.arange(LEAST_OPEN_RAD + 0.05, WIDEST_RAD, 0.05)]
    return max((hinged(*each) for each in product(range(4), angles)), key=lambda fit: (edges(fit) - BY_CHANCE).sum())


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


def large_blobs(shot: Shot, prompts: Array, pressed: Array) -> list[Blob]:
    """The largest reading of a thing's size, if there is one."""
    return sorted(readings(shot, prompts, pressed), key=lambda blob: cv2.contourArea(blob.hull))[-1:]


def readings(shot: Shot, prompts: Array, pressed: Array) -> list[Blob]:
    """All those of a thing's size, with the surest first."""
    blobs = []
    for mask, confidence in sorted(shot.segmenter.masks(prompts) if len(prompts) else (), key=lambda each: -each[1]):
        pieces, _ = ndimage.label(ndimage.binary_opening(mask & ~shot.arm, iterations=2))
        areas = np.bincount(pieces.ravel())[1:]
        if len(areas) and confidence > LEAST_CONFIDENCE:
            blob = Blob(shot, np.isin(pieces, 1 + np.flatnonzero(areas > 0.15 * areas.max())))
            if ACROSS_M[0] < 2 * blob.radius_px * shot.metres_per_px(pressed) < ACROSS_M[1]:
                blobs.append(blob)
    return blobs
