"""The shapes that objects are made of."""

from typing import Literal

from pydantic import PositiveFloat

from datafarm.records import Record

DISH_WALL_M = 0.004

type ShapeKind = Literal["box", "cylinder", "sphere", "dish"]


class Shape(Record):
    """Centred on its bounding box, with z up.

    A cylinder's axis is z. A dish is a plate, bowl or cup: a flat round floor and a straight wall that rises from
    it to the rim, both `DISH_WALL_M` thick.
    """

    kind: ShapeKind
    size_m: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    """Whole extents. The round kinds have equal x and y."""
    floor_share: float = 0.6
    """A dish's outer diameter at its floor, over that at its rim."""
