"""The surface as one camera sees it, for laying shadows on."""

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.kernels import kernel
from datafarm.records import Array
from datafarm.rendering.backdrops import STEP_PX, Dome, grid
from datafarm.rendering.light import MOST_BLOCKED
from datafarm.rendering.shadows import Window

PLANE_CELLS = 320
SHADOW_REACH = 0.8
"""Shadows fade out this share of the robot's reach from the middle of the workspace."""


class Ground:
    def __init__(self, dome: Dome, camera: Camera, reach_m: float) -> None:
        self.dome, self.size, self.radius_m = dome, camera.size, SHADOW_REACH * reach_m
        self.rays = camera.rays(grid(camera.size))

    def look(self, base_from_camera: Array) -> None:
        self.points = self.dome.seen(self.rays, base_from_camera)
        ends = np.array([(axis.min(), axis.max()) for axis in self.points.T[:2]]).T
        low, high = np.clip(ends - self.dome.focus[:2], -self.radius_m, self.radius_m)
        centre = np.append((low + high) / 2, 0) + self.dome.focus
        self.window = Window(centre, 1.1 * max(*(high - low), 0.02), PLANE_CELLS)
        cells = self.window.cells(self.points).astype(np.float32)
        halved = cv2.resize(cells, None, fx=STEP_PX / 2, fy=STEP_PX / 2)  # every other pixel is enough
        self._cells = halved[STEP_PX // 2 :, STEP_PX // 2 :][: -(-self.size[1] // 2), : -(-self.size[0] // 2)].copy()

    def shadow(self, dark: Array) -> Array:
        """The factor on each cell of the window, faded out towards where no shadow is drawn."""
        spots = np.linspace(-0.5, 0.5, PLANE_CELLS, dtype=np.float32) * np.float32(self.window.width_m)
        x, y = (self.window.centre - self.dome.focus)[:2].astype(np.float32)
        across, down = (np.clip(5 - 5 / self.radius_m * np.abs(line), 0, 1) for line in (x + spots, y - spots))
        return _faded(dark, across, down)

    def on_pixels(self, shadow: Array) -> Array:
        full = cv2.resize(_sampled(shadow, self._cells), None, fx=2, fy=2)
        return np.ascontiguousarray(full[: self.size[1], : self.size[0]])


@kernel
def _faded(dark: Array, across: Array, down: Array) -> Array:
    """And `dimmed`."""
    factors = np.empty_like(dark)
    for y in range(dark.shape[0]):
        for x in range(dark.shape[1]):
            factors[y, x] = np.sqrt(np.float32(1) - min(dark[y, x] * across[x] * down[y], np.float32(MOST_BLOCKED)))
    return factors


@kernel
def _sampled(shadow: Array, cells: Array) -> Array:
    """As `backdrops.sampled`, for one plane."""
    (height, width), side, flat, real = cells.shape[:2], len(shadow), shadow.reshape(-1), np.float32
    factors, work, first = np.empty((height, width), real), np.empty((6, width), real), np.empty(width, np.uint32)
    for y in range(height):
        for x in range(width):
            u, v = (
                min(max(cells[y, x, 0], real(0)), real(side - 1.01)),
                min(max(cells[y, x, 1], real(0)), real(side - 1.01)),
            )
            first[x], work[0, x], work[1, x] = np.int32(v) * side + np.int32(u), u - np.floor(u), v - np.floor(v)
        for x in range(width):
            at, below, one = np.uint64(first[x]), np.uint64(first[x] + side), np.uint64(1)
            work[2, x], work[3, x], work[4, x], work[5, x] = flat[at], flat[at + one], flat[below], flat[below + one]
        for x in range(width):
            upper = work[2, x] + work[0, x] * (work[3, x] - work[2, x])
            factors[y, x] = upper + work[1, x] * (work[4, x] + work[0, x] * (work[5, x] - work[4, x]) - upper)
    return factors
