"""A pinhole camera with radial distortion, in OpenCV's conventions: x right, y down, z ahead, pixel centres whole."""

from functools import lru_cache
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from datafarm.geometry.poses import pose
from datafarm.records import Array, Labelled, Vector2, Vector3

BASE = "base"


@lru_cache(maxsize=64)
def _matrix(rotation: Vector3) -> Array:
    return np.asarray(Rotation.from_rotvec(rotation).as_matrix())


class Camera(Labelled):
    mount: str
    """`base` for a fixed camera, else the link that carries it."""
    position: Vector3
    rotation: Vector3
    """Of `mount_from_camera`, as a rotation vector."""
    size: tuple[int, int]
    """Width and height."""
    focal_px: Vector2
    centre_px: Vector2
    distortion: float = 0.0
    """OpenCV's k1."""
    lag_s: float = 0.0
    """By which the recording's video trailed its state. Farmed video has none."""

    @property
    def fixed(self) -> bool:
        return self.mount == BASE

    @property
    def mount_from_camera(self) -> Array:
        return pose(_matrix(self.rotation), self.position)

    def placed(self, mount_from_camera: Array) -> Self:
        rotation = Rotation.from_matrix(mount_from_camera[:3, :3]).as_rotvec()
        return self.but(position=tuple(mount_from_camera[:3, 3]), rotation=tuple(rotation))

    def resized(self, width: int, height: int) -> Self:
        """The same camera, for its pictures scaled to another size."""
        scale = np.array([width, height]) / self.size
        centre = (np.array(self.centre_px) + 0.5) * scale - 0.5
        return self.but(size=(width, height), focal_px=tuple(scale * self.focal_px), centre_px=tuple(centre))

    def project(self, points: Array) -> Array:
        """Pixels (..., 2) of points (..., 3) in the camera's frame. Those behind it land far outside the picture."""
        ideal = points[..., :2] / np.maximum(points[..., 2:], 1e-6)
        radius2 = np.minimum((ideal**2).sum(axis=-1, keepdims=True), self.max_radius2)
        return np.asarray(ideal * (1 + self.distortion * radius2) * self.focal_px + self.centre_px)

    def rays(self, pixels: Array) -> Array:
        """Directions (..., 3) in the camera's frame, with z = 1, of pixels (..., 2)."""
        ideal = seen = (pixels - np.array(self.centre_px)) / self.focal_px
        for _ in range(12 if self.distortion else 0):
            radius2 = np.minimum((ideal**2).sum(axis=-1, keepdims=True), self.max_radius2)
            ideal = seen / (1 + self.distortion * radius2)
        return np.concatenate([ideal, np.ones_like(ideal[..., :1])], axis=-1)

    def pixels(self) -> Array:
        """Every pixel's coordinates, (height, width, 2)."""
        return np.stack(np.meshgrid(np.arange(self.size[0]), np.arange(self.size[1])), axis=-1).astype(float)

    def sees(self, points: Array, margin_px: float = 0.0) -> Array:
        """Which points (..., 3) in the camera's frame fall inside the picture."""
        pixels = self.project(points)
        inside = (pixels >= margin_px) & (pixels <= np.array(self.size) - 1 - margin_px)
        return np.asarray(inside.all(axis=-1) & (points[..., 2] > 0))

    @property
    def max_radius2(self) -> float:
        """Distortion stops growing here, well outside the picture, so that far points cannot fold back into it."""
        return 0.25 / max(abs(self.distortion), 1e-9)
