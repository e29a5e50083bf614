"""A cloth is simulated as a grid of nodes, and drawn as a finer grid of pieces that each have a pose."""

from functools import cache

import numpy as np
from scipy.interpolate import make_interp_spline

from datafarm.geometry.poses import pose
from datafarm.geometry.shapes import Shape
from datafarm.records import Array

NODES = (9, 7)
"""Along its x and its y. Both are odd, so that a fold in half falls on a line of nodes."""
FINER = 3
PIECES = tuple(FINER * (count - 1) + 1 for count in NODES)
HEM = 0.45
"""Its thickness at the edge, over that in the middle."""


def flat(shape: Shape, counts: tuple[int, ...] = NODES) -> Array:
    """(*counts, 3), in the cloth's own frame."""
    x, y = (np.linspace(-side / 2, side / 2, count) for side, count in zip(shape.size_m, counts, strict=False))
    return np.stack([*np.meshgrid(x, y, indexing="ij"), np.zeros(counts)], axis=-1)


def triangles(counts: tuple[int, ...]) -> Array:
    """Facing up. Their diagonals alternate, so that the cloth bends alike to either side."""
    index = np.arange(np.prod(counts)).reshape(counts)
    a, b, c, d = (corner.ravel() for corner in (index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]))
    odd = np.indices([count - 1 for count in counts]).sum(axis=0).ravel() % 2 == 1
    return np.vstack([np.where(odd, [a, b, d], [a, b, c]).T, np.where(odd, [b, c, d], [a, c, d]).T])


def slab(shape: Shape) -> tuple[Array, Array]:
    """Vertices and faces, with the upper side's faces first and then the lower side's in the same order."""
    points, faces = flat(shape, PIECES).reshape(-1, 3), triangles(PIECES)
    index, count = np.arange(len(points)).reshape(PIECES), len(points)
    rim = np.concatenate([index[:-1, 0], index[-1, :-1], index[:0:-1, -1], index[0, :0:-1]])
    rise = np.tile([0, 0, shape.size_m[2] / 2], (count, 1))
    rise[rim] *= HEM
    after = np.roll(rim, -1)
    walls = [np.column_stack([rim, rim + count, after + count]), np.column_stack([after, rim, after + count])]
    return np.vstack([points + rise, points - rise]), np.vstack([faces, faces[:, [0, 2, 1]] + count, *walls])


def piece_at(shape: Shape, points: Array, step: int = 1) -> Array:
    """The nearest piece to each point (points, 3) of the flat cloth, among every `step`th each way."""
    cells = (points[:, :2] / shape.size_m[:2] + 0.5).clip(0, 1) * np.subtract(PIECES, 1)
    return np.asarray(step * np.round(cells / step).astype(int) @ (PIECES[1], 1))


def piece_poses(shape: Shape, nodes: Array) -> Array:
    """(frames, pieces, 4, 4) from nodes (frames, *NODES, 3). Each takes its part of the flat cloth to where it is."""
    points = np.einsum("ai,bj,fijk->fabk", *map(_smoothing, NODES, PIECES), nodes, optimize=True)
    along, across = np.gradient(points, axis=(1, 2))
    up = _unit(np.cross(along, across))
    rotations = np.stack([_unit(along), np.cross(up, _unit(along)), up], axis=-1)
    shifts = points - np.einsum("fabij,abj->fabi", rotations, flat(shape, PIECES))
    return pose(rotations, shifts).reshape(len(nodes), -1, 4, 4)


@cache
def _smoothing(nodes: int, pieces: int) -> Array:
    return np.asarray(make_interp_spline(np.linspace(0, 1, nodes), np.eye(nodes), k=2)(np.linspace(0, 1, pieces)))


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))
