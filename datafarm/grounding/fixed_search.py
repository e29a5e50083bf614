"""Rough poses of a fixed camera, from the arm's motion alone."""

from functools import partial

import numpy as np

from datafarm.grounding.arm import Arm
from datafarm.grounding.flow import Flow, FlowMatch
from datafarm.grounding.search import best_apart, climb
from datafarm.grounding.view import View, camera_block, orbiting
from datafarm.records import Array

UP = np.array([0.0, 0.0, 1.0])
TRIES, STARTS, KEPT = 6000, 8, 3
SPREAD = np.array([0.3, 0.2, 0.15, 0.05, 0.05, 0.2, 0.2])


def search_fixed(arm: Arm, view: View, flow: Flow, focal: float | None = None) -> list[Array]:
    """A few camera blocks, best first. `focal` holds the lens at so many picture widths."""
    reach = arm.robot.description.reach_m
    rows = view.footage.rows[flow.pairs[:, 0]]
    target = arm.robot.all_tool_poses(arm.link_poses(arm.uncorrected, rows))[..., :3, 3].mean(axis=(0, 1))

    def placed(orbit: Array) -> tuple[Array, Array, float]:
        return orbiting(target, UP, orbit if focal is None else np.append(orbit[:-1], np.log(focal)), reach)

    def score(match: FlowMatch, orbit: Array) -> float:
        return match(*placed(orbit))

    coarse = partial(score, FlowMatch(arm, arm.uncorrected, view.footage, flow, cells=24, points=250))
    fine = partial(score, FlowMatch(arm, arm.uncorrected, view.footage, flow, cells=56, points=1500))
    spread = SPREAD if focal is None else np.append(SPREAD[:-1], np.inf)
    starts = best_apart(coarse, _random_orbits(view), STARTS, 2 * spread)
    climbed = np.array([climb(coarse, start, SPREAD, 35) for start in starts])
    polished = [climb(fine, start, SPREAD / 3, 45) for start in best_apart(fine, climbed, KEPT, spread / 2)]
    best = best_apart(fine, np.array(polished), KEPT, spread / 4)
    return [camera_block(rotation, position, np.log(lens)) for rotation, position, lens in map(placed, best)]


def _random_orbits(view: View) -> Array:
    rng = np.random.default_rng(0)
    tall = view.footage.size[1] / view.footage.size[0]
    low, high = [-np.pi, -0.1, -np.pi, -0.35, -0.4 * tall, -1.2, -0.9], [np.pi, 1.57, np.pi, 0.35, 0.4 * tall, 0.5, 0.3]
    orbits = rng.uniform(low, high, (TRIES, 7))
    # Most cameras stand upright, unless they look straight down.
    orbits[(orbits[:, 1] < 1.1) & (rng.random(TRIES) < 0.8), 2] *= 0.05
    return orbits
