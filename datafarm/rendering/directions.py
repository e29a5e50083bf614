"""Lays every direction out on a square picture, by Lambert's equal-area projection with straight down in the middle."""

import numpy as np

from datafarm.records import Array


def to_texels(directions: Array, side: int) -> Array:
    """(..., 2) from directions (..., 3) of any length."""
    unit = directions / np.sqrt(np.einsum("...i,...i", directions, directions))[..., None]
    disc = unit[..., :2] / np.sqrt(2 * (1 - unit[..., 2:]) + 1e-9)
    return np.asarray((disc + 1) * (side - 1) / 2)


def from_texels(texels: Array, side: int) -> Array:
    """Unit directions (..., 3). The picture's corners all look straight up."""
    disc = texels * 2 / (side - 1) - 1
    radius2 = np.minimum((disc**2).sum(axis=-1, keepdims=True), 1)
    return np.concatenate([2 * disc * np.sqrt(1 - radius2), 2 * radius2 - 1], axis=-1)
