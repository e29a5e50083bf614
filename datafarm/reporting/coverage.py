"""Where the episodes' props started, as seen from above."""

from dataclasses import dataclass

import numpy as np

from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.simulation.rollout import Rollout
from datafarm.workspace.store import ROLLOUT_FILE, Store

MOST_EPISODES, MARGIN_MM = 300, 30


@dataclass(frozen=True)
class Chart:
    """In millimetres of an SVG, with the robot's base at 0 and looking up the page."""

    box: str
    outline: str
    starts: dict[str, list[tuple[int, int]]]
    colours: dict[str, str]
    rejected: list[tuple[int, int]]
    episodes: int


def chart(rig: Rig, store: Store, seeds: tuple[int, ...]) -> Chart:
    starts: dict[str, list[tuple[int, int]]] = {}
    rejected: list[tuple[int, int]] = []
    colours, shown = {}, seeds[:: len(seeds) // MOST_EPISODES + 1]
    for admitted, some in ((True, shown), (False, store.rejected_seeds()[-MOST_EPISODES:])):
        for file in (path for seed in some if (path := store.path(seed, admitted) / ROLLOUT_FILE).exists()):
            rollout = Rollout.load(file)
            for prop, first in zip(rollout.props, rollout.prop_poses[0], strict=True):
                if prop.whole is None:
                    (starts.setdefault(prop.name, []) if admitted else rejected).append(_spot(first[:2, 3]))
                    colours[prop.name] = "#{:02x}{:02x}{:02x}".format(*prop.colour)
    outline = np.array([_spot(np.array(corner)) for corner in rig.surface.outline])
    low, high = np.minimum(outline.min(axis=0), 0) - MARGIN_MM, np.maximum(outline.max(axis=0), 0) + MARGIN_MM
    box, points = " ".join(map(str, [*low, *(high - low)])), " ".join(f"{x},{y}" for x, y in outline)
    return Chart(box, points, starts, colours, rejected, len(shown))


def _spot(xy: Array) -> tuple[int, int]:
    return round(-1000 * xy[1]), round(-1000 * xy[0])
