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
"""Samples of one part that face the same way, at depths within this share, are painted once."""
NORMALS = slice(8, 17)
"""In a face's record."""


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


@numba.njit(cache=True, fastmath=True, forceinline=True)
def _sample(picture: Array, x: float, y: float, channel: int) -> float:
    """Bilinear, and clamped to the picture."""
    x, y = min(max(x, 0.0), picture.shape[1] - 1.001), min(max(y, 0.0), picture.shape[0] - 1.001)
    left, top = np.uint32(x), np.uint32(y)
    right, bottom = left + np.uint32(1), top + np.uint32(1)
    upper = picture[top, left, channel] + (x - left) * (picture[top, right, channel] - picture[top, left, channel])
    lower = picture[bottom, left, channel] * (1 - (x - left)) + (x - left) * picture[bottom, right, channel]
    return upper + (y - top) * (lower - upper)  # type: ignore[no-any-return]


@numba.njit(cache=True, fastmath=True, forceinline=True, error_model="numpy")
def _texel(side: int, x: float, y: float, z: float) -> tuple[float, float]:
    """Of a unit direction, in a `Light.table`."""
    middle = (side - 1) / 2
    scale = middle / np.sqrt(2 * (1 + z) + 1e-3)
    return middle - x * scale, middle - y * scale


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
    eye, side = base_from_camera, tables.shape[1]
    for y in range(layer.shape[0]):
        for x in range(layer.shape[1]):
            top, left = SAMPLES * y, SAMPLES * x
            four = face[top, left], face[top, left + 1], face[top + 1, left], face[top + 1, left + 1]
            if max(four) < 0:
                continue
            near = nearness[top, left], nearness[top, left + 1], nearness[top + 1, left], nearness[top + 1, left + 1]
            count = 1 if min(four) >= 0 and min(near) > (1 - SAME_SURFACE) * max(near) else 4
            if count == 1 and min(four) != max(four):
                for g in four:
                    turn = records[g, 8] * records[four[0], 8] + records[g, 9] * records[four[0], 9]
                    if records[g, 27] != records[four[0], 27] or turn + records[g, 10] * records[four[0], 10] < 0.9:
                        count = 4
            red = green = blue = alpha = 0.0
            for sample in range(count):
                row, column = top + sample // 2, left + sample % 2
                if face[row, column] < 0:
                    continue
                f = np.uint32(face[row, column])  # an unsigned index needs no test for wrapping around
                m = np.uint32(records[f, 26])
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
                tx, ty = _texel(side, nx, ny, nz)
                shade = shadow * _sample(tables, tx, ty + side * finishes[m], 0)
                scale, twice = 1 / np.sqrt(u * u + v * v + 1), 2 * (dx * nx + dy * ny + dz * nz)
                dx, dy, dz = scale * (dx - twice * nx), scale * (dy - twice * ny), scale * (dz - twice * nz)
                tx, ty = _texel(side, dx, dy, dz)
                gloss = shadow * shadow * _sample(tables, tx, ty + side * finishes[m], 1)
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
def compose(layer: Array, backdrop: Array, shadow: Array, tint: Array, gains: Array, noise: Array) -> Array:
    """The finished RGB picture. `tint` is how much of the shadow each channel takes; `noise` has a value per pixel."""
    picture = np.empty(backdrop.shape, np.uint8)
    one, per_level, top, factors = np.float32(1), np.float32(1 / 255), np.float32(255), (gains[0], gains[1], gains[2])
    front, behind, out = layer.reshape(-1), backdrop.reshape(-1), picture.reshape(-1)
    lit, grain, tints = shadow.reshape(-1), noise.reshape(-1), (tint[0], tint[1], tint[2])
    for at in range(len(lit)):  # flat, so that the compiler can do many pixels at once
        clear, lost = one - np.float32(front[4 * at + 3]) * per_level, one - lit[at]
        for channel in range(3):
            shown = np.float32(behind[3 * at + channel]) * clear * (one - tints[channel] * lost)
            value = factors[channel] * (np.float32(front[4 * at + channel]) + shown) + grain[at] + np.float32(0.5)
            out[3 * at + channel] = np.int32(min(max(value, np.float32(0)), top))
    return picture
