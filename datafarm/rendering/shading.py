"""Paints what the rasterizer found: each sample's texture, shade, shadow and highlight."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse
from datafarm.geometry.raster import Raster, rasterize
from datafarm.kernels import inlined, kernel
from datafarm.records import Array
from datafarm.rendering.backdrops import grid, stretched
from datafarm.rendering.faces import BODY, COLOUR, NORMALS, TEXELS, WEIGHTS, face_records
from datafarm.rendering.sampling import NORMAL, ONE, SAMPLES, Samples
from datafarm.rendering.shadows import Window
from datafarm.rendering.skin import Skin

SEE_THROUGH = -1
"""In place of a finish: the body hides what is behind it, and shows the backdrop's own pixels."""
FROM_CAMERA, TO_BASE, CELL, ROWS, FINISH = 0, 12, 21, 29, 31
"""In a body's record: `body_from_camera`; the rotation of `base_from_body`; a point's cell of the shadows, as an affine
function of that point in the camera's frame; the first and last row that its own shadow has there; and its finish."""
CHUNK = 256
U, V, NX, NY, NZ, FIRST_ROW, SHADOW, SHADE, GLOSS, DETAIL = (CHUNK * row for row in (0, 1, 2, 3, 4, 5, 6, 9, 12, 15))
"""Where the work on a chunk of samples keeps each quantity. The last four are places, of three rows each."""
ZERO, UNIT = np.float32(0), np.float32(1)

type Shadows = Mapping[int, tuple[Window, Array]]
"""The shadow that falls on a body, as factors."""


class Painter:
    """One skin in one camera. `finishes` gives each body its number among the `tables`, which lie one under another."""

    def __init__(self, skin: Skin, camera: Camera, finishes: Array, tables: Array) -> None:
        self.skin, self.camera, self._finishes, self._tables = skin, camera, finishes, tables
        self._fine = camera.resized(*(SAMPLES * side for side in camera.size))
        self._rays = np.ascontiguousarray(stretched(camera.rays(grid(camera.size))[..., :2], camera.size))
        self._records = face_records(skin)
        self._bending = np.flatnonzero(np.ptp(skin.mesh.body[skin.mesh.faces], axis=1))
        """The faces whose corners are on different bodies."""
        self.found: Raster | None = None

    def pose(self, camera_from_body: Array, wanted: Array | None = None) -> None:
        """Finds what the camera sees, at all pixels or the `wanted` ones."""
        mesh = self.skin.mesh
        self.found = rasterize(mesh, camera_from_body, self._fine, self.found)
        if len(self._bending):
            turns = camera_from_body[mesh.body[mesh.faces[self._bending]], :3, :3]
            normals = np.einsum("fcij,fcj->fci", turns, self.skin.normals[self._bending]) @ turns[:, 0]
            self._records[self._bending, NORMALS] = normals.reshape(-1, 9)
        painted, focal_px = self._finishes != SEE_THROUGH, min(self.camera.focal_px)
        self.samples = Samples.of(self.found, self._records, painted, focal_px, wanted)

    def paint(self, poses: Array, base_from_camera: Array, shadows: Shadows, owners: Array | None = None) -> Array:
        """That as RGBA, with the alpha multiplied in. Each body takes the shadow of its owner."""
        assert self.found
        bodies: Array = np.zeros((len(poses), FINISH + 1), np.float32)
        sides = [window.side for window, _ in shadows.values()]
        factors, top = np.ones((2 + sum(sides), max(sides, default=2)), np.float32), 2  # with two rows for no shadow
        for body, (window, shadow) in shadows.items():
            factors[top : top + window.side, : window.side] = shadow
            cell_from_camera = np.add(window.cell_from_base, [[0, 0, 0], [0, 0, top]]) @ base_from_camera[[0, 1, 3]]
            bodies[body, CELL:FINISH] = *cell_from_camera.ravel(), top, top + window.side - 1
            top += window.side
        bodies = bodies if owners is None else bodies[owners]
        bodies[:, FROM_CAMERA:TO_BASE] = (inverse(poses) @ base_from_camera)[:, :3].reshape(-1, 12)
        bodies[:, TO_BASE:CELL] = poses[:, :3, :3].reshape(-1, 9)
        bodies[: len(self._finishes), FINISH] = self._finishes
        layer = np.zeros((*self.samples.plan.shape, 4), np.uint8)
        seen = self.samples.places, self.samples.plan, self.found.face, self.found.nearness
        lens = self._rays, np.divide(1, self._fine.focal_px, dtype=np.float32), base_from_camera.astype(np.float32)
        _paint(seen, lens, self._records, bodies, (factors, self._tables, self.skin.detail), layer)
        self.samples.fill_between(layer)
        return layer


@kernel
def _paint(
    seen: tuple[Array, Array, Array, Array],
    lens: tuple[Array, Array, Array],
    records: Array,
    bodies: Array,
    pictures: tuple[Array, Array, Array],
    layer: Array,
) -> None:
    """In three passes over each chunk. In one, every step would wait for the step before it."""
    (places, plan, face, nearness), (rays, step, eye), (shadows, tables, detail) = seen, lens, pictures
    work, faces = np.empty(DETAIL + 3 * CHUNK, np.float32), np.empty(CHUNK, np.uint32)
    flat_shadows, flat_tables, flat_detail = shadows.reshape(-1), tables.reshape(-1), detail.reshape(-1)
    side, half, last = tables.shape[1], np.float32(0.5), -1
    red = green = blue = alpha = half
    for start in range(0, len(places), CHUNK):
        count = min(len(places) - start, CHUNK)
        for at in range(count):
            row, column = places[np.uint64(start + at), 0], places[np.uint64(start + at), 1]
            y, x = np.uint32(row // SAMPLES), np.uint32(column // SAMPLES)
            u = rays[y, x, 0] + (np.float32(column % SAMPLES) - half) * step[0]
            v = rays[y, x, 1] + (np.float32(row % SAMPLES) - half) * step[1]
            faces[at] = face[row, column]
            _locate(work, at, u, v, UNIT / nearness[row, column], records, faces[at], bodies)
        for at in range(count):
            _light(work, at, eye, side)
            _place(work, SHADOW + at, work[SHADOW + at], work[SHADOW + CHUNK + at], shadows.shape)
            _place(work, DETAIL + at, work[DETAIL + at], work[DETAIL + CHUNK + at], detail.shape)
        for at in range(count):
            shadow = _look_up(work, SHADOW + at, flat_shadows, shadows.shape[1], 1, 0)
            # Sides get part of their light from low down.
            shadow = UNIT + (shadow - UNIT) * (np.float32(0.75) + np.float32(0.25) * work[NZ + at])
            shade = shadow * _look_up(work, SHADE + at, flat_tables, side, 2, 0)
            gloss = shadow * shadow * _look_up(work, GLOSS + at, flat_tables, side, 2, 1)
            y = np.uint32(places[np.uint64(start + at), 0] // SAMPLES)
            x = np.uint32(places[np.uint64(start + at), 1] // SAMPLES)
            if y * layer.shape[1] + x != last:
                red = green = blue = alpha = half
            share, last = UNIT if plan[y, x] == ONE else np.float32(0.25), int(y * layer.shape[1] + x)
            f, width = faces[at], detail.shape[1]
            red += share * _level(
                shade, records[f, COLOUR], _look_up(work, DETAIL + at, flat_detail, width, 3, 0), gloss
            )
            green += share * _level(
                shade, records[f, COLOUR + 1], _look_up(work, DETAIL + at, flat_detail, width, 3, 1), gloss
            )
            blue += share * _level(
                shade, records[f, COLOUR + 2], _look_up(work, DETAIL + at, flat_detail, width, 3, 2), gloss
            )
            alpha += share * np.float32(255)
            layer[y, x, 0], layer[y, x, 1], layer[y, x, 2], layer[y, x, 3] = red, green, blue, alpha


@inlined
def _locate(work: Array, at: int, u: Any, v: Any, depth: Any, records: Array, f: Any, bodies: Array) -> None:
    """From a sample's ray and depth: its normal in the base frame, its texel, and its cell of the shadows."""
    m, seen = np.uint32(records[f, BODY]), (u * depth, v * depth, depth)
    own = _affine(bodies, m, FROM_CAMERA, seen), _affine(bodies, m, FROM_CAMERA + 4, seen)
    point = own[0], own[1], _affine(bodies, m, FROM_CAMERA + 8, seen)
    b = min(max(_affine(records, f, WEIGHTS, point), ZERO), UNIT)
    c = min(max(_affine(records, f, WEIGHTS + 4, point), ZERO), UNIT - b)
    corners = UNIT - b - c, b, c
    normal = (
        _dot(records, f, NORMAL, 3, corners),
        _dot(records, f, NORMAL + 1, 3, corners),
        _dot(records, f, NORMAL + 2, 3, corners),
    )
    work[U + at], work[V + at], work[FIRST_ROW + at] = u, v, bodies[m, FINISH]
    work[NX + at] = _dot(bodies, m, TO_BASE, 1, normal)
    work[NY + at] = _dot(bodies, m, TO_BASE + 3, 1, normal)
    work[NZ + at] = _dot(bodies, m, TO_BASE + 6, 1, normal)
    work[DETAIL + at] = _dot(records, f, TEXELS, 2, corners)
    work[DETAIL + CHUNK + at] = _dot(records, f, TEXELS + 1, 2, corners)
    work[SHADOW + at] = _affine(bodies, m, CELL, seen)
    work[SHADOW + CHUNK + at] = min(max(_affine(bodies, m, CELL + 4, seen), bodies[m, ROWS]), bodies[m, ROWS + 1])


@inlined
def _light(work: Array, at: int, eye: Array, side: int) -> None:
    """The places in the tables of a sample's normal, and of its line of sight once mirrored."""
    u, v, nx, ny, nz = work[U + at], work[V + at], work[NX + at], work[NY + at], work[NZ + at]
    scale = UNIT / np.sqrt(nx * nx + ny * ny + nz * nz + np.float32(1e-12))
    nx, ny, nz, scale = scale * nx, scale * ny, scale * nz, UNIT / np.sqrt(u * u + v * v + UNIT)
    ray = scale * u, scale * v, scale
    dx, dy, dz = _dot(eye, 0, 0, 1, ray), _dot(eye, 1, 0, 1, ray), _dot(eye, 2, 0, 1, ray)
    twice, middle = np.float32(2) * (dx * nx + dy * ny + dz * nz), np.float32((side - 1) / 2)
    work[NZ + at], down = nz, middle + work[FIRST_ROW + at] * np.float32(side)
    scale = middle / np.sqrt(np.float32(2) * nz + np.float32(2.001))
    _place(work, SHADE + at, middle - nx * scale, down - ny * scale, (2 * side, side))
    scale = middle / np.sqrt(np.float32(2) * (dz - twice * nz) + np.float32(2.001))
    _place(work, GLOSS + at, middle - (dx - twice * nx) * scale, down - (dy - twice * ny) * scale, (2 * side, side))


@inlined
def _dot(table: Array, row: Any, first: int, stride: int, vector: Any) -> Any:
    x, y, z = vector
    return table[row, first] * x + table[row, first + stride] * y + table[row, first + 2 * stride] * z


@inlined
def _affine(table: Array, row: Any, first: int, point: Any) -> Any:
    return _dot(table, row, first, 1, point) + table[row, first + 3]


@inlined
def _place(work: Array, at: int, x: Any, y: Any, shape: tuple[int, ...]) -> None:
    """Keeps how far (x, y) lies past a pixel of a picture, and that pixel's number, as the bits of a whole one."""
    x, y = min(max(x, ZERO), np.float32(shape[1] - 1.001)), min(max(y, ZERO), np.float32(shape[0] - 1.01))
    work[at], work[at + CHUNK] = x - np.floor(x), y - np.floor(y)
    work[at + 2 * CHUNK] = np.int32(np.int32(y) * np.int32(shape[1]) + np.int32(x)).view(np.float32)


@inlined
def _look_up(work: Array, at: int, flat: Array, width: int, channels: int, channel: int) -> Any:
    """Bilinear, at a `_place`."""
    first = np.float32(work[at + 2 * CHUNK]).view(np.int32) * channels + channel
    a, b = flat[np.uint64(first)], flat[np.uint64(first + channels)]
    c, d = flat[np.uint64(first + width * channels)], flat[np.uint64(first + (width + 1) * channels)]
    upper, lower = a + work[at] * (b - a), c + work[at] * (d - c)
    return upper + work[at + CHUNK] * (lower - upper)


@inlined
def _level(shade: Any, colour: Any, detail: Any, gloss: Any) -> Any:
    return min(max(shade * (colour + detail) + gloss, ZERO), np.float32(255))
