"""One episode of a LeRobot dataset."""

from dataclasses import dataclass
from typing import Any

from datafarm.recording.clips import Clip
from datafarm.records import Array

STATE, ACTION = "observation.state", "action"


@dataclass(frozen=True)
class Recording:
    robot_type: str | None
    fps: float
    task: str
    features: dict[str, dict[str, Any]]
    """State, action and cameras, as `info.json` gives them."""
    left_out: tuple[str, ...]
    state: Array
    """(frames, values), in the recording's units."""
    action: Array
    clips: dict[str, Clip]
    """By camera key."""
