"""Runs a recipe on one seed, and keeps what its author needs to mend it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from datafarm.admission.rollout import measurements
from datafarm.admission.verdict import Gate
from datafarm.authoring.account import account, whereabouts
from datafarm.authoring.api import Trace
from datafarm.authoring.attempt import Setting
from datafarm.authoring.recipe import Recipe
from datafarm.authoring.sandbox import Journal
from datafarm.errors import InputError
from datafarm.rig import Rig
from datafarm.simulation.physics import Physics
from datafarm.simulation.rollout import Rollout
from datafarm.simulation.scene import Part

FIRST_SEED = 10**9
"""Development seeds count from here, above the farm's first seeds and far below the certificate's."""
MOST_STAGES = 24
MOVES = ("grasp", "place", "push", "reach", "follow", "set_gap", "retreat")
PART_NAMES = ("a finger", "a finger", "the hand", "the arm or its camera", "the surface", "an obstacle")


@dataclass
class Try:
    seed: int
    stages: list[str] = field(default_factory=list)
    """What the expert did and printed, and where the props then were."""
    broken: str = ""
    """The file whose code failed, if one did."""
    failure: str = ""
    """That error, or why a skill gave up."""
    measurements: dict[str, float] = field(default_factory=dict)
    account: str = ""
    judge_printed: str = ""
    rollout: Rollout | None = None


def try_seed(rig: Rig, recipe: Recipe, instruction: str, seed: int) -> Try:
    run, file = Try(seed), "scene.py"
    try:
        setting = Setting(rig, recipe, instruction, seed)
        physics, file = setting.physics(), "expert.py"
        stages = _Stages(physics, run.stages)
        run.failure = setting.run_expert(physics, setting.world(physics), stages)
        run.stages += [f"That call gave up: {run.failure}"] * bool(run.failure)
        run.stages += [*_first_collision(physics), *(f"printed: {text}" for text in stages.printed)]
        file, judge = "judge.py", Journal()
        attempt = setting.conclude(physics, run.failure, judge)
    except InputError as error:
        run.broken, run.failure = file, str(error)
        return run
    run.rollout, run.measurements = attempt.rollout, measurements(rig, attempt)
    run.account = account(setting.scene, physics.frames[: len(attempt.rollout.state)])
    run.judge_printed = "\n".join(judge.printed)
    return run


def faults(run: Try, gate: Gate) -> tuple[str, ...]:
    """Why the rollout would not be admitted. Of the judge, they say only that it did not see the task done."""
    if run.failure:
        return (run.failure,)
    return gate("rollout", pd.DataFrame([{"failure": "", **run.measurements}])).reasons


class _Stages(Journal):
    def __init__(self, physics: Physics, lines: list[str]) -> None:
        super().__init__()
        self._physics, self._lines, self._before = physics, lines, physics.base_from_props
        trace = Trace(physics.scene, physics.frames)
        lines.append("0.0 s: " + "; ".join(f"{name} {whereabouts(trace, name)}" for name in trace.props))

    def called(self, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if method not in MOVES or len(self._lines) > MOST_STAGES:
            return
        physics, now = self._physics, self._physics.base_from_props
        trace, moved = Trace(physics.scene, physics.frames), np.abs(now - self._before).max(axis=(1, 2)) > 0.002
        shown = [name for name, go in zip(trace.props, moved, strict=True) if go or "robot" in trace.touching(name)]
        given = ", ".join([*map(_short, args), *(f"{key}={_short(value)}" for key, value in kwargs.items())])
        props = "".join(f"; {name} {whereabouts(trace, name)}" for name in shown)
        self._lines.append(f"{len(physics.actions) / trace.fps:.1f} s: after {method}({given[:100]}){props}")
        self._before = now


def _first_collision(physics: Physics) -> list[str]:
    names = [*PART_NAMES, *(f"the {prop.name}" for prop in physics.scene.props)]
    for index, sample in enumerate(physics.samples):
        for first, second in np.argwhere(np.triu(sample.touching)):
            if second < Part.PROP or first in (Part.ARM, Part.OBSTACLE):
                when_s = index / len(physics.samples) * len(physics.frames) / physics.scene.rig.fps
                return [f"{when_s:.1f} s: {names[first]} hit {names[second]}"]
    return []


def _short(value: object) -> str:
    if isinstance(value, list):
        return f"[{'..., ' * (len(value) > 1)}{_short(value[-1]) if value else ''}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(_short, value[:8]))})"
    return f"{value:.3f}" if isinstance(value, float) else str(value)
