"""How a run says where it is."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    stage: str
    done: int = 0
    total: int | None = None
    """None while it is not known."""
    note: str = ""


type Progress = Callable[[Step | str], None]
"""Is given each step, and as text whatever the user should read before the run ends."""
