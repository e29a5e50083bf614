"""What an episode's folder holds for the dataset: its rows, its videos and their colour counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import av
import numpy as np

from datafarm.recording.episode import ACTION, STATE
from datafarm.records import Array

ROWS_FILE = "rows.npz"
FRAME_STEP, PIXEL_STEP = 3, 3


@dataclass(frozen=True)
class Episode:
    folder: Path
    seed: int
    instruction: str
    values: dict[str, Array]
    """State and action, (frames, values), in the recording's units."""
    colours: dict[str, Array]
    """By camera key, how many sampled pixels of the decoded video have each level: (3, 256)."""
    origin: Literal["farmed", "real"] = "farmed"
    appearance: str = "original"
    source: str = ""
    """In an export, the name of its workspace. A real episode's `seed` is its number in its own dataset."""

    @property
    def name(self) -> str:
        return f"{self.source} {'seed' if self.origin == 'farmed' else 'episode'} {self.seed}".strip()

    @classmethod
    def load(cls, folder: Path, seed: int, instruction: str) -> Self:
        with np.load(folder / ROWS_FILE) as file:
            arrays = dict(file)
        values = {key: arrays.pop(key) for key in (STATE, ACTION)}
        return cls(folder, seed, instruction, values, arrays)

    @property
    def length(self) -> int:
        return len(self.values[STATE])


def video_file(folder: Path, camera: str) -> Path:
    return folder / f"{camera}.mp4"


class Colours:
    """Counts a video's levels, as its pictures are decoded. Counting now spares every later dataset the decoding."""

    def __init__(self) -> None:
        self.counts, self._frames = np.zeros((3, 256), np.int64), 0

    def see(self, picture: Array) -> None:
        if self._frames % FRAME_STEP == 0:
            self.counts += [
                np.bincount(picture[::PIXEL_STEP, ::PIXEL_STEP, c].ravel(), minlength=256) for c in range(3)
            ]
        self._frames += 1

    @classmethod
    def of(cls, video: Path) -> Self:
        colours = cls()
        with av.open(str(video)) as container:
            for frame in container.decode(video=0):
                colours.see(frame.to_ndarray(format="rgb24"))
        return colours


def save_rows(
    folder: Path, state: Array, action: Array, cameras: Iterable[str], seen: Mapping[str, Colours] | None = None
) -> None:
    """Complete a folder that holds these cameras' videos. They are decoded unless their colours have been `seen`."""
    seen = seen or {key: Colours.of(video_file(folder, key)) for key in cameras}
    arrays = {STATE: state, ACTION: action, **{key: colours.counts for key, colours in seen.items()}}
    np.savez(folder / ROWS_FILE, allow_pickle=False, **arrays)
