"""What the user tells grounding, in place of its guesses."""

from pydantic import NonNegativeInt, PositiveFloat

from datafarm.geometry.shapes import ShapeKind
from datafarm.records import Record, Vector2


class Pointer(Record):
    """A pixel on a thing, in the recording's first frame."""

    camera: str
    pixel: tuple[NonNegativeInt, NonNegativeInt]


class ThingHint(Record):
    at: Pointer | None = None
    name: str | None = None
    shape: ShapeKind | None = None
    size_m: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    mass_kg: PositiveFloat | None = None


class Hints(Record):
    """Each field is a top-level key of `request.yaml`."""

    robot: str | None = None
    units: str | None = None
    object: ThingHint = ThingHint()
    goal: ThingHint = ThingHint()
    surface_height_m: float | None = None
    surface_outline: tuple[Vector2, ...] | None = None
