"""What a camera sees behind the things that are drawn: a plate if it is fixed, or a panorama from anywhere."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse
from datafarm.records import Array, Record, Vector3
from datafarm.rendering.directions import from_texels, to_texels
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of

STEP_PX = 8
"""Maps from a picture's pixels are smooth, so they are computed this far apart and stretched."""
EYE_HEIGHT, DOME_RADIUS = 0.45, 2.0
"""As shares of the robot's reach."""


def grid(size: tuple[int, int]) -> Array:
    """The pixels (rows, columns, 2) at which to compute a map. They reach past the picture on every side."""
    columns, rows = (np.arange(-1, -(-side // STEP_PX) + 1) * STEP_PX + (STEP_PX - 1) / 2 for side in size)
    return np.stack(np.meshgrid(columns, rows), axis=-1)


def stretched(values: Array, size: tuple[int, int]) -> Array:
    """Values on the `grid`, at every pixel."""
    full = cv2.resize(values.astype(np.float32), None, fx=STEP_PX, fy=STEP_PX, interpolation=cv2.INTER_LINEAR)
    return full[STEP_PX : STEP_PX + size[1], STEP_PX : STEP_PX + size[0]]


def sampled(picture: Array, where: Array, how: int = cv2.INTER_LINEAR) -> Array:
    """The picture at positions (rows, columns, 2). Its border continues outwards."""
    return cv2.remap(picture, where, np.empty(0), how, borderMode=cv2.BORDER_REPLICATE)


class Dome(Record):
    """The world as a wrist camera's backdrop: the surface's plane, out to a sphere that stands for the room."""

    eye: Vector3
    """The sphere's centre, above the workspace. A panorama is the view from here, so it is finest just below."""
    floor_m: float
    radius_m: float

    @classmethod
    def over(cls, rig: Rig) -> Self:
        reach_m, floor_m = robot_of(rig).description.reach_m, rig.surface.height_m
        x, y = np.mean([thing.position[:2] for thing in rig.things if thing.role != "other"], axis=0)
        return cls(eye=(x, y, floor_m + EYE_HEIGHT * reach_m), floor_m=floor_m, radius_m=DOME_RADIUS * reach_m)

    @property
    def focus(self) -> Vector3:
        return (*self.eye[:2], self.floor_m)

    def hits(self, origin: Array, directions: Array) -> Array:
        """Where rays (..., 3) from one point end."""
        directions = directions / np.linalg.norm(directions, axis=-1, keepdims=True)
        offset = origin - self.eye
        along = directions @ offset
        to_sphere = np.sqrt(np.maximum(along**2 - offset @ offset + self.radius_m**2, 0)) - along
        to_floor = max(origin[2] - self.floor_m, 1e-3) / np.maximum(-directions[..., 2], 1e-6)
        return np.asarray(origin + np.minimum(to_sphere, to_floor)[..., None] * directions)

    def seen(self, rays: Array, base_from_camera: Array) -> Array:
        """Where rays (..., 3) in a camera's frame end."""
        return self.hits(base_from_camera[:3, 3], rays @ base_from_camera[:3, :3].T)

    def behind(self, camera: Camera, size: tuple[int, ...]) -> Array:
        """The point that each pixel of a camera's plate or panorama shows, when that has this size."""
        if not camera.fixed:
            return self.points(np.indices(size).T, size[0])
        sized = camera.resized(*size)
        return self.seen(sized.rays(sized.pixels()), camera.mount_from_camera)

    def texels(self, points: Array, side: int) -> Array:
        return to_texels(points - self.eye, side)

    def points(self, texels: Array, side: int) -> Array:
        return self.hits(np.array(self.eye), from_texels(texels, side))


@dataclass(frozen=True)
class Panorama:
    dome: Dome
    picture: Array

    def view(self, points: Array, size: tuple[int, int]) -> Array:
        """The picture of a camera that sees these points of the dome."""
        return sampled(self.picture, stretched(self.dome.texels(points, len(self.picture)), size))


def turned_plate(plate: Array, fitted: Camera, turned: Camera) -> Array:
    """A plate of any size, as its camera sees it after turning on the spot."""
    rotation = (inverse(fitted.mount_from_camera) @ turned.mount_from_camera)[:3, :3]
    pixels = fitted.resized(plate.shape[1], plate.shape[0]).project(turned.rays(turned.pixels()) @ rotation.T)
    return sampled(plate, pixels.astype(np.float32), cv2.INTER_LANCZOS4)
