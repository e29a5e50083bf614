"""What a renderer is, and which there are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from datafarm.appearance.record import ORIGINAL, Appearance
from datafarm.records import Array
from datafarm.rendering.photo import PhotoRenderer
from datafarm.rendering.sim import SimRenderer
from datafarm.rig import Rig
from datafarm.simulation.rollout import Rollout


class Renderer(Protocol):
    rig: Rig

    def frames(self, rollout: Rollout, appearance: Appearance = ORIGINAL) -> Iterator[dict[str, Array]]:
        """For each state in order, the RGB picture of every camera of `rig.varied(rollout.seed)`, by camera key."""


def open_renderer(name: str, rig_folder: Path, pictures: Path = Path()) -> Renderer:
    """`video` is not one of these, since it works chunk by chunk with a verdict between them."""
    assert name in ("photo", "sim")
    return PhotoRenderer(rig_folder, pictures) if name == "photo" else SimRenderer(rig_folder)
