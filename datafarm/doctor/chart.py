"""Collects findings, and draws the picture of each."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from datafarm.doctor.findings import Finding
from datafarm.records import Array

GOOD, BAD = "#2da44e", "#cf222e"


class Chart:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.findings: list[Finding] = []

    def note(
        self,
        area: Literal["calibration", "control", "assets"],
        check: str,
        ok: bool,
        seen: str,
        mend: str,
        figures: Mapping[str, float],
        picture: Figure | Array,
    ) -> None:
        file = self.folder / f"{len(self.findings):02d}-{area}.png"
        if isinstance(picture, Figure):
            picture.savefig(file, dpi=80)
        else:
            Image.fromarray(picture).save(file)
        known = {name: round(float(value), 5) for name, value in figures.items() if np.isfinite(value)}
        self.findings.append(
            Finding(
                area=area, check=check, ok=bool(ok), seen=seen, mend="" if ok else mend, figures=known, picture=file
            )
        )


def traces(fps: float, panels: Mapping[str, Mapping[str, Array]], unit: str) -> Figure:
    """A panel for each title, with a line over time for each name."""
    figure = Figure(figsize=(11, 0.7 + 1.3 * len(panels)), layout="constrained")
    axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for panel, (title, lines) in zip(axes, panels.items(), strict=True):
        for name, values in lines.items():
            panel.plot(np.arange(len(values)) / fps, values, label=name)
        panel.set_title(title, loc="left", fontsize=10, parse_math=False)
    axes[0].legend(loc="upper right", ncols=4)
    axes[-1].set_xlabel("seconds")
    figure.supylabel(unit, fontsize=10)
    return figure


def bars(rows: Sequence[tuple[str, float, bool]], unit: str, bounds: Sequence[float], log: bool = False) -> Figure:
    """A bar for each name, value and verdict, with a dashed line at each bound."""
    figure = Figure(figsize=(11, 1 + 0.32 * len(rows)), layout="constrained")
    panel, (names, values, verdicts) = figure.subplots(), zip(*rows, strict=True)
    panel.barh(range(len(rows)), values, color=[GOOD if ok else BAD for ok in verdicts], log=log)
    panel.set_yticks(range(len(rows)), names, parse_math=False)
    panel.invert_yaxis()
    panel.set_xlabel(unit)
    for bound in bounds:
        panel.axvline(bound, color="black", linestyle="--")
    return figure
