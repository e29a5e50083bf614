"""The recorded arm, or pair of them: its poses in any frame, given the corrections that grounding fits."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from datafarm.geometry.poses import angles, upright
from datafarm.grounding.solver import Term, Values
from datafarm.records import Array
from datafarm.rig import Base
from datafarm.robots.robot import Robot, load_robot
from datafarm.robots.units import JointMap

ARM = "arm"
"""The block of each joint's zero, then each gripper's gain less one, and last a right arm's shift and turn."""
GAINS = "gains"
"""The block of each arm joint's gain less one."""
JOINTS = (ARM, GAINS)
LOOSE_ZERO_DEG = 20
BASE = slice(-4, None)
LOOSE_BASE, GIVEN_BASE = (0.05, 0.05, 0.005, 0.1), (0.002, 0.002, 0.001, 0.005)
"""How far the right arm may stand from where it was found, or said to be."""


@dataclass(frozen=True)
class Arm:
    robot: Robot
    units: str
    nominal: JointMap
    state: Array
    fps: float
    base_given: bool = False
    _recent: dict[bytes, Array] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def uncorrected(self) -> Values:
        count, arms = len(self.robot.joint_names), len(self.robot.arms)
        return {ARM: np.zeros(count + arms + len(LOOSE_BASE) * (arms - 1)), GAINS: np.zeros(count - arms)}

    @cached_property
    def prior(self) -> Term:
        robot, arms = self.robot.description, len(self.robot.arms)
        loose = np.isin(robot.arm_joints, robot.quarter_turn_joints)
        zeros = [
            *np.radians(np.where(loose, LOOSE_ZERO_DEG, robot.zero_error_deg)),
            0.02 * np.ptp(self.robot.limits[-1]),
        ]
        base = (GIVEN_BASE if self.base_given else LOOSE_BASE) * (arms - 1)
        deviation = np.array([*zeros * arms, *[0.05] * arms, *base, *[robot.gain_error] * arms * len(loose)])
        return Term(JOINTS, lambda values: np.append(values[ARM], values[GAINS]) / deviation, robust=False)

    def joint_map(self, values: Values) -> JointMap:
        count, grips = len(self.robot.joint_names), self.robot.grips
        gains = np.zeros(count)
        gains[~grips], gains[grips] = values[GAINS], values[ARM][count : count + len(self.robot.arms)]
        return self.nominal.shifted(values[ARM][:count]).but(scale=tuple(self.nominal.scale * (1 + gains)))

    def bases(self, values: Values) -> Array:
        """`base_from_arm`."""
        bases = self.robot.bases
        return (
            bases
            if len(bases) == 1
            else np.array([bases[0], bases[1] @ upright(values[ARM][BASE][:3], values[ARM][-1])])
        )

    def right_base(self, values: Values) -> Base | None:
        placed = self.bases(values)[-1]
        return Base(position=tuple(placed[:3, 3]), yaw=angles(placed)[0]) if len(self.robot.arms) == 2 else None

    def placed(self, values: Values) -> Robot:
        return load_robot(self.robot.reference, self.right_base(values))

    def alone(self, number: int, values: Values) -> "Arm":
        """One of two arms in its own frame, with these corrections built in."""
        whole, own = self.joint_map(values), self.robot.arms[number].joints
        state, count = self.state[:, np.array(whole.columns[own])], len(whole.columns[own])
        nominal = JointMap(columns=tuple(range(count)), scale=whole.scale[own], offset=whole.offset[own])
        return Arm(self.robot.single, self.units, nominal, state, self.fps)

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
            poses = self._recent[key] = self.robot.link_poses(self.joints(values, rows), self.bases(values))
        return poses

    def travel(self, rows: Array) -> Array:
        """How far the hand has come by each of these rows, in metres, with turning counted at a hand's length."""
        tools = self.robot.all_tool_poses(self.link_poses(self.uncorrected, rows))
        steps = np.diff(tools[..., :3, :] * [0.05, 0.05, 0.05, 1], axis=0)
        return np.concatenate([[0], np.cumsum(np.linalg.norm(steps, axis=(2, 3)).max(axis=1))])

    def spread(self, rows: Array, count: int) -> Array:
        """Indices of up to `count` of these rows, evenly spaced along the hand's path and so not wasted on pauses."""
        travel = self.travel(rows)
        steps: Array = np.searchsorted(travel, np.linspace(0, travel[-1], count))
        return np.asarray(np.unique(steps.clip(0, len(rows) - 1)))
