"""One try at a task: the scene sets it, the expert acts, the judge answers and the host audits."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import StrictBool, StringConstraints

from datafarm.authoring.api import Arm, Builder, Trace, World
from datafarm.authoring.api.builder import ASSUMED
from datafarm.authoring.recipe import Recipe, RecipeError
from datafarm.authoring.sandbox import RNG, Journal, call, expect
from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of
from datafarm.simulation.audit import Audit, audit
from datafarm.simulation.crew import SkillFailure
from datafarm.simulation.hands import Hands
from datafarm.simulation.layout import draw_start, planners_of
from datafarm.simulation.physics import Physics
from datafarm.simulation.rollout import Prop, Rollout
from datafarm.simulation.sample import Sample
from datafarm.simulation.scene import Scene

INSTRUCTION = expect(Annotated[str, StringConstraints(pattern=r"\S", max_length=2000)])
ANSWER = expect(StrictBool)


@dataclass(frozen=True)
class Attempt:
    rollout: Rollout
    judged: bool
    """Whether the judge saw the task done."""
    solved_at_start: bool
    """Whether it would have, had nothing moved."""
    failure: str
    """Why a skill gave up, if one did."""
    audit: Audit
    made: dict[str, Prop]
    """The props that are assumed."""


class Setting:
    """The scene of one seed, which can be run any number of times."""

    def __init__(self, rig: Rig, recipe: Recipe, instruction: str, seed: int) -> None:
        self.rig, self.recipe, self.seed = rig.varied(seed), recipe, seed
        self.lead = int(self._rng(3).integers(len(robot_of(rig).arms)))
        builder = Builder(self.rig, instruction, self.lead, self._rng(0))
        self.instruction: str = call(recipe, "scene.py", "scene", builder, RNG, seed=seed, returns=INSTRUCTION)
        self.layout = builder._layout()
        if not self.layout.props:
            raise RecipeError("scene() in scene.py placed no prop. Call world.scatter() or world.put().")
        self.scene = Scene(self.rig, self.layout.props)
        self.planners = planners_of(self.scene)
        self.start = draw_start(self.planners, self._rng(1))

    def physics(self) -> Physics:
        return Physics(self.scene, self.start)

    def hands(self, physics: Physics) -> Hands:
        return Hands(physics, self.planners, self._rng(2))

    def world(self, physics: Physics) -> World:
        looks = (lambda: physics.base_from_props), (lambda: physics.now.nodes)
        return World(self.rig, self.instruction, self.lead, self.layout.props, *looks)

    def run_expert(self, physics: Physics, world: World, journal: Journal | None = None) -> str:
        """Returns why a skill gave up, if one did."""
        return self.act("expert.py", "expert", physics, world, journal)

    def act(self, file: str, function: str, physics: Physics, world: World, journal: Journal | None = None) -> str:
        """The same for any function of the robot and the world."""
        robot = Arm(self.hands(physics), self.lead)
        try:
            call(self.recipe, file, function, robot, world, seed=self.seed, returns=lambda _: None, journal=journal)
        except SkillFailure as failure:
            return str(failure)
        robot._require_finished()
        return ""

    def replay(self, actions: Array) -> Physics:
        physics = self.physics()
        for action in actions:
            physics.step(action)
        return physics

    def judge(self, frames: list[Sample], journal: Journal | None = None) -> bool:
        truth = "(lambda trace: True if judge(trace) else False)"
        trace = Trace(self.scene, frames, self.instruction)
        return bool(call(self.recipe, "judge.py", truth, trace, seed=self.seed, returns=ANSWER, journal=journal))

    def ask_scene(self, function: str, kind: Any) -> Any:
        """Call one of scene.py's functions of the world, as it is at the start."""
        return call(self.recipe, "scene.py", function, self.world(self.physics()), seed=self.seed, returns=expect(kind))

    def conclude(self, physics: Physics, failure: str = "", journal: Journal | None = None) -> Attempt:
        if not physics.actions:
            physics.step(physics.target)
        rollout = physics.rollout(self.seed, self.instruction)
        judged = self.judge(physics.frames[: len(rollout.action)], journal)
        made = {
            prop.name: prop
            for prop, thing in zip(rollout.props, self.layout.props, strict=True)
            if thing.labels == ASSUMED
        }
        at_start = self.judge(physics.frames[:1] * len(rollout.action))
        return Attempt(rollout, judged, at_start, failure, audit(physics), made)

    def _rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, 0x51A, stream])


def roll_out(rig: Rig, recipe: Recipe, instruction: str, seed: int) -> Attempt:
    """Run the recipe on `rig.varied(seed)`. A try that fails is returned like any other; a broken recipe raises."""
    setting = Setting(rig, recipe, instruction, seed)
    physics = setting.physics()
    return setting.conclude(physics, setting.run_expert(physics, setting.world(physics)))


def replay(rig: Rig, recipe: Recipe, instruction: str, seed: int, action_values: Array) -> Attempt:
    """Run an episode's actions, in the dataset's units, in the scene of its seed and with no expert."""
    setting = Setting(rig, recipe, instruction, seed)
    return setting.conclude(setting.replay(setting.rig.action_map.to_joints(action_values)))
