"""The known part of the surface, as a plan on which views can be compared."""

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import transform
from datafarm.records import Array
from datafarm.rig import Surface

CELLS = 160


class Ground:
    def __init__(self, surface: Surface) -> None:
        outline = np.array(surface.outline)
        self.height_m, self.corner = surface.height_m, outline.min(axis=0)
        self.cell_m = float(np.ptp(outline, axis=0).max()) / (CELLS - 1)
        corners = ((outline - self.corner) / self.cell_m).round().astype(np.int32)
        self.known = cv2.fillPoly(np.zeros((CELLS, CELLS), np.uint8), [corners], (1,)) > 0
        level = self.corner + self.cell_m * np.indices((CELLS, CELLS)).T[self.known]
        self._points = np.column_stack([level, np.full(len(level), self.height_m)])

    def pixels(self, camera: Camera, camera_from_base: Array) -> Array:
        """(CELLS, CELLS, 2): where each cell shows, or -1."""
        points, where = transform(camera_from_base, self._points), np.full((CELLS, CELLS, 2), -1, np.float32)
        pixels = camera.project(points)
        inside = (pixels > 1).all(axis=1) & (pixels < np.subtract(camera.size, 2)).all(axis=1) & (points[:, 2] > 0)
        where[self.known] = np.where(inside[:, None], pixels, -1)
        return where
