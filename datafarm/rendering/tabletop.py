"""Where each backdrop shows the surface, and in what light, as stored in `rig/tabletop.npz`."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from datafarm.errors import InputError
from datafarm.records import Array

TABLETOP_FILE = "tabletop.npz"


@dataclass(frozen=True)
class Tabletop:
    """Of one backdrop. All three are pictures of its size, in levels of 255."""

    share: Array
    """How much of each pixel is the surface."""
    bare: Array
    """The surface's own colour, continued behind the edges of whatever hides it."""
    white: Array
    """What a white cloth would look like there: the lasting shadows, and this camera's balance."""


def save_tabletops(rig_folder: Path, tabletops: dict[str, Tabletop]) -> None:
    partial = (rig_folder / TABLETOP_FILE).with_suffix(".partial")
    with partial.open("wb") as file:
        stacks = {key: np.dstack([top.share, top.bare, top.white]) for key, top in tabletops.items()}
        np.savez_compressed(file, **stacks)  # type: ignore[arg-type]
    partial.replace(rig_folder / TABLETOP_FILE)


def load_tabletops(rig_folder: Path) -> dict[str, Tabletop]:
    try:
        with np.load(rig_folder / TABLETOP_FILE) as stored:
            return {key: Tabletop(*np.split(stack, [1, 4], axis=2)) for key, stack in stored.items()}
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(
            f"{rig_folder / TABLETOP_FILE} is missing or damaged. Delete it if it is there, and run `datafarm farm`."
        ) from error
