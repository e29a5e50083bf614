"""The recorded arm: its poses in any frame, given the corrections that grounding fits."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from datafarm.grounding.solver import Term, Values
from datafarm.records import Array
from datafarm.robots.robot import Robot
from datafarm.robots.units import JointMap

ARM = "arm"
"""The block of each joint's zero, then the gripper's gain less one."""
GAINS = "gains"
"""The block of each arm joint's gain less one."""
JOINTS = (ARM, GAINS)
LOOSE_ZERO_DEG = 20


@dataclass(frozen=True)
class Arm:
    robot: Robot
    units: str
    nominal: JointMap
    state: Array
    fps: float
    _recent: dict[bytes, Array] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def uncorrected(self) -> Values:
        count = len(self.robot.joint_names)
        return {ARM: np.zeros(count + 1), GAINS: np.zeros(count - 1)}

    @cached_property
    def prior(self) -> Term:
        robot = self.robot.description
        loose = np.isin(robot.arm_joints, robot.quarter_turn_joints)
        zeros = np.radians(np.where(loose, LOOSE_ZERO_DEG, robot.zero_error_deg))
        deviation = np.array([*zeros, 0.02 * np.ptp(self.robot.limits[-1]), 0.05])
        deviation = np.append(deviation, [robot.gain_error] * len(zeros))
        return Term(JOINTS, lambda values: np.append(values[ARM], values[GAINS]) / deviation, robust=False)

    def joint_map(self, values: Values) -> JointMap:
        *zeros, gain = values[ARM]
        scale = self.nominal.scale * (1 + np.append(values[GAINS], gain))
        return self.nominal.shifted(np.array(zeros)).but(scale=tuple(scale))

    def joints(self, values: Values, rows: Array) -> Array:
        """Rows need not be whole."""
        state = np.stack([np.interp(rows, np.arange(len(column)), column) for column in self.state.T], axis=-1)
        return self.joint_map(values).to_joints(state)

    def link_poses(self, values: Values, rows: Array) -> Array:
        # The solver asks again and again while it nudges other blocks.
        key = values[ARM].tobytes() + values[GAINS].tobytes() + rows.tobytes()
        poses = self._recent.get(key)
        if poses is None:
            if len(self._recent) > 128:
                self._recent.clear()
            poses = self._recent[key] = self.robot.link_poses(self.joints(values, rows))
        return poses

    def travel(self, rows: Array) -> Array:
        """How far the hand has come by each of these rows, in metres, with turning counted at a hand's length."""
        tool = self.robot.tool_poses(self.link_poses(self.uncorrected, rows))
        steps = np.diff(tool[:, :3] * [0.05, 0.05, 0.05, 1], axis=0)
        return np.concatenate([[0], np.cumsum(np.linalg.norm(steps, axis=(1, 2)))])

    def spread(self, rows: Array, count: int) -> Array:
        """Indices of up to `count` of these rows, evenly spaced along the hand's path and so not wasted on pauses."""
        travel = self.travel(rows)
        steps: Array = np.searchsorted(travel, np.linspace(0, travel[-1], count))
        return np.asarray(np.unique(steps.clip(0, len(rows) - 1)))
