"""A thing's shape and place as a block of unknowns, fitted to its masks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import trimesh

from datafarm.geometry.poses import transform, upright
from datafarm.geometry.shapes import CLOTH_M, Shape, ShapeKind
from datafarm.grounding.arm import JOINTS, Arm
from datafarm.grounding.blobs import Blob
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.shots import take_shot
from datafarm.grounding.solver import Term, Values, solve
from datafarm.records import Array, Vector3

SURFACE = "surface"
"""The block of the surface's height."""
YAW, LOG_SIZE, FLOOR = 2, slice(3, 6), 6
"""A solid's block: x, y, yaw, the logs of its three extents, and a dish's floor share."""
ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
MASK_NOISE, SHAPE_NOISE_M = 0.5, 0.0007
PLAINER = {"box": 1.0, "cylinder": 1.0, "sphere": 0.9, "dish": 1.1, "rod": 0.8, "cloth": 1.0}
"""A kind with fewer unknowns wins a near tie."""
SLENDER = 3
"""A rod is at least this many times as long as it is thick."""


@dataclass(frozen=True)
class Solid:
    block: str
    kind: ShapeKind
    blobs: tuple[Blob, ...]
    known_size: Vector3 | None = None

    @property
    def colour(self) -> Array:
        """From its closest view, where the least of the surroundings bleeds in."""
        return max(self.blobs, key=lambda blob: blob.radius_px).colour

    def size(self, values: Values) -> Array:
        size = np.array(self.known_size or np.exp(np.clip(values[self.block][LOG_SIZE], -6, 0)))
        if self.kind == "cloth":
            return np.append(size[:2], CLOTH_M)
        if self.kind == "rod":
            return np.array([size[0] if self.known_size else max(size[0], SLENDER * size[2]), size[2], size[2]])
        return size[
            {"box": [0, 1, 2], "bin": [0, 1, 2], "sphere": [0, 0, 0], "fruit": [0, 0, 0]}.get(self.kind, [0, 0, 2])
        ]

    def shape(self, values: Values) -> Shape:
        return Shape(kind=self.kind, size_m=tuple(self.size(values)), floor_share=self._floor_share(values))

    def _floor_share(self, values: Values) -> float:
        """A shallow dish hides its foot under its rim, where its shadow would pass for a wide floor."""
        diameter, _, height = self.size(values)
        return float(np.clip(values[self.block][FLOOR], 0.3, min(0.55 + height / diameter, 1)))

    def pose(self, values: Values) -> Array:
        x, y, yaw = values[self.block][:3]
        return upright([x, y, values[SURFACE][0] + self.size(values)[2] / 2], yaw)

    def corners(self, values: Values) -> Array:
        """Points in the base frame whose convex hull is the solid's."""
        unit = _unit_corners(self.kind).copy()
        if self.kind in ("dish", "cup"):
            unit[unit[:, 2] < 0, :2] *= self._floor_share(values)
        return transform(self.pose(values), unit * self.size(values))

    def footprint_distance(self, values: Values, point: Array) -> float:
        """From a point to the solid as seen from above; zero inside."""
        local = transform(np.linalg.inv(self.pose(values)), point)[:2]
        if self.kind in ("box", "rod", "cloth"):
            return float(np.linalg.norm(np.maximum(np.abs(local) - self.size(values)[:2] / 2, 0)))
        return float(max(np.linalg.norm(local) - self.size(values)[0] / 2, 0))

    def terms(self, arm: Arm) -> list[Term]:
        return [self._prior(), *(mask_term(arm, blob, self.corners, self.block) for blob in self.blobs)]

    def _prior(self) -> Term:
        """Settles what the views leave open towards a compact thing."""

        def residuals(values: Values) -> Array:
            sizes = values[self.block][LOG_SIZE]
            return np.append((sizes - sizes.mean()) / 1.5, (values[self.block][FLOOR] - 0.65) / 0.2)

        return Term([self.block], residuals, robust=False)

    def overlap(self, cameras: Cameras) -> float:
        return float(np.median([hull_overlap(cameras, blob, self.corners(cameras.values)) for blob in self.blobs]))


def hull_overlap(cameras: Cameras, blob: Blob, *pieces: Array) -> float:
    """The intersection over union of a mask and the hulls of these sets of points, the arm's pixels aside."""
    shot = take_shot(cameras, blob.shot.view, blob.shot.frame)
    canvas = np.zeros(blob.mask.shape, np.uint8)
    for corners in pieces:
        cv2.fillConvexPoly(canvas, cv2.convexHull(shot.project(corners).clip(-1e4, 1e4).round().astype(np.int32)), (1,))
    drawn = canvas.astype(bool) & ~blob.shot.arm
    return float(np.count_nonzero(drawn & blob.mask) / np.count_nonzero(drawn | blob.mask))


def mask_term(arm: Arm, blob: Blob, corners: Callable[[Values], Array], block: str) -> Term:
    """Compares how far mask and corners reach in each direction, which is smooth and needs no drawing."""
    shot, view = blob.shot, blob.shot.view
    cut_off = blob.cut_off[(blob.hull @ DIRECTIONS.T).argmax(axis=0)]
    scale = np.array(view.footage.size) / shot.camera.size
    reaches = (((blob.hull + 0.5) * scale - 0.5) @ DIRECTIONS.T).max(axis=0) + scale[0] / 2

    def residuals(values: Values) -> Array:
        camera = view.camera(values)
        seen = transform(view.camera_from_links(arm, values, np.array([shot.frame]))[0, 0], corners(values))
        beyond = (camera.project(seen) @ DIRECTIONS.T).max(axis=0) - reaches
        noise = MASK_NOISE * view.footage.px + SHAPE_NOISE_M * camera.focal_px[0] / max(seen[:, 2].mean(), 0.02)
        return np.asarray(np.where(cut_off, np.minimum(beyond, 0), beyond) / noise)

    return Term([block, SURFACE, view.block, *JOINTS], residuals)


def fit_solid(arm: Arm, solid: Solid, values: Values, centre: Array, radius_m: float) -> tuple[float, Array]:
    """The cost and block of the best fit, from a rough centre. The surface may give a little, as it is rough too."""
    terms = solid.terms(arm)
    terms.append(Term([SURFACE], lambda now: (now[SURFACE] - values[SURFACE]) / 0.01, robust=False))
    height = np.clip(2 * (centre[2] - values[SURFACE][0]), 0.01, 2 * radius_m)
    width = np.sqrt(max(4 * radius_m**2 - height**2, radius_m**2) / (2 if solid.kind in ("box", "cloth") else 1))
    fits = []
    size = [2 * radius_m, *[radius_m / SLENDER] * 2] if solid.kind == "rod" else [width, width, height]
    for yaw in np.pi / 4 * np.arange({"box": 2, "rod": 4, "cloth": 4}.get(solid.kind, 1)):
        start = values | {solid.block: np.array([*centre[:2], yaw, *np.log(size), 0.65])}
        fit = solve(start, terms, [solid.block, SURFACE], steps=12)
        fits.append((sum(term.cost(fit) for term in terms) * PLAINER[solid.kind], fit[solid.block]))
    return min(fits, key=lambda fit: fit[0])


@cache
def _unit_corners(kind: ShapeKind) -> Array:
    if kind in ("box", "bin", "cloth"):
        return np.asarray(trimesh.creation.box().vertices)
    if kind in ("sphere", "fruit"):
        return np.asarray(trimesh.creation.icosphere(2, 0.5).vertices)
    upright_corners = np.asarray(trimesh.creation.cylinder(0.5, 1, sections=32).vertices)
    return upright_corners[:, ::-1] if kind == "rod" else upright_corners
