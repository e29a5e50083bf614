"""Where each pixel of a frame was in the frame before, by the states alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from datafarm.admission.render.ground import Ground
from datafarm.admission.render.tones import grown
from datafarm.admission.render.truth import Sight
from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse
from datafarm.kernels import inlined, kernel
from datafarm.records import Array

HIDDEN, DOUBTFUL, STILL, MOVING = 0, 1, 2, 3
"""A pixel's past: not in the frame before; somewhere near where it is looked for; and the two kinds that are known."""
FAR_M = 5.0
SLIDING_PX = 0.7
Real = np.float32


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

    def carry(self, tones: Array) -> Array:
        """The frame before, moved to where things are now."""
        return _carried(tones, self.where)


class Tracer:
    def __init__(self, camera: Camera, ground: Ground) -> None:
        self._fixed, self._known = camera.fixed, ground.known
        self._rays = np.moveaxis(camera.rays(camera.pixels())[..., :2], 2, 0).astype(np.float32, order="C")
        self._lens = tuple(np.array([*camera.focal_px, *camera.centre_px, camera.distortion, camera.max_radius2], "f4"))
        self._plan = tuple(np.array([*ground.corner, 1 / ground.cell_m, ground.height_m], "f4"))

    def trace(self, before: Layers, now: Layers) -> Trace:
        sight, moves = now.sight, (before.sight.poses @ inverse(now.sight.poses)).astype(np.float32)
        own = sight.bodies, sight.nearness, before.sight.bodies
        view = self._rays, self._lens, inverse(sight.poses[-1]).astype(np.float32), self._fixed
        where, past, sliding = _trace(now.front, before.front, own, moves, view, self._known, self._plan)
        past[sight.riders | before.sight.riders] = HIDDEN
        past[sight.near_wrist & (past == STILL)] = DOUBTFUL
        return Trace(where, past, grown(sliding, 1 if self._fixed else 2))


@kernel
def _foremost(bodies: Array, nearness: Array) -> tuple[Array, Array]:
    """Within two pixels."""
    height, width = bodies.shape
    front, near, on_edge = bodies.copy(), nearness.copy(), np.empty(width, np.bool_)
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(1, width - 1):
            body = bodies[y, x]
            across = (bodies[y, np.uint64(x - 1)] != body) | (bodies[y, x + 1] != body)
            on_edge[x] = (body >= 0) & (across | (bodies[above, x] != body) | (bodies[below, x] != body))
        for x in range(1, (width - 1) * (0 < y < height - 1)):
            if not on_edge[x]:
                continue
            for row in range(np.uint32(max(y - 2, 0)), np.uint32(min(y + 3, height))):
                for column in range(np.uint32(max(x - 2, 0)), np.uint32(min(x + 3, width))):
                    if front[row, column] != bodies[y, x] and nearness[y, x] > near[row, column]:
                        front[row, column], near[row, column] = bodies[y, x], nearness[y, x]
    return front, near


@inlined
def _ground_depth(u: Real, v: Real, eye: Array, height_m: Real) -> Real:
    down = -(eye[2, 0] * u + eye[2, 1] * v + eye[2, 2])
    return min(max(eye[2, 3] - height_m, Real(1e-3)) / max(down, Real(1e-6)), Real(FAR_M))


@inlined
def _back(u: Real, v: Real, depth: Real, move: Array, lens: tuple[Real, ...]) -> tuple[Real, Real, Real]:
    """The pixel and the nearness that a point of a body had."""
    x = depth * (move[0, 0] * u + move[0, 1] * v + move[0, 2]) + move[0, 3]
    y = depth * (move[1, 0] * u + move[1, 1] * v + move[1, 2]) + move[1, 3]
    near = Real(1) / max(depth * (move[2, 0] * u + move[2, 1] * v + move[2, 2]) + move[2, 3], Real(1e-4))
    stretch = near * (Real(1) + lens[4] * min((x * x + y * y) * near * near, lens[5]))
    return lens[0] * x * stretch + lens[2], lens[1] * y * stretch + lens[3], near


@kernel
def _trace(
    now: tuple[Array, Array],
    before: tuple[Array, Array],
    unspread: tuple[Array, Array, Array],
    moves: Array,
    view: tuple[Array, tuple[Real, ...], Array, bool],
    known: Array,
    plan: tuple[Real, ...],
) -> tuple[Array, Array, Array]:
    """`moves` takes each body's points to where the camera had them before, and `eye` is `base_from_camera`.

    The background, -1, moves as the base does. A row is taken in runs of one body.
    """
    (bodies, nearness), (old_bodies, old_nearness), (own_bodies, own_nearness, old_own_bodies) = now, before, unspread
    rays, lens, eye, fixed = view
    height, width = bodies.shape
    where, past = np.empty((height, width, 2), np.float32), np.zeros((height, width), np.uint8)
    sliding, work = np.zeros((height, width), np.bool_), np.empty((5, width), np.float32)
    for y in range(height):
        end = 0
        while end < width:
            start, body = end, bodies[y, end]
            while end < width and bodies[y, np.uint32(end)] == body:
                end += 1
            run, move = range(np.uint32(start), np.uint32(end)), moves[body]
            for x in run:
                where[y, x, 0], where[y, x, 1] = x, y
            if fixed and body < 0:
                for x in run:
                    past[y, x] = STILL if old_bodies[y, x] < 0 else HIDDEN
                continue
            for x in run:
                u, v = rays[0, y, x], rays[1, y, x]
                depth = Real(1) / nearness[y, x] if body >= 0 else _ground_depth(u, v, eye, plan[3])
                work[0, x], work[1, x], work[2, x] = _back(u, v, depth, move, lens)
                work[3, x] = (eye[0, 3] + depth * (eye[0, 0] * u + eye[0, 1] * v + eye[0, 2]) - plan[0]) * plan[2]
                work[4, x] = (eye[1, 3] + depth * (eye[1, 0] * u + eye[1, 1] * v + eye[1, 2]) - plan[1]) * plan[2]
            for x in run:
                old_x, old_y, near, column, row = work[0, x], work[1, x], work[2, x], work[3, x], work[4, x]
                own = own_bodies[y, x]
                if own != body:
                    u, v = rays[0, y, x], rays[1, y, x]
                    depth = Real(1) / own_nearness[y, x] if own >= 0 else _ground_depth(u, v, eye, plan[3])
                    own_x, own_y, _ = _back(u, v, depth, moves[own], lens)
                    down, across = int(min(max(own_y + 0.5, 0), height - 1)), int(min(max(own_x + 0.5, 0), width - 1))
                    uncovered = old_own_bodies[down, across] != own
                    sliding[y, x] = uncovered or abs(own_x - old_x) + abs(own_y - old_y) > SLIDING_PX
                if not ((old_x >= 1) & (old_x <= width - 2) & (old_y >= 1) & (old_y <= height - 2)):
                    continue
                where[y, x, 0], where[y, x, 1] = old_x, old_y
                there = np.uint32(old_y + Real(0.5)), np.uint32(old_x + Real(0.5))
                if body >= 0:
                    past[y, x] = MOVING * ((old_bodies[there] == body) & (old_nearness[there] < Real(1.08) * near))
                elif old_bodies[there] == body:
                    on_plan = (row >= 0) & (row < known.shape[0]) & (column >= 0) & (column < known.shape[1])
                    past[y, x] = MOVING if on_plan and known[np.uint32(row), np.uint32(column)] else DOUBTFUL
    return where, past, sliding


@kernel
def _carried(tones: Array, where: Array) -> Array:
    """Bilinear. Most of a fixed camera's pixels stay where they are, and those that move are clear of the border."""
    width, carried = tones.shape[1], tones.copy()
    old, new = tones.reshape(-1), carried.reshape(-1)
    for y in range(tones.shape[0]):
        for x in range(width):
            across, down = where[y, x, 0], where[y, x, 1]
            if across == Real(x) and down == Real(y):
                continue
            first = 3 * (int(down) * width + int(across))
            across, down = across - np.floor(across), down - np.floor(down)
            for c in range(3):
                a, b = old[np.uint64(first + c)], old[np.uint64(first + c + 3)]
                d, e = old[np.uint64(first + c + 3 * width)], old[np.uint64(first + c + 3 * width + 3)]
                upper, lower = a + across * (b - a), d + across * (e - d)
                new[np.uint64(3 * (y * width + x) + c)] = upper + down * (lower - upper)
    return carried
