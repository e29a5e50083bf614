"""The expert's tries on unseen states, and how much of the workspace they cover."""

import numpy as np
from scipy.spatial.distance import cdist

from datafarm.admission.rollout import measurements
from datafarm.assembly import envelope, family
from datafarm.authoring.attempt import roll_out
from datafarm.authoring.recipe import Recipe
from datafarm.records import Array, Record, Vector2
from datafarm.rig import Rig
from datafarm.simulation.layout import Region
from datafarm.simulation.planner import Planner
from datafarm.simulation.rollout import Rollout
from datafarm.simulation.scene import Scene

GRID = 24
LEAST_SPREAD_M = 0.02
PATCHES = 20  # a start covers a disc of one part in this many of the workspace


class Trial(Record):
    seed: int
    failure: str
    measurements: dict[str, float]
    """For the rollout gate."""
    starts: dict[str, Vector2]
    """Where each prop stood."""


def run_trial(rig: Rig, recipe: Recipe, instruction: str, seed: int) -> Trial:
    attempt = roll_out(rig, recipe, instruction, seed)
    return trial_of(attempt.rollout, attempt.failure, measurements(rig, attempt))


def trial_of(rollout: Rollout, failure: str, measured: dict[str, float]) -> Trial:
    first = zip(rollout.props, rollout.prop_poses[0], strict=True)
    starts = {prop.name: tuple(placed[:2, 3]) for prop, placed in first if prop.whole is None}
    return Trial(seed=rollout.seed, failure=failure, measurements=measured, starts=starts)


def workspace(rig: Rig) -> tuple[Array, float]:
    """Grid points where the recording's object is free, in view and in reach from above, and their area in m²."""
    region, planner = Region(rig), Planner(Scene(rig, []))
    parts = family(rig.things, (rig.thing("object") or next(t for t in rig.things if t.role != "other")).name)
    pitch = (region.high - region.low) / GRID
    points = []
    for cell in np.ndindex(GRID, GRID):
        standing = envelope(region.standing(parts, region.low + pitch * (np.array(cell) + 0.5), parts[0].yaw))
        if not region.objection(standing) and planner.in_reach(np.array(standing.position)):
            points.append(standing.position[:2])
    return np.array(points).reshape(-1, 2), len(points) * float(pitch.prod())


def coverage(rig: Rig, layouts: list[dict[str, Vector2]]) -> tuple[float, float]:
    """The share of the workspace that lies near a start of the most widely spread prop, and the workspace's area."""
    points, area_m2 = workspace(rig)
    radius_m, shares = np.sqrt(area_m2 / PATCHES / np.pi), [0.0]
    for name in {name for layout in layouts for name in layout} if len(points) else ():
        starts = np.array([layout[name] for layout in layouts if name in layout])
        if np.ptp(starts, axis=0).max() >= LEAST_SPREAD_M:
            shares.append(float((cdist(points, starts).min(axis=1) <= radius_m).mean()))
    return max(shares), area_m2
