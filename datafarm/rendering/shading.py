"""The per-pixel work: painting what the rasterizer found, and laying it over the backdrop."""

import numba
import numpy as np

from datafarm.records import Array
from datafarm.rendering.skin import Skin

SAMPLES = 2
"""Each way, per pixel."""
SEE_THROUGH = -1
"""In place of a finish: the body hides what is behind it, and shows the backdrop's own pixels."""
SAME_SURFACE = 0.02
"""Samples of one part whose depths differ by less than this share are painted once."""


def face_records(skin: Skin) -> Array:
    """(faces, 28): what `paint` needs of a face, side by side in memory.

    0..7: the weights of corners b and c, as affine functions of a point in the body's frame. 8..16: the corners'
    normals. 17..22: their texels. 23..25: the colour. 26: the body. 27: the part.
    """
    mesh = skin.mesh
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    normal = np.cross(b - a, c - a)
    normal /= (normal**2).sum(axis=1, keepdims=True) + 1e-24
    weights = [np.column_stack([way, -(way * a).sum(axis=1)]) for way in np.cross([c - a, a - b], normal)]
    corners = [skin.normals.reshape(-1, 9), skin.texels.reshape(-1, 6)]
    columns = [*weights, *corners, mesh.part_colours[mesh.part], mesh.face_body, mesh.part]
    return np.column_stack(columns).astype(np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sample(picture: Array, x: float, y: float, channel: int) -> float:
    """Bilinear, and clamped to the picture."""
    x, y = min(max(x, 0.0), picture.shape[1] - 1.001), min(max(y, 0.0), picture.shape[0] - 1.001)
    left, top = np.uint32(x), np.uint32(y)
    right, bottom = left + np.uint32(1), top + np.uint32(1)
    upper = picture[top, left, channel] + (x - left) * (picture[top, right, channel] - picture[top, left, channel])
    lower = picture[bottom, left, channel] * (1 - (x - left)) + (x - left) * picture[bottom, right, channel]
    return upper + (y - top) * (lower - upper)  # type: ignore[no-any-return]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _look_up(tables: Array, finish: int, x: float, y: float, z: float, column: int) -> float:
    """In the tables of `Light.table`, stacked, for a unit direction."""
    side = tables.shape[1]
    middle = (side - 1) / 2
    scale = middle / np.sqrt(2 * (1 + z) + 1e-3)
    return _sample(tables, middle - x * scale, middle - y * scale + finish * side, column)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def paint(
    face: Array,
    nearness: Array,
    rays: Array,
    records: Array,
    detail: Array,
    bodies: Array,
    finishes: Array,
    tables: Array,
    shadows: Array,
    base_from_camera: Array,
) -> Array:
    """RGBA with the alpha multiplied in, from a raster and its rays at `SAMPLES` times the size.

    `bodies` is (bodies, 6, 4): three rows of `base_from_body`, then for the body's shadow two rows that take (x, y, 1)
    to a cell of `shadows`, and the first and last row of `shadows` that are its own.
    """
    layer = np.zeros((face.shape[0] // SAMPLES, face.shape[1] // SAMPLES, 4), np.uint8)
    eye = base_from_camera
    for y in range(layer.shape[0]):
        for x in range(layer.shape[1]):
            top, left = SAMPLES * y, SAMPLES * x
            four = face[top, left], face[top, left + 1], face[top + 1, left], face[top + 1, left + 1]
            if max(four) < 0:
                continue
            near = nearness[top, left], nearness[top, left + 1], nearness[top + 1, left], nearness[top + 1, left + 1]
            one_part = min(four) >= 0 and (four[0] == four[3] or records[four[0], 27] == records[four[3], 27])
            count = 1 if one_part and min(near) > (1 - SAME_SURFACE) * max(near) else 4
            red = green = blue = alpha = 0.0
            for sample in range(count):
                row, column = top + sample // 2, left + sample % 2
                f = face[row, column]
                if f < 0:
                    continue
                m = int(records[f, 26])
                if finishes[m] == SEE_THROUGH:
                    continue
                u, v, depth = rays[row, column, 0], rays[row, column, 1], 1 / nearness[row, column]
                dx = eye[0, 0] * u + eye[0, 1] * v + eye[0, 2]
                dy = eye[1, 0] * u + eye[1, 1] * v + eye[1, 2]
                dz = eye[2, 0] * u + eye[2, 1] * v + eye[2, 2]
                px, py, pz = eye[0, 3] + depth * dx, eye[1, 3] + depth * dy, eye[2, 3] + depth * dz
                ox, oy, oz = px - bodies[m, 0, 3], py - bodies[m, 1, 3], pz - bodies[m, 2, 3]
                lx = bodies[m, 0, 0] * ox + bodies[m, 1, 0] * oy + bodies[m, 2, 0] * oz
                ly = bodies[m, 0, 1] * ox + bodies[m, 1, 1] * oy + bodies[m, 2, 1] * oz
                lz = bodies[m, 0, 2] * ox + bodies[m, 1, 2] * oy + bodies[m, 2, 2] * oz
                b = min(max(records[f, 0] * lx + records[f, 1] * ly + records[f, 2] * lz + records[f, 3], 0), 1)
                c = min(max(records[f, 4] * lx + records[f, 5] * ly + records[f, 6] * lz + records[f, 7], 0), 1 - b)
                a = 1 - b - c
                lx = a * records[f, 8] + b * records[f, 11] + c * records[f, 14]
                ly = a * records[f, 9] + b * records[f, 12] + c * records[f, 15]
                lz = a * records[f, 10] + b * records[f, 13] + c * records[f, 16]
                scale = 1 / np.sqrt(lx * lx + ly * ly + lz * lz + 1e-12)
                nx = scale * (bodies[m, 0, 0] * lx + bodies[m, 0, 1] * ly + bodies[m, 0, 2] * lz)
                ny = scale * (bodies[m, 1, 0] * lx + bodies[m, 1, 1] * ly + bodies[m, 1, 2] * lz)
                nz = scale * (bodies[m, 2, 0] * lx + bodies[m, 2, 1] * ly + bodies[m, 2, 2] * lz)
                shadow = 1.0
                if bodies[m, 5, 1] > 0:
                    cell_y = min(max(bodies[m, 4, 1] * py + bodies[m, 4, 2], bodies[m, 5, 0]), bodies[m, 5, 1])
                    shadow = _sample(shadows, bodies[m, 3, 0] * px + bodies[m, 3, 2], cell_y, 0)
                    shadow = 1 + (shadow - 1) * (0.75 + 0.25 * nz)  # sides get part of their light from low down
                shade = shadow * _look_up(tables, finishes[m], nx, ny, nz, 0)
                scale, twice = 1 / np.sqrt(u * u + v * v + 1), 2 * (dx * nx + dy * ny + dz * nz)
                dx, dy, dz = scale * (dx - twice * nx), scale * (dy - twice * ny), scale * (dz - twice * nz)
                gloss = shadow * shadow * _look_up(tables, finishes[m], dx, dy, dz, 1)
                u = a * records[f, 17] + b * records[f, 19] + c * records[f, 21]
                v = a * records[f, 18] + b * records[f, 20] + c * records[f, 22]
                red += min(max(shade * (records[f, 23] + _sample(detail, u, v, 0)) + gloss, 0), 255)
                green += min(max(shade * (records[f, 24] + _sample(detail, u, v, 1)) + gloss, 0), 255)
                blue += min(max(shade * (records[f, 25] + _sample(detail, u, v, 2)) + gloss, 0), 255)
                alpha += 255
            layer[y, x, 0], layer[y, x, 1] = red / count + 0.5, green / count + 0.5
            layer[y, x, 2], layer[y, x, 3] = blue / count + 0.5, alpha / count + 0.5
    return layer


@numba.njit(cache=True, nogil=True, fastmath=True)
def compose(layer: Array, backdrop: Array, shadow: Array, tint: Array, gain: float, noise: Array) -> Array:
    """The finished RGB picture. `tint` is how much of the shadow each channel takes; `noise` has a value per pixel."""
    picture = np.empty(backdrop.shape, np.uint8)
    one, factor, per_level = np.float32(1), np.float32(gain), np.float32(1 / 255)
    for y in range(picture.shape[0]):
        for x in range(picture.shape[1]):
            clear, lost = one - np.float32(layer[y, x, 3]) * per_level, one - shadow[y, x]
            for channel in range(3):
                behind = np.float32(backdrop[y, x, channel]) * clear * (one - tint[channel] * lost)
                value = factor * (np.float32(layer[y, x, channel]) + behind) + noise[y, x] + np.float32(0.5)
                picture[y, x, channel] = np.int32(min(max(value, np.float32(0)), np.float32(255)))
    return picture
