"""What really happened in a studio recording. The product never reads it."""

from pathlib import Path
from typing import Self

from benchmarks.studio.stage import Stage
from datafarm.records import Record, Vector3


class Truth(Record):
    stage: Stage
    """Cameras, joint offsets, and the things' sizes and first poses."""
    surface_height_m: float
    lag_s: float
    """The delay that best lays the arm's actions over its states."""
    states: tuple[tuple[float, ...], ...]
    """Each frame's `observation.state`, as recorded."""
    fingertip_m: tuple[Vector3, ...]
    """Each frame's tip of the fixed finger, in the base frame."""

    @classmethod
    def load(cls, file: Path) -> Self:
        return cls.model_validate_json(file.read_bytes())
