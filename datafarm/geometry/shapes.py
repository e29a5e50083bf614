"""The shapes that objects are made of."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from datafarm.records import Array, Record

DISH_WALL_M = 0.004

type ShapeKind = Literal["box", "cylinder", "sphere", "dish", "bin", "rod"]


class Shape(Record):
    """Centred on its bounding box, with z up.

    A cylinder's axis is z. A dish is a plate, bowl or cup: a flat round floor and a straight wall that rises from
    it to the rim, both `DISH_WALL_M` thick. A bin is a box with no top, and walls as thick.
    A rod is a cylinder that lies along x.
    """

    kind: ShapeKind
    size_m: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    """Whole extents. The round kinds have equal x and y, and a rod equal y and z."""
    floor_share: float = 0.6
    """A dish's outer diameter at its floor, over that at its rim."""

    @property
    def hollow(self) -> bool:
        return self.kind in ("dish", "bin")

    @property
    def square(self) -> bool:
        """As seen from above."""
        return self.kind in ("box", "bin", "rod")

    @property
    def rolls(self) -> bool:
        return self.kind in ("sphere", "rod")

    def boards(self) -> list[tuple[Array, Array]]:
        """The centre and the whole extents of a bin's floor and each of its walls."""
        size = np.array(self.size_m)
        sides = [-np.eye(3)[2], *np.eye(3)[:2], *-np.eye(3)[:2]]
        return [(side * (size - DISH_WALL_M) / 2, np.where(side, DISH_WALL_M, size)) for side in sides]
