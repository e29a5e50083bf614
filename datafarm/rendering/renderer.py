"""What a renderer is, and which there are."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

from datafarm.errors import InputError
from datafarm.records import Array
from datafarm.rendering.photo import PhotoRenderer
from datafarm.rendering.sim import SimRenderer
from datafarm.rig import Rig
from datafarm.simulation.rollout import Rollout


class Renderer(Protocol):
    rig: Rig

    def frames(self, rollout: Rollout) -> Iterator[dict[str, Array]]:
        """For each state in order, the RGB picture of every camera of `rig.varied(rollout.seed)`, by camera key."""


RENDERERS: dict[str, Callable[[Path], Renderer]] = {"photo": PhotoRenderer, "sim": SimRenderer}


def check_renderer(name: str) -> None:
    if name not in RENDERERS:
        raise InputError(f"Unknown renderer {name!r}. Choose --renderer from {', '.join(RENDERERS)}.")


def open_renderer(name: str, rig_folder: Path) -> Renderer:
    check_renderer(name)
    return RENDERERS[name](rig_folder)
