"""What a camera sees behind the things that are drawn: a plate if it is fixed, or a panorama from anywhere."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse
from datafarm.kernels import inlined, kernel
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
        directions = directions / np.sqrt(np.einsum("...i,...i", directions, directions))[..., None]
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
        return _seen(self._packed, self.dome.texels(points.astype(np.float32), len(self.picture)), *size)

    @cached_property
    def _packed(self) -> Array:
        return np.asarray(cv2.cvtColor(self.picture, cv2.COLOR_RGB2RGBA)).view(np.uint32)[..., 0]


@kernel
def _seen(packed: Array, texels: Array, width: int, height: int) -> Array:
    """A picture with a pixel in each word, `sampled` at the `stretched` texels, without making that map."""
    real, flat, side = np.float32, packed.reshape(-1), packed.shape[1]
    view, knots = np.empty((height, width, 3), np.uint8), np.empty((2, texels.shape[1]), np.float32)
    line, words = np.empty((2, width + 2 * STEP_PX), np.float32), np.empty((7, width), np.uint32)
    for y in range(height):
        row = (y + STEP_PX // 2) // STEP_PX
        down = ((y + STEP_PX // 2) % STEP_PX + 0.5) / STEP_PX
        for axis in range(2):
            for at in range(texels.shape[1]):
                knots[axis, at] = texels[row, at, axis] + down * (texels[row + 1, at, axis] - texels[row, at, axis])
            for at in range(texels.shape[1] - 1):
                first, step = knots[axis, at], (knots[axis, at + 1] - knots[axis, at]) * real(1 / STEP_PX)
                for past in range(STEP_PX):
                    line[axis, np.uint64(STEP_PX * at + past)] = first + step * real(past + 0.5)
        for x in range(width):  # in 256ths of a texel
            u = np.int32(min(max(line[0, x + STEP_PX // 2], real(0)), real(side - 1.01)) * real(256))
            v = np.int32(min(max(line[1, x + STEP_PX // 2], real(0)), real(side - 1.01)) * real(256))
            words[0, x], words[1, x], words[2, x] = (v >> 8) * side + (u >> 8), u & 255, v & 255
        for x in range(width):
            above, below, one = np.uint64(words[0, x]), np.uint64(words[0, x] + side), np.uint64(1)
            words[3, x], words[4, x] = flat[above], flat[above + one]
            words[5, x], words[6, x] = flat[below], flat[below + one]
        pixels = view[y].reshape(-1)
        for x in range(width):
            upper, lower = _mix(words[3, x], words[4, x], words[1, x]), _mix(words[5, x], words[6, x], words[1, x])
            word = _mix(upper, lower, words[2, x])
            pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2] = word, word >> 8, word >> 16
    return view


@inlined
def _mix(one: int, other: int, share: int) -> np.uint32:
    """Of each byte, with `share` 256ths of the other. Red and blue are far enough apart to be done together."""
    word = np.uint32
    rest = word(256 - share)
    outer = word(word(one & 0xFF00FF) * rest + word(other & 0xFF00FF) * share + 0x800080)
    green = word(word(one & 0xFF00) * rest + word(other & 0xFF00) * share + 0x8000)
    return word((outer & 0xFF00FF00 | green & 0xFF0000) >> 8)


def turned_plate(plate: Array, fitted: Camera, turned: Camera) -> Array:
    """A plate of any size, as its camera sees it after turning on the spot."""
    rotation = (inverse(fitted.mount_from_camera) @ turned.mount_from_camera)[:3, :3]
    pixels = fitted.resized(plate.shape[1], plate.shape[0]).project(turned.rays(grid(turned.size)) @ rotation.T)
    return sampled(plate, stretched(pixels, turned.size), cv2.INTER_LANCZOS4)
