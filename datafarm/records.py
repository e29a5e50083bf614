"""What the records that stages exchange have in common."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy.typing as npt
from pydantic import BaseModel, ConfigDict, Field, model_validator

ASSETS = Path(__file__).parent / "assets"

type Array = npt.NDArray[Any]
type Vector2 = tuple[float, float]
type Vector3 = tuple[float, float, float]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def but(self, **changes: object) -> Self:
        """A validated copy with some fields changed."""
        return self.model_validate({**dict(self), **changes})


class Label(Record):
    """How a quantity is known. One that was not observed carries the range that the farm draws it from."""

    source: Literal["measured", "fitted", "assumed", "unknown"]
    range: Vector2 | None = None
    # Left out when there is none, because a rig's hash is that of its JSON.
    deviation: tuple[float, ...] | None = Field(None, exclude_if=lambda value: value is None)
    """Of a fitted quantity: the standard deviation of each of its numbers."""

    @model_validator(mode="after")
    def _guesses_have_ranges(self) -> Self:
        if self.source in ("assumed", "unknown") and self.range is None:
            raise ValueError(f"an {self.source} quantity needs a range")
        return self


MEASURED = Label(source="measured")
FITTED = Label(source="fitted")


def assumed(low: float, high: float) -> Label:
    return Label(source="assumed", range=(low, high))


class Labelled(Record):
    labels: dict[str, Label] = {}
    """By field name."""
