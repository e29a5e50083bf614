"""The skills of all the robot's arms in one run."""

from collections.abc import Mapping, Sequence

import numpy as np

from datafarm.records import Array
from datafarm.simulation.clearance import ROOM_TO_OTHER_ARM_M
from datafarm.simulation.crew import Moves, perform
from datafarm.simulation.physics import Physics
from datafarm.simulation.planner import Planner
from datafarm.simulation.skills import Skills

PASSING_M = 0.8 * ROOM_TO_OTHER_ARM_M
"""Less than a route is planned with, so that an arm that stands still never bars a route that was planned round it."""


class Hands:
    def __init__(self, physics: Physics, planners: Sequence[Planner], rng: np.random.Generator) -> None:
        self._physics = physics
        self.skills = [Skills(physics, planner, rng) for planner in planners]
        self.look()

    def look(self) -> None:
        """Tell each arm where the other is."""
        for skills in self.skills:
            skills.planner.clearance.all_joints = self._physics.target

    def do(self, scripts: Mapping[int, Moves]) -> None:
        """By arm, and all at once."""
        perform(self._physics, scripts, self._meet, self.look)

    def alone(self, skills: Skills, *scripts: Moves) -> None:
        """One arm's, one after the other."""
        for moves in scripts:
            self.do({skills.planner.arm: moves})

    def nearest(self, prop: int) -> Skills:
        at = self._physics.base_from_props[prop, :2, 3]
        return min(self.skills, key=lambda skills: float(np.linalg.norm(skills.planner.axis_xy - at)))

    def _meet(self, joints: Array) -> bool:
        scene, props = self._physics.scene, self._physics.base_from_props
        held = np.zeros((len(self.skills), len(props)), bool)
        for skills in self.skills:
            if hold := skills.hold:
                props = skills.planner.carried(props, hold, joints[skills.planner.joints][:-1])
                held[skills.planner.arm] = scene.kin[hold.prop]
        holders = np.where(held.sum(axis=0) == 1, held.argmax(axis=0), -1)  # what both hold is in neither's way
        return self.skills[0].planner.clearance.between_arms_m(joints, props, holders) < PASSING_M
