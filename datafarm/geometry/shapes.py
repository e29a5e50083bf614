"""The shapes that objects are made of."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from datafarm.records import Array, Record

DISH_WALL_M = 0.004
CUP_WALL_M, CUP_PLAY_M = 0.002, 0.0018
"""A cup's floor is raised until a cup that stands on it has this much play at the wall."""
CLOTH_M = 0.004
"""A cloth's thickness."""
FRUIT_FOOT = 0.4
"""The diameter of the ring that a fruit stands on, over its own."""

type ShapeKind = Literal["box", "cylinder", "sphere", "dish", "bin", "rod", "cup", "fruit", "cloth"]


class Shape(Record):
    """Centred on its bounding box, with z up.

    A cylinder's axis is z. A dish is a plate, bowl or cup: a flat round floor and a straight wall that rises from
    it to the rim, both `DISH_WALL_M` thick. A bin is a box with no top, and walls as thick.
    A rod is a cylinder that lies along x. A cup is a dish with a thin wall, which nests in its like. A fruit is a ball
    with a dimple at each end. A cloth is a flat box that bends.
    """

    kind: ShapeKind
    size_m: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    """Whole extents. The round kinds have equal x and y, and a rod equal y and z."""
    floor_share: float = 0.6
    """A dish's or a cup's outer diameter at its floor, over that at its rim."""

    @property
    def hollow(self) -> bool:
        return self.kind in ("dish", "bin", "cup")

    @property
    def square(self) -> bool:
        """As seen from above."""
        return self.kind in ("box", "bin", "rod", "cloth")

    @property
    def rolls(self) -> bool:
        return self.kind in ("sphere", "rod", "fruit")

    @property
    def wall_m(self) -> float:
        return CUP_WALL_M if self.kind == "cup" else DISH_WALL_M

    @property
    def floor_m(self) -> float:
        """How far a hollow shape's floor lies above its underside."""
        if self.kind != "cup":
            return DISH_WALL_M
        width, _, height = self.size_m
        return height * min((CUP_WALL_M + CUP_PLAY_M) / max(width / 2 * (1 - self.floor_share), 1e-6), 0.6)

    @property
    def inner_floor_m(self) -> float:
        """The radius of a dish's or a cup's floor."""
        rise = self.floor_m / self.size_m[2] * (self.kind == "cup")
        return max(self.size_m[0] / 2 * (self.floor_share + rise * (1 - self.floor_share)) - self.wall_m, 1e-4)

    def boards(self) -> list[tuple[Array, Array]]:
        """The centre and the whole extents of a bin's floor and each of its walls."""
        size = np.array(self.size_m)
        sides = [-np.eye(3)[2], *np.eye(3)[:2], *-np.eye(3)[:2]]
        return [(side * (size - DISH_WALL_M) / 2, np.where(side, DISH_WALL_M, size)) for side in sides]
