"""One episode of a LeRobot dataset."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av

from datafarm.errors import InputError
from datafarm.records import Array

STATE, ACTION = "observation.state", "action"


@dataclass(frozen=True)
class Clip:
    """An episode's stretch of a video file."""

    path: Path
    start_s: float
    length: int
    fps: float

    def frames(self) -> Iterator[Array]:
        """RGB, (height, width, 3)."""
        with av.open(str(self.path)) as container:
            stream = container.streams.video[0]
            container.seek(int(self.start_s * av.time_base))
            wanted = (frame for frame in container.decode(stream) if frame.time > self.start_s - 0.5 / self.fps)
            for _, frame in zip(range(self.length), wanted, strict=False):
                yield frame.to_ndarray(format="rgb24")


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


def undecodable(clip: Clip) -> InputError:
    return InputError(
        f"The video {clip.path} cannot be decoded. Copy the dataset again; "
        "if the recorder was interrupted, record again."
    )
