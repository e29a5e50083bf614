"""Triangle meshes of the studio's own objects."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from datafarm.records import Array, Vector3

DISH_WALL_M = 0.0035


class Solid(NamedTuple):
    vertices: Array
    faces: Array
    normals: Array | None = None
    """Without them, faces are shaded flat."""

    def moved(self, position: Array | Vector3, rotation: Array | None = None) -> "Solid":
        turn = np.eye(3) if rotation is None else rotation
        return Solid(
            self.vertices @ turn.T + position, self.faces, None if self.normals is None else self.normals @ turn.T
        )

    def welded(self, cell_m: float) -> "Solid":
        """With one vertex for each cell of a grid."""
        _, cell, counts = np.unique(self.vertices // cell_m, axis=0, return_inverse=True, return_counts=True)
        faces = cell[self.faces]
        means = np.column_stack([np.bincount(cell, column) / counts for column in self.vertices.T])
        return Solid(means, faces[np.diff(np.sort(faces)).all(axis=1)])


def rounded_box(size_m: Vector3, radius_m: float) -> Solid:
    """A sphere cut into octants, which are moved to the corners."""
    quarter = np.linspace(1e-3, np.pi / 2 - 1e-3, 4)
    around = np.concatenate([quarter + turn * np.pi / 2 for turn in range(4)])
    up = np.concatenate([quarter - np.pi / 2, quarter])[:, None]
    normals = np.stack(np.broadcast_arrays(np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)), -1)
    rings = np.sign(normals) * (np.array(size_m) / 2 - radius_m) + radius_m * normals
    caps = rings[[0, -1]] * (0, 0, 1)
    return _skin(np.concatenate([caps[:1], rings, caps[1:]]), np.concatenate([normals[:1], normals, normals[-1:]]))


def lathe(profile: Array) -> Solid:
    """Turn (radius, height) points about z. They run outwards along the underside, then up."""
    steps = np.diff(profile, axis=0)
    # Long steps outweigh short ones, so that flat faces stay flat beside a small bevel.
    along = np.pad(steps, ((1, 0), (0, 0))) + np.pad(steps, ((0, 1), (0, 0)))
    outward = along[:, ::-1] * (1, -1) / np.linalg.norm(along, axis=1, keepdims=True)
    around = np.linspace(0, 2 * np.pi, 64, endpoint=False)

    def turned(points: Array) -> Array:
        radius, height = points[:, :1], points[:, 1:]
        return np.stack(np.broadcast_arrays(radius * np.cos(around), radius * np.sin(around), height), -1)

    return _skin(turned(profile), turned(outward))


def can(radius_m: float, height_m: float, wall_m: float | None = None) -> Solid:
    """A cylinder that stands on z = 0. With a wall, it is open at the top."""
    bevel = 0.0006
    outside = [
        (0, 0),
        (radius_m - bevel, 0),
        (radius_m, bevel),
        (radius_m, height_m - bevel),
        (radius_m - bevel, height_m),
    ]
    if wall_m is None:
        return lathe(np.array([*outside, (0, height_m)]))
    inner = radius_m - wall_m
    inside = [(inner + bevel, height_m), (inner, height_m - bevel), (inner, wall_m), (0, wall_m)]
    return lathe(np.array(outside + inside))


def dish_profile(size_m: Vector3, points: int) -> Array:
    """(radius, height) along the outside of a dish's curved wall, from its floor to its rim."""
    share = np.linspace(0, 1, points)
    radius = size_m[0] / 2 * (0.58 + 0.42 * (1.35 * share - 0.35 * share**2))
    return np.column_stack([radius, size_m[2] * (0.6 * share + 0.4 * share**2 - 0.5)])


def dish(size_m: Vector3) -> Solid:
    outside = dish_profile(size_m, 12)
    floor_m = outside[0, 1] + DISH_WALL_M
    inside = np.column_stack([outside[:, 0] - DISH_WALL_M, np.linspace(1, 0, 12) * DISH_WALL_M + outside[:, 1]])
    return lathe(np.array([(0, outside[0, 1]), *outside, *inside[::-1], (0, floor_m)]))


def cable(points: Array, radius_m: float) -> Solid:
    """A tube along a smooth curve through the points."""
    curve, along = CubicSpline(np.linspace(0, 1, len(points)), points), np.linspace(0, 1, 12 * len(points))
    ahead = curve(along, 1) / np.linalg.norm(curve(along, 1), axis=1, keepdims=True)
    across = np.cross(ahead, np.linalg.svd(ahead)[2][-1])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    around = np.linspace(0, 2 * np.pi, 10, endpoint=False)[:, None]
    normals = across[:, None] * np.cos(around) + np.cross(ahead, across)[:, None] * np.sin(around)
    radii = np.pad(np.full(len(along) - 2, radius_m), 1)
    return _skin(curve(along)[:, None] + radii[:, None, None] * normals, normals)


def _skin(rings: Array, normals: Array) -> Solid:
    """Join closed rings (rings, points, 3) with triangles."""
    index = np.arange(rings[..., 0].size).reshape(rings.shape[:2])
    after = np.roll(index, -1, axis=1)
    faces = [np.stack([index[:-1], after[:-1], after[1:]], -1), np.stack([index[:-1], after[1:], index[1:]], -1)]
    return Solid(rings.reshape(-1, 3), np.concatenate(faces).reshape(-1, 3), normals.reshape(-1, 3))
