"""Optical flow, and how much of it the arm's motion explains from a given camera."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from datafarm.geometry.poses import transform
from datafarm.grounding.arm import Arm
from datafarm.grounding.footage import Footage
from datafarm.grounding.solver import Values
from datafarm.records import Array
from datafarm.robots.surface import robot_mesh

FLOW_SIDE_PX = 320
PAIRS = 32
PLAIN_LEVELS = 30
PAIR_TRAVEL = 0.02
"""How far the hand moves between a pair's frames, as a share of the robot's reach."""


@dataclass(frozen=True)
class Flow:
    pairs: Array
    """(pairs, 2) frames."""
    vectors: Array
    """(pairs, height, width, 3): x and y in picture widths, and from 0 to 1 whether any motion would show there."""


def frame_pairs(arm: Arm, footage: Footage) -> Array:
    travel = arm.travel(footage.rows)
    first = np.unique(arm.spread(footage.rows, PAIRS).clip(0, len(travel) - 2))
    second = np.searchsorted(travel, travel[first] + PAIR_TRAVEL * arm.robot.description.reach_m)
    return np.column_stack([first, second.clip(first + 1, len(travel) - 1)])


def measure_flow(arm: Arm, footage: Footage) -> Flow:
    pairs = frame_pairs(arm, footage)
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    fields = []
    for pair in pairs:
        pictures = [footage.small(frame, FLOW_SIDE_PX) for frame in pair]
        before, after = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures)
        field = estimator.calc(before, after, np.zeros((*before.shape, 2), np.float32))
        # Flow bleeds from the arm onto plain background, where nothing changed.
        change = cv2.GaussianBlur(cv2.absdiff(*pictures).max(axis=2).astype(np.float32), (0, 0), 1.5)
        detail = cv2.morphologyEx(before, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
        telling = np.clip(np.maximum(detail / PLAIN_LEVELS, (change - 2) / 8), 0, 1).astype(np.float32)
        fields.append(np.dstack([field * np.clip((change - 2) / 8, 0, 1)[..., None] / before.shape[1], telling]))
    return Flow(pairs, np.stack(fields))


class FlowMatch:
    """Scores fixed cameras on a grid of cells: 1 would explain all the flow, and 0 is no better than a still arm."""

    def __init__(
        self, arm: Arm, values: Values, footage: Footage, flow: Flow, cells: int, points: int, lag_s: float = 0
    ) -> None:
        mesh = robot_mesh(arm.robot)
        links = arm.link_poses(values, footage.rows[flow.pairs.ravel()] - lag_s * arm.fps)
        moving = np.ptp(links, axis=0).max(axis=(1, 2)) > 1e-6
        # The hand is the part most likely to be in view.
        share = np.linalg.norm(mesh.face_vectors, axis=1) * (moving * (1 + arm.robot.hand))[mesh.face_body]
        faces = np.random.default_rng(0).choice(len(share), points, p=share / share.sum())
        placed = transform(links[:, mesh.face_body[faces]], mesh.vertices[mesh.faces[faces]].mean(axis=1))
        self._points = placed.reshape(len(flow.pairs), 2, points, 3).astype(np.float32)
        size = footage.size_at(cells)
        self._cells = np.stack([cv2.resize(field, size, interpolation=cv2.INTER_AREA) for field in flow.vectors])
        self._total = float(np.linalg.norm(self._cells[..., :2], axis=-1).sum()) + 1e-9

    def __call__(self, rotation: Array, position: Array, focal: float, aspect: float = 1.0) -> float:
        """`focal` is in picture widths."""
        lens = rotation.T * np.array([[focal], [focal * aspect], [1]])
        projection = np.column_stack([lens, -lens @ position]).astype(np.float32)
        return _explained(self._points, self._cells, projection) / self._total


@numba.njit(cache=True, nogil=True, fastmath=True)
def _explained(points: Array, cells: Array, projection: Array) -> float:
    _, height, width, _ = cells.shape
    depth, nearest = np.empty((height, width), np.float32), np.empty((height, width), np.int32)
    total = 0.0
    for pair in range(len(points)):
        depth[:] = 1e9
        nearest[:] = -1
        for index in range(points.shape[2]):
            x, y, z = _seen(projection, points[pair, 0, index, 0], points[pair, 0, index, 1], points[pair, 0, index, 2])
            column, row = (x + 0.5) * width, y * width + height / 2
            if z > 0.05 and 0 <= column < width and 0 <= row < height and z < depth[int(row), int(column)]:
                depth[int(row), int(column)] = z
                nearest[int(row), int(column)] = index
        for r in range(height):
            for c in range(width):
                i = nearest[r, c]
                if i >= 0:
                    x0, y0, _ = _seen(projection, points[pair, 0, i, 0], points[pair, 0, i, 1], points[pair, 0, i, 2])
                    x1, y1, _ = _seen(projection, points[pair, 1, i, 0], points[pair, 1, i, 1], points[pair, 1, i, 2])
                    u, v = cells[pair, r, c, 0], cells[pair, r, c, 1]
                    gain = np.sqrt(u * u + v * v) - np.sqrt((u - x1 + x0) ** 2 + (v - y1 + y0) ** 2)
                    total += gain * cells[pair, r, c, 2]
    return total


@numba.njit(inline="always", fastmath=True)
def _seen(m: Array, a: float, b: float, c: float) -> tuple[float, float, float]:
    z = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3]
    nearness = 1 / max(z, 0.01)
    x = (m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3]) * nearness
    y = (m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3]) * nearness
    return x, y, z
