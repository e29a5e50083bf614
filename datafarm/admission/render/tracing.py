"""Where each pixel of a frame was in the frame before, by the states alone."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np

from datafarm.admission.render.ground import Ground
from datafarm.admission.render.tones import grown
from datafarm.admission.render.truth import Sight
from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse
from datafarm.records import Array

HIDDEN, DOUBTFUL, STILL, MOVING = 0, 1, 2, 3
"""A pixel's past: not in the frame before; somewhere near where it is looked for; and the two kinds that are known."""
FAR_M = 5.0
SLIDING_PX = 0.7


@dataclass(frozen=True)
class Layers:
    sight: Sight

    @cached_property
    def front(self) -> tuple[Array, Array]:
        """Bodies and nearness, with the pixels beside an edge given to what is in front: that edge moves over them."""
        return _foremost(self.sight.bodies, self.sight.nearness)


@dataclass(frozen=True)
class Trace:
    where: Array
    past: Array
    mixed: Array
    """Where one thing slides past another, a pixel on the edge is a mixture that neither of them had."""


class Tracer:
    def __init__(self, camera: Camera, ground: Ground) -> None:
        self._fixed, self._known, self._rays = camera.fixed, ground.known, camera.rays(camera.pixels())[..., :2].copy()
        self._lens = np.array([*camera.focal_px, *camera.centre_px, camera.distortion, camera.max_radius2])
        self._plan = np.array([*ground.corner, ground.cell_m, ground.height_m])

    def trace(self, before: Layers, now: Layers) -> Trace:
        sight, moves = now.sight, before.sight.poses @ inverse(now.sight.poses)
        own = sight.bodies, sight.nearness, before.sight.bodies
        view = self._rays, self._lens, inverse(sight.poses[-1]), self._fixed
        where, past, sliding = _trace(now.front, before.front, own, moves, view, self._known, self._plan)
        past[sight.riders | before.sight.riders] = HIDDEN
        past[sight.near_wrist & (past == STILL)] = DOUBTFUL
        return Trace(where, past, grown(sliding, 1 if self._fixed else 2))


@numba.njit(cache=True, nogil=True)
def _foremost(bodies: Array, nearness: Array) -> tuple[Array, Array]:
    """Within two pixels."""
    height, width = bodies.shape
    front, near = bodies.copy(), nearness.copy()
    for y in range(height):
        for x in range(width):
            if bodies[y, x] >= 0 and 0 < y < height - 1 and 0 < x < width - 1:
                body = bodies[y, x]
                if bodies[y - 1, x] == body == bodies[y + 1, x] and bodies[y, x - 1] == body == bodies[y, x + 1]:
                    continue
                for row in range(max(y - 2, 0), min(y + 3, height)):
                    for column in range(max(x - 2, 0), min(x + 3, width)):
                        if front[row, column] != body and nearness[y, x] > near[row, column]:
                            front[row, column], near[row, column] = body, nearness[y, x]
    return front, near


@numba.njit(cache=True, fastmath=True, forceinline=True, error_model="numpy")
def _ground_depth(u: float, v: float, eye: Array, height_m: float) -> float:
    down = -(eye[2, 0] * u + eye[2, 1] * v + eye[2, 2])
    return min(max(eye[2, 3] - height_m, 1e-3) / max(down, 1e-6), FAR_M)


@numba.njit(cache=True, fastmath=True, forceinline=True, error_model="numpy")
def _back(u: float, v: float, depth: float, moves: Array, body: int, lens: Array) -> tuple[float, float, float]:
    """The pixel and the nearness that a point of a body had. The background, -1, moves as the base does."""
    x = depth * (moves[body, 0, 0] * u + moves[body, 0, 1] * v + moves[body, 0, 2]) + moves[body, 0, 3]
    y = depth * (moves[body, 1, 0] * u + moves[body, 1, 1] * v + moves[body, 1, 2]) + moves[body, 1, 3]
    near = 1 / max(
        depth * (moves[body, 2, 0] * u + moves[body, 2, 1] * v + moves[body, 2, 2]) + moves[body, 2, 3], 1e-4
    )
    stretch = near * (1 + lens[4] * min((x * x + y * y) * near * near, lens[5]))
    return lens[0] * x * stretch + lens[2], lens[1] * y * stretch + lens[3], near


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _trace(
    now: tuple[Array, Array],
    before: tuple[Array, Array],
    unspread: tuple[Array, Array, Array],
    moves: Array,
    view: tuple[Array, Array, Array, bool],
    known: Array,
    plan: Array,
) -> tuple[Array, Array, Array]:
    """`moves` takes each body's points to where the camera had them before, and `eye` is `base_from_camera`."""
    (bodies, nearness), (old_bodies, old_nearness), (own_bodies, own_nearness, old_own_bodies) = now, before, unspread
    rays, lens, eye, fixed = view
    height, width = bodies.shape
    where, past = np.empty((height, width, 2), np.float32), np.zeros((height, width), np.uint8)
    sliding = np.zeros((height, width), np.bool_)
    for y in range(height):
        for x in range(width):
            body, kind, u, v = bodies[y, x], MOVING, rays[y, x, 0], rays[y, x, 1]
            where[y, x, 0], where[y, x, 1] = x, y
            if fixed and body < 0:
                past[y, x] = STILL if old_bodies[y, x] < 0 else HIDDEN
                continue
            depth = 1 / nearness[y, x] if body >= 0 else _ground_depth(u, v, eye, plan[3])
            if body < 0:
                column = (eye[0, 3] + depth * (eye[0, 0] * u + eye[0, 1] * v + eye[0, 2]) - plan[0]) / plan[2]
                row = (eye[1, 3] + depth * (eye[1, 0] * u + eye[1, 1] * v + eye[1, 2]) - plan[1]) / plan[2]
                if not (0 <= row < known.shape[0] and 0 <= column < known.shape[1] and known[int(row), int(column)]):
                    kind = DOUBTFUL
            old_x, old_y, near = _back(u, v, depth, moves, body, lens)
            own = own_bodies[y, x]
            if own != body:
                depth = 1 / own_nearness[y, x] if own >= 0 else _ground_depth(u, v, eye, plan[3])
                own_x, own_y, _ = _back(u, v, depth, moves, own, lens)
                down, across = int(min(max(own_y + 0.5, 0), height - 1)), int(min(max(own_x + 0.5, 0), width - 1))
                uncovered = old_own_bodies[down, across] != own
                sliding[y, x] = uncovered or abs(own_x - old_x) + abs(own_y - old_y) > SLIDING_PX
            if 1 <= old_x <= width - 2 and 1 <= old_y <= height - 2:
                where[y, x, 0], where[y, x, 1] = old_x, old_y
                down, across = int(old_y + 0.5), int(old_x + 0.5)
                if old_bodies[down, across] == body and (body < 0 or old_nearness[down, across] < 1.08 * near):
                    past[y, x] = kind
    return where, past, sliding
