"""The contract: what a renderer may do to a rig's pictures, as stored in `contract.json`."""

import hashlib
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import Field

from datafarm.admission.verdict import Bounds
from datafarm.records import Record
from datafarm.rendering.looks import LOOKS_FOLDER, Looks, reference_files
from datafarm.rendering.renderer import check_renderer

MAY_CHANGE = ("materials and textures", "light and shadows", "the background", "exposure, blur and noise")
MAY_NOT_CHANGE = (
    "the cameras' poses, lenses and picture sizes",
    "the arm's shape and pose",
    "which objects there are, and their shapes, poses and hues",
    "the number, order and times of the frames",
)
AGREEMENTS = ("arm_outline", "motion", "prop_outline")
SLACK = 0.6
"""Later episodes must reach this share of the pilot's worst agreement. A pilot is too small to show every layout."""


class Contract(Record):
    renderer: str
    rig_hash: str
    looks_hash: str
    may_change: tuple[str, ...] = MAY_CHANGE
    may_not_change: tuple[str, ...] = MAY_NOT_CHANGE
    reference_frames: dict[str, tuple[str, ...]]
    """Real frames of each camera, as paths within the rig's folder."""
    bounds: dict[str, Bounds] = Field(default_factory=dict)
    """By column of the render gate, which applies them only where they are stricter than its own."""

    @property
    def hash(self) -> str:
        """Of all that decides the pictures. The bounds only judge them."""
        return hashlib.sha256(self.model_dump_json(exclude={"bounds"}).encode()).hexdigest()

    def tightened(self, pilot: pd.DataFrame) -> Self:
        """With bounds from the render gate's measurements of episodes that passed it."""
        lows = {column: max(SLACK * pilot[column].min(), self._low(column)) for column in AGREEMENTS}
        return self.but(bounds={**self.bounds, **{column: (round(low, 3), None) for column, low in lows.items()}})

    def _low(self, column: str) -> float:
        return self.bounds.get(column, (None, None))[0] or 0.0

    def save(self, path: Path) -> None:
        partial = path.with_suffix(".partial")
        partial.write_text(self.model_dump_json(indent=1), encoding="utf-8")
        partial.replace(path)


def draft_contract(rig_folder: Path, rig_hash: str, renderer: str) -> Contract:
    """With no bounds of its own yet."""
    check_renderer(renderer)
    keys, digest = Looks.load(rig_folder).references, hashlib.sha256()
    for file in sorted((rig_folder / LOOKS_FOLDER).glob("[!.]*")):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    references = {key: reference_files(key) for key in keys}
    return Contract(renderer=renderer, rig_hash=rig_hash, looks_hash=digest.hexdigest(), reference_frames=references)
