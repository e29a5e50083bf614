"""The contract: what a renderer may do to a rig's pictures, as stored in `contract.json`."""

import hashlib
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import Field

from datafarm.admission.verdict import Bounds
from datafarm.records import Record
from datafarm.rendering.looks import LOOKS_FOLDER, Looks, reference_files
from datafarm.rendering.video.settings import VideoSettings

MAY_CHANGE = ("materials and textures", "light and shadows", "the background", "exposure, blur and noise")
MAY_NOT_CHANGE = (
    "the cameras' poses, lenses and picture sizes",
    "the arm's shape and pose",
    "which objects there are, and their shapes, poses and hues",
    "the number, order and times of the frames",
)
AGREEMENTS = {"arm_outline": 0.5, "prop_outline": 0.55, "motion": 0.66, "likeness": 0.8}
ERRORS = {
    "pace_error": 0.5,
    "stalled": 0.7,
    "flicker": 0.04,
    "background_jump": 0.45,
    "views_differ": 0.55,
    "prop_size_error": 0.17,
    "prop_swelling": 0.19,
    "prop_jump": 1.45,
    "prop_outline_jump": 0.45,
    "sudden_colour": 0.35,
    "stray_colour": 0.21,
    "unreal_colour": 0.2,
    "foreign_colour": 0.35,
    "sudden_edges": 0.32,
    "stray_edges": 0.38,
    "unreal_edges": 0.25,
}
"""The strictest bounds that a pilot may set: it is too small to show every layout and appearance."""
OVER_USUAL, OVER_WORST = 1.6, 1.15
"""A bound lies this far beyond the pilot's usual episode, and its worst."""


class Contract(Record):
    renderer: str
    model: dict[str, str | float] | None = None
    """The settings of the video renderer."""
    rig_hash: str
    looks_hash: str
    may_change: tuple[str, ...] = MAY_CHANGE
    may_not_change: tuple[str, ...] = MAY_NOT_CHANGE
    reference_frames: dict[str, tuple[str, ...]]
    """Real frames of each camera, as paths within the rig's folder."""
    bounds: dict[str, Bounds] = Field(default_factory=dict)
    """By column of the render gate, which applies them only where they are stricter than its own."""
    planted: dict[str, tuple[int, int]] = Field(default_factory=dict)
    """By kind of fault, how many the gate caught in the pilot with those bounds, and of how many."""

    @property
    def hash(self) -> str:
        """Of all that decides the pictures. The bounds only judge them."""
        return hashlib.sha256(
            self.model_dump_json(exclude={"bounds", "planted"}, exclude_none=True).encode()
        ).hexdigest()

    def tightened(self, pilot: pd.DataFrame) -> Self:
        """With bounds from the render gate's measurements of episodes that passed it, with their `seed`."""
        shortfalls = pd.concat([1 - pilot[list(AGREEMENTS)], pilot[list(ERRORS)]], axis=1)
        by_episode = shortfalls.groupby(pilot["seed"]).max()
        allowed = (OVER_USUAL * by_episode.median()).combine(OVER_WORST * by_episode.max(), max).round(3)
        lows = {column: (round(min(1 - allowed[column], most), 3), None) for column, most in AGREEMENTS.items()}
        highs = {column: (None, max(allowed[column], least)) for column, least in ERRORS.items()}
        return self.but(
            bounds=self.bounds | {column: self._stricter(column, new) for column, new in (lows | highs).items()}
        )

    def _stricter(self, column: str, new: Bounds) -> Bounds:
        lows, highs = (
            [end for end in ends if end is not None] for ends in zip(new, self.bounds.get(column, new), strict=True)
        )
        return max(lows, default=None), min(highs, default=None)

    def save(self, path: Path) -> None:
        partial = path.with_suffix(".partial")
        partial.write_text(self.model_dump_json(indent=1), encoding="utf-8")
        partial.replace(path)


def draft_contract(rig_folder: Path, rig_hash: str, renderer: str, video: VideoSettings) -> Contract:
    """With no bounds of its own yet."""
    keys, digest = Looks.load(rig_folder).references, hashlib.sha256()
    for file in sorted((rig_folder / LOOKS_FOLDER).glob("[!.]*")):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    references = {key: reference_files(key) for key in keys}
    checkpoint = (
        Path(video.checkpoint).name if Path(video.checkpoint).is_absolute() else video.checkpoint
    )  # it may move
    model = video.model_dump(exclude={"tries"}) | {"checkpoint": checkpoint} if renderer == "video" else None
    return Contract(
        renderer=renderer, model=model, rig_hash=rig_hash, looks_hash=digest.hexdigest(), reference_frames=references
    )
