"""Rigid transforms as 4x4 matrices, named `a_from_b`: they take points in frame b to frame a."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from datafarm.records import Array


def pose(rotation: ArrayLike, position: ArrayLike) -> Array:
    """(..., 4, 4) from rotations (..., 3, 3) and positions (..., 3)."""
    result = np.zeros((*np.shape(position)[:-1], 4, 4))
    result[..., :3, :3] = rotation
    result[..., :3, 3] = position
    result[..., 3, 3] = 1
    return result


def upright(position: ArrayLike, yaw: float) -> Array:
    cos, sin = np.cos(yaw), np.sin(yaw)
    return pose([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]], position)


def turned(position: ArrayLike, yaw: float, pitch: float, roll: float) -> Array:
    """Rolled about x, then pitched about y, then turned about z."""
    if not (pitch or roll):
        return upright(position, yaw)
    return pose(Rotation.from_euler("ZYX", (yaw, pitch, roll)).as_matrix(), position)


def angles(a_from_b: Array) -> tuple[float, float, float]:
    """The yaw, pitch and roll that `turned` takes."""
    yaw, pitch, roll = Rotation.from_matrix(a_from_b[:3, :3]).as_euler("ZYX", suppress_warnings=True).tolist()
    return yaw, pitch, roll


def inverse(a_from_b: Array) -> Array:
    rotation = np.swapaxes(a_from_b[..., :3, :3], -1, -2)
    return pose(rotation, -(rotation @ a_from_b[..., :3, 3:])[..., 0])


def transform(a_from_b: Array, points: Array) -> Array:
    """Move points (..., 3) by one pose, or by one pose each."""
    if a_from_b.ndim == 2:
        return np.asarray(points @ a_from_b[:3, :3].T + a_from_b[:3, 3])
    return np.asarray(np.einsum("...ij,...j->...i", a_from_b[..., :3, :3], points) + a_from_b[..., :3, 3])


def on_level(origins: Array, directions: Array, height_m: float) -> Array:
    """Where rays meet a level plane. Those that look above it land very far away."""
    drops = np.maximum(-directions[..., 2:], 1e-3)
    return np.asarray(origins + directions * np.abs(origins[..., 2:] - height_m) / drops)
