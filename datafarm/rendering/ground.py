"""The surface as one camera sees it, for laying shadows on."""

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.records import Array
from datafarm.rendering.backdrops import STEP_PX, Dome, grid, sampled
from datafarm.rendering.light import dimmed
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
        offsets = self.points - self.dome.focus
        level = np.clip(offsets[..., :2], -self.radius_m, self.radius_m).reshape(-1, 2)
        low, high = np.array([(axis.min(), axis.max()) for axis in level.T]).T
        centre = np.append((low + high) / 2, 0) + self.dome.focus
        self.window = Window(centre, 1.1 * max(*(high - low), 0.02), PLANE_CELLS)
        cells = self.window.cells(self.points).astype(np.float32)
        self._cells = cv2.resize(cells, None, fx=STEP_PX / 2, fy=STEP_PX / 2)  # every other pixel is enough

    def shadow(self, dark: Array) -> Array:
        """The factor on each cell of the window, faded out towards where no shadow is drawn."""
        spots = np.linspace(-0.5, 0.5, PLANE_CELLS, dtype=np.float32) * np.float32(self.window.width_m)
        x, y = (self.window.centre - self.dome.focus)[:2].astype(np.float32)
        across, down = (np.clip(5 - 5 / self.radius_m * np.abs(line), 0, 1) for line in (x + spots, y - spots))
        return dimmed(dark * across * down[:, None])

    def on_pixels(self, shadow: Array) -> Array:
        full = cv2.resize(sampled(shadow, self._cells), None, fx=2, fy=2)
        return full[STEP_PX : STEP_PX + self.size[1], STEP_PX : STEP_PX + self.size[0]].copy()
