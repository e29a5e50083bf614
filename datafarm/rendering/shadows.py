"""Soft shadows on a level plane: crisp where a caster is close to it, and wider the higher the caster is."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numba
import numpy as np

from datafarm.geometry.mesh import Mesh
from datafarm.geometry.raster import fill
from datafarm.records import Array
from datafarm.rendering.light import Lamp
from datafarm.rendering.skin import STILL
from datafarm.robots.robot import Robot

BLURS = np.array([0.6, 1.41, 3.16, 6.5, 13.0, 26.0])
"""In cells: what halving a picture 0 to 5 times, and doubling it again, does to it."""
MOST_STRETCH = 8.0
"""A caster so close under a lamp that its shadow is this many times its size casts none."""
SINK_M = 0.006
"""Casters deeper than this below the plane cast nothing on it."""
CONTACT_M = 0.12
"""The height at which a shadow is halfway between its lamp's two softnesses."""
ARM_CELL, HAND_CELL = 1 / 35, 1 / 90
"""As shares of the robot's reach."""


@dataclass(frozen=True)
class Window:
    """A square of a level plane, seen from above."""

    centre: Array
    width_m: float
    side: int
    """In cells; a multiple of 32."""

    @property
    def cell_from_base(self) -> Array:
        """(2, 3), to be applied to (x, y, 1)."""
        scale, middle = self.side / self.width_m, (self.side - 1) / 2
        return np.array([[scale, 0, middle - scale * self.centre[0]], [0, -scale, middle + scale * self.centre[1]]])

    def cells(self, points: Array) -> Array:
        matrix = self.cell_from_base
        return np.asarray(points[..., :2] * np.diag(matrix) + matrix[:, 2])

    def points(self) -> Array:
        """Of every cell, (side, side, 3)."""
        matrix = self.cell_from_base
        level = (np.indices((self.side, self.side)).T - matrix[:, 2]) / np.diag(matrix)
        return np.dstack([level, np.full((self.side, self.side), self.centre[2])])


def arm_caster(mesh: Mesh, robot: Robot) -> Mesh:
    """The moving links, with their vertices merged in cells as far as a shadow allows."""
    mesh = mesh.select(mesh.face_body != STILL)
    cell_m = robot.description.reach_m * np.where(robot.hand, HAND_CELL, ARM_CELL)
    cells = np.column_stack([mesh.body, np.floor(mesh.vertices / cell_m[mesh.body, None])]).astype(np.int64)
    _, first, cluster = np.unique(cells @ [1 << 48, 1 << 32, 1 << 16, 1], return_index=True, return_inverse=True)
    vertices = np.column_stack([np.bincount(cluster, axis) for axis in mesh.vertices.T]) / np.bincount(cluster)[:, None]
    faces = cluster[mesh.faces].astype(np.int32)
    merged = Mesh(vertices, faces, mesh.body[first], mesh.part, mesh.part_colours)
    turned = np.take_along_axis(faces, (faces.argmin(axis=1)[:, None] + np.arange(3)) % 3, axis=1)
    distinct = np.unique(turned, axis=0, return_index=True)[1]
    return merged.select(distinct[(faces != np.roll(faces, 1, axis=1)).all(axis=1)[distinct]])


def blocked(vertices: Array, faces: Array, lamps: Sequence[Lamp], window: Window) -> Array:
    """(side, side): the share of the light that casters in the base frame keep from each cell.

    Each lamp's hard shadow is sorted into layers by how blurred it should be, and all lamps share the layers.
    """
    layers = np.zeros((len(BLURS), window.side, window.side), np.float32)
    matrix = window.cell_from_base
    cells, heights = vertices[:, :2] @ matrix[:, :2] + matrix[:, 2], vertices[:, 2] - window.centre[2]
    for lamp in lamps:
        foot, rise = matrix @ (*lamp.position[:2], 1), lamp.position[2] - window.centre[2]
        # The lowest caster gives the crispest edge, so it is made the nearest.
        lowest = fill(_cast(cells, heights, foot, rise), faces, (window.side, window.side)).nearness
        blur_per_stretch = lamp.softness * rise * window.side / window.width_m
        _sort(lowest, blur_per_stretch, CONTACT_M / rise, lamp.contact, lamp.share, layers)
    total = None
    for level in range(len(BLURS) - 1, 0, -1):
        layer = layers[level]
        for _ in range(level):
            layer = cv2.pyrDown(layer)
        total = cv2.pyrUp(layer if total is None else layer + total)
    return np.asarray(total + cv2.GaussianBlur(layers[0], (3, 3), BLURS[0]))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _cast(cells: Array, heights: Array, foot: Array, rise: float) -> Array:
    screen = np.zeros((len(cells), 3))
    for index in range(len(cells)):
        if -SINK_M < heights[index] < rise * (1 - 1 / MOST_STRETCH):
            stretch = rise / (rise - heights[index])
            screen[index, 0] = foot[0] + (cells[index, 0] - foot[0]) * stretch
            screen[index, 1] = foot[1] + (cells[index, 1] - foot[1]) * stretch
            screen[index, 2] = MOST_STRETCH - stretch
    return screen


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sort(
    lowest: Array, blur_per_stretch: float, knee: float, contact: float, share_of_light: float, layers: Array
) -> None:
    for y in range(lowest.shape[0]):
        for x in range(lowest.shape[1]):
            if lowest[y, x] > 0:
                extra = max(MOST_STRETCH - 1 - lowest[y, x], 0)
                blur = (
                    blur_per_stretch * extra * (contact * knee * knee + extra * extra) / (knee * knee + extra * extra)
                )
                blur = min(max(blur, BLURS[0]), BLURS[-1])
                level = 0
                while level < len(BLURS) - 2 and blur > BLURS[level + 1]:
                    level += 1
                share = (blur - BLURS[level]) / (BLURS[level + 1] - BLURS[level])
                layers[level, y, x] += share_of_light * (1 - share)
                layers[level + 1, y, x] += share_of_light * share
