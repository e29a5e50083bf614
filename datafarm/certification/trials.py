"""The expert's tries on unseen states, and how much of the workspace they cover."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field
from scipy.spatial.distance import cdist

from datafarm.admission.rollout import measurements
from datafarm.assembly import envelope, family
from datafarm.authoring.attempt import roll_out
from datafarm.authoring.recipe import Recipe
from datafarm.records import Array, Record, Vector2
from datafarm.rig import Rig
from datafarm.simulation.layout import Region, planners_of
from datafarm.simulation.rollout import Prop, Rollout
from datafarm.simulation.scene import Scene

GRID = 24
LEAST_SPREAD_M = 0.02
PATCHES = 20  # a start covers a disc of one part in this many of the workspace

type Starts = dict[str, list[Vector2]]
"""Where each prop stood. A cloth is handled at its ends, so it has the middles of those two."""


class Trial(Record):
    seed: int
    failure: str
    measurements: dict[str, float]
    """For the rollout gate."""
    starts: Starts
    made: dict[str, Prop] = Field(default_factory=dict)
    """The props that the recording lacks."""
    has_cloth: bool = False


def run_trial(rig: Rig, recipe: Recipe, instruction: str, seed: int) -> Trial:
    attempt = roll_out(rig, recipe, instruction, seed)
    return trial_of(attempt.rollout, attempt.failure, measurements(rig, attempt)).but(made=attempt.made)


def trial_of(rollout: Rollout, failure: str, measured: dict[str, float]) -> Trial:
    starts = starts_of(rollout.props, rollout.prop_poses[0])
    has_cloth = any(prop.shape.kind == "cloth" for prop in rollout.props)
    return Trial(seed=rollout.seed, failure=failure, measurements=measured, starts=starts, has_cloth=has_cloth)


def starts_of(props: Sequence[Prop], base_from_props: Array) -> Starts:
    def spots(prop: Prop, placed: Array) -> list[Vector2]:
        ends = (-0.5, 0.5) if prop.shape.kind == "cloth" else (0,)
        return [tuple(placed[:2, 3] + end * prop.shape.size_m[0] * placed[:2, 0]) for end in ends]

    return {prop.name: spots(prop, at) for prop, at in zip(props, base_from_props, strict=True) if prop.whole is None}


def workspace(rig: Rig) -> tuple[Array, float]:
    """Grid points where the recording's object is free, in view and in reach from above, and their area in m²."""
    region, planners = Region(rig), planners_of(Scene(rig, []))
    parts = family(rig.things, (rig.thing("object") or next(t for t in rig.things if t.role != "other")).name)
    pitch = (region.high - region.low) / GRID
    points = []
    for cell in np.ndindex(GRID, GRID):
        standing = envelope(region.standing(parts, region.low + pitch * (np.array(cell) + 0.5), parts[0].yaw))
        if not region.objection(standing) and any(each.in_reach(np.array(standing.position)) for each in planners):
            points.append(standing.position[:2])
    return np.array(points).reshape(-1, 2), len(points) * float(pitch.prod())


def coverage(rig: Rig, layouts: list[Starts]) -> tuple[float, float]:
    """The share of the workspace that lies near a start of the most widely spread prop, and the workspace's area."""
    points, area_m2 = workspace(rig)
    radius_m, shares = np.sqrt(area_m2 / PATCHES / np.pi), [0.0]
    for name in {name for layout in layouts for name in layout} if len(points) else ():
        starts = np.array([layout[name] for layout in layouts if name in layout])
        if np.ptp(starts, axis=0).max() >= LEAST_SPREAD_M:
            shares.append(float((cdist(points, starts.reshape(-1, 2)).min(axis=1) <= radius_m).mean()))
    return max(shares), area_m2
