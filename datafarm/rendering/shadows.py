"""Soft shadows on a level plane: crisp where a caster is close to it, and wider the higher the caster is."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from datafarm.geometry.mesh import Mesh
from datafarm.geometry.raster import Box, draw_faces, front_faces
from datafarm.kernels import kernel
from datafarm.records import Array
from datafarm.rendering.light import Lamp
from datafarm.rendering.skin import STILL
from datafarm.robots.robot import Robot

BLURS = np.array([0.6, 1.41, 3.16, 6.5, 13.0, 26.0])
"""In cells: what halving a picture 0 to 5 times, and doubling it again, does to it."""
KNOTS = np.array([0, *BLURS, 2 * BLURS[-1]])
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
    matrix, level_m = window.cell_from_base, window.centre[2]
    casts = []
    for lamp in lamps:
        rise = lamp.position[2] - level_m
        blur_per_stretch = lamp.softness * rise * window.side / window.width_m
        casts.append((*matrix @ (*lamp.position[:2], 1), rise, blur_per_stretch, lamp.contact, lamp.share))
    layers, used = _layers(vertices, faces, matrix, level_m, np.reshape(casts, (-1, 6)), window.side)
    total = None
    for level in range(len(BLURS) - 1, 0, -1):
        layer = layers[level] if used[level] else layers[level, : window.side >> level, : window.side >> level]
        for _ in range(level * used[level]):
            layer = cv2.pyrDown(layer)
        total = cv2.pyrUp(layer if total is None else layer + total)
    return np.asarray(total + cv2.GaussianBlur(layers[0], (3, 3), BLURS[0]))


@kernel
def _layers(
    vertices: Array, faces: Array, matrix: Array, level_m: float, casts: Array, side: int
) -> tuple[Array, Array]:
    """Also which of them hold anything."""
    layers, used = np.zeros((len(BLURS), side, side), np.float32), np.zeros(len(BLURS), np.bool_)
    lowest, numbers = np.zeros((side, side), np.float32), np.empty((side, side), np.int32)
    screen = np.empty((len(vertices), 3))
    for foot_x, foot_y, rise, blur_per_stretch, contact, share in casts:
        for at in range(len(vertices)):
            height = vertices[at, 2] - level_m
            stretch = rise / (rise - height) if -SINK_M < height < rise * (1 - 1 / MOST_STRETCH) else MOST_STRETCH
            screen[at, 0] = foot_x + (matrix[0, 0] * vertices[at, 0] + matrix[0, 2] - foot_x) * stretch
            screen[at, 1] = foot_y + (matrix[1, 1] * vertices[at, 1] + matrix[1, 2] - foot_y) * stretch
            screen[at, 2] = MOST_STRETCH - stretch  # the lowest caster gives the crispest edge, so it is the nearest
        chosen, box = front_faces(screen, faces, side, side)
        draw_faces(screen, faces, chosen, numbers, lowest)
        _sort(lowest, box, blur_per_stretch, CONTACT_M / rise, contact, share, layers, used)
    return layers, used


@kernel
def _sort(
    lowest: Array, box: Box, per_stretch: float, knee: float, contact: float, share: float, layers: Array, used: Array
) -> None:
    """Shares each shaded cell between the two layers nearest its blur, and wipes it from `lowest`."""
    real, blurs = np.float32, np.empty(lowest.shape[1], np.float32)
    columns = range(np.uint32(box[0]), np.uint32(box[2]))
    for y in range(np.uint32(box[1]), np.uint32(box[3])):
        for x in columns:
            extra = max(real(MOST_STRETCH - 1) - lowest[y, x], real(0))
            eased = (real(contact * knee * knee) + extra * extra) / (real(knee * knee) + extra * extra)
            blur = min(max(real(per_stretch) * extra * eased, real(BLURS[0])), real(BLURS[-1]))
            blurs[x], lowest[y, x] = blur if lowest[y, x] > 0 else real(0), 0
        least, most = real(BLURS[-1]), real(0)
        for x in columns:
            least, most = min(least, blurs[x] if blurs[x] > 0 else real(BLURS[-1])), max(most, blurs[x])
        for level in range(len(BLURS)):
            below, peak, above = real(KNOTS[level]), real(KNOTS[level + 1]), real(KNOTS[level + 2])
            if most > below and least < above:
                used[level], rising, falling = True, real(share) / (peak - below), real(share) / (above - peak)
                for x in columns:
                    layers[level, y, x] += max(min((blurs[x] - below) * rising, (above - blurs[x]) * falling), real(0))
