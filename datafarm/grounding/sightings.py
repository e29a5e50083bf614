"""Where the rig's things were in each frame of the recording."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from datafarm.records import Array

SIGHTINGS_FILE = "sightings.npz"


@dataclass(frozen=True)
class Sightings:
    poses: Array
    """`base_from_thing`, (frames, things, 4, 4), in the order of `Rig.things`."""
    exact: Array
    """(frames, things): whether the thing still stood where it was measured. Other poses may be centimetres off."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / SIGHTINGS_FILE) as stored:
            return cls(stored["poses"], stored["exact"])

    def save(self, folder: Path) -> None:
        np.savez_compressed(folder / SIGHTINGS_FILE, poses=self.poses, exact=self.exact)
