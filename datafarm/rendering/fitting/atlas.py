"""Lays a mesh's faces out on one picture. Each part is seen from its six sides, and each side is a chart."""

from dataclasses import dataclass

import numpy as np

from datafarm.geometry.mesh import Mesh
from datafarm.geometry.raster import fill
from datafarm.records import Array

MOST_TEXELS = 350_000
BORDER = 2
HIDDEN_TEXELS = 4
"""A face this far behind another of its chart stays plain."""


@dataclass(frozen=True)
class Atlas:
    texels: Array
    """(faces, 3 corners, 2), all 0 for a plain face."""
    face: Array
    """(height, width): the face at each texel, or -1."""
    points: Array
    """(covered texels, 3), in their bodies' frames, in the order of `np.nonzero(face >= 0)`."""


def unwrap(mesh: Mesh, wanted: Array, texel_m: Array) -> Atlas:
    """Charts for the sides on which some face is `wanted`, with texels of a size for each part (parts,)."""
    axis = np.abs(mesh.face_vectors).argmax(axis=1)
    sign = np.where(mesh.face_vectors[np.arange(len(axis)), axis] < 0, -1, 1)
    side = 6 * mesh.part + 2 * axis + (sign > 0)
    faces = np.flatnonzero(np.isin(side, side[wanted]))
    chart = np.unique(side[faces], return_inverse=True)[1]
    corners = mesh.vertices[mesh.faces[faces]]
    # Seen from outside with y down, so that the rasterizer takes the faces as facing it.
    flat = np.take_along_axis(corners, (axis[faces, None, None] + np.array([1, 2, 0])) % 3, axis=2)
    flat *= np.column_stack([np.ones(len(faces)), -sign[faces], sign[faces]])[:, None]
    flat /= texel_m[mesh.part[faces], None, None]
    low, high = np.full((chart.max(initial=0) + 1, 3), 1e9), np.full((chart.max(initial=0) + 1, 3), -1e9)
    np.minimum.at(low, chart, flat.min(axis=1))
    np.maximum.at(high, chart, flat.max(axis=1))
    extents = np.maximum(high - low, 0)[:, :2]
    scale = min(1, np.sqrt(MOST_TEXELS / (extents.prod(axis=1).sum() + 1)))
    origins, size = _shelve(np.ceil(scale * extents).astype(int) + 2 * BORDER + 1)
    flat = scale * (flat - low[chart, None]) + np.column_stack([origins + BORDER, np.ones(len(origins))])[chart, None]

    found = fill(
        np.ascontiguousarray(flat.reshape(-1, 3)), np.arange(3 * len(faces), dtype=np.int32).reshape(-1, 3), size
    )
    middle = flat.mean(axis=1)
    column, row = np.round(middle[:, :2]).astype(int).T
    shown = found.nearness[row, column] < middle[:, 2] + HIDDEN_TEXELS
    texels = np.zeros((len(axis), 3, 2), np.float32)
    texels[faces[shown]] = flat[shown, :, :2]

    rows, columns = np.nonzero(found.mask)
    at = found.face[rows, columns]
    steps = (np.column_stack([columns, rows, found.nearness[rows, columns]]) - flat[at, 0]) / scale
    steps *= (
        np.column_stack([np.ones(len(at)), -sign[faces[at]], sign[faces[at]]]) * texel_m[mesh.part[faces[at]], None]
    )
    points = corners[at, 0] + np.take_along_axis(steps, (np.array([2, 0, 1]) - axis[faces[at], None]) % 3, axis=1)
    return Atlas(texels, np.append(faces, -1)[found.face], points)


def _shelve(sizes: Array) -> tuple[Array, tuple[int, int]]:
    """The top left corners of boxes put in rows, tallest first, under two free rows; and the size of the whole."""
    width = max(int(sizes[:, 0].max()), int(np.sqrt(sizes.prod(axis=1).sum())))
    origins, x, top, bottom = np.zeros_like(sizes), 0, 2 * BORDER, 2 * BORDER
    for index in np.argsort(-sizes[:, 1], kind="stable"):
        if x + sizes[index, 0] > width:
            x, top = 0, bottom
        origins[index] = x, top
        x, bottom = x + sizes[index, 0], max(bottom, top + sizes[index, 1])
    return origins, (width, int(bottom))
