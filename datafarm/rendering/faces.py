"""What painting needs of a face, side by side in memory."""

import numpy as np

from datafarm.records import Array
from datafarm.rendering.skin import Skin

WEIGHTS = 0
"""Those of corners b and c, each as an affine function of a point in the body's frame."""
NORMALS = slice(8, 17)
TEXELS, COLOUR, BODY, PART, FINEST = 17, 23, 26, 27, 28
"""The last is the size of its finest detail, in metres."""
SHADING_M = 0.001
"""Shadows and highlights have nothing finer than this."""


def face_records(skin: Skin) -> Array:
    """(faces, 29)."""
    mesh = skin.mesh
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    normal = np.cross(b - a, c - a)
    normal /= (normal**2).sum(axis=1, keepdims=True) + 1e-24
    ways = np.cross([c - a, a - b], normal)
    weights = [np.column_stack([way, -(way * a).sum(axis=1)]) for way in ways]
    spans = skin.texels[:, 1:] - skin.texels[:, :1]
    texels_per_m = np.linalg.norm(spans.swapaxes(1, 2) @ ways.swapaxes(0, 1), axis=2).max(axis=1)
    corners = [skin.normals.reshape(-1, 9), skin.texels.reshape(-1, 6)]
    finest_m = 1 / np.maximum(texels_per_m, 1 / SHADING_M)
    columns = [*weights, *corners, mesh.part_colours[mesh.part], mesh.face_body, mesh.part, finest_m]
    return np.column_stack(columns).astype(np.float32)
