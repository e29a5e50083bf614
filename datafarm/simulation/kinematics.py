"""Inverse kinematics, by mink."""

import copy
from functools import cache

import mink
import mujoco
import numpy as np

from datafarm.geometry.poses import inverse, pose
from datafarm.records import Array, Vector3
from datafarm.robots.robot import Robot
from datafarm.simulation.scene import bare_spec

SITE = "guided"
LIMIT_MARGIN_RAD = 0.03
MAX_STEP_RAD = 0.4
MAX_STEPS = 30
# Costs per metre and per radian. An arm of five joints meets the position and gives up on the weakest turn.
POSITION_COST = 300.0
FIRM, LOOSE = 3.0, 0.3
POSTURE_COST = 0.1


class Kinematics:
    """Solves for the arm's joints, as near to `posture` as the target allows."""

    def __init__(self, robot: Robot, limits: Array, posture: Array, base_from_arm: Array) -> None:
        """`robot` is one arm."""
        self._robot, self._base_from_arm = robot, base_from_arm
        self._model = copy.copy(_model(robot))
        self._model.jnt_limited[:] = False  # a sliding finger's whole range is less than the margin
        for name, ends in zip(robot.description.arm_joints, limits, strict=True):
            self._model.joint(name).range, self._model.joint(name).limited = ends, True
        self._addresses = [self._model.joint(name).qposadr[0] for name in robot.description.arm_joints]
        self._link = robot.links.index(robot.description.tool.link)
        self._configuration = mink.Configuration(self._model)
        self._frame = mink.FrameTask(SITE, "site", POSITION_COST, FIRM, lm_damping=1e-3)
        self._posture = mink.PostureTask(self._model, POSTURE_COST)
        self._posture.set_target(self._qpos(posture))
        self._limits = [mink.ConfigurationLimit(self._model, min_distance_from_limits=LIMIT_MARGIN_RAD)]

    def tool(self, arm: Array) -> Array:
        """`base_from_tool`."""
        data = self._configuration.data
        data.qpos[self._addresses] = arm
        mujoco.mj_kinematics(self._model, data)
        link = pose(data.xmat[self._link].reshape(3, 3), data.xpos[self._link])
        return np.asarray(self._base_from_arm @ link @ self._robot.link_from_tool)

    def solve(self, base_from_frame: Array, tool_from_frame: Array, turn_costs: Vector3, guess: Array) -> Array:
        """The best that the arm can do to bring a frame that rides on the tool to a pose. It may fall short.

        `turn_costs` are about the frame's own axes.
        """
        link_from_frame = self._robot.link_from_tool @ tool_from_frame
        site = self._model.site(SITE)
        site.pos = link_from_frame[:3, 3]
        mujoco.mju_mat2Quat(site.quat, link_from_frame[:3, :3].flatten())
        self._frame.set_orientation_cost(turn_costs)
        self._frame.set_target(mink.SE3.from_matrix(inverse(self._base_from_arm) @ base_from_frame))
        self._configuration.update(self._qpos(guess))
        for _ in range(MAX_STEPS):
            step = mink.solve_ik(self._configuration, [self._frame, self._posture], 1, "daqp", limits=self._limits)
            size = np.abs(step[self._addresses]).max()
            self._configuration.integrate_inplace(step, MAX_STEP_RAD / max(size, MAX_STEP_RAD))
            if size < 2e-3:
                break
        return np.asarray(self._configuration.q[self._addresses])

    def _qpos(self, arm: Array) -> Array:
        low, high = self._model.jnt_range.T
        qpos = (low + high) / 2
        qpos[self._addresses] = arm
        return np.asarray(np.clip(qpos, low + LIMIT_MARGIN_RAD, high - LIMIT_MARGIN_RAD))


@cache
def _model(robot: Robot) -> mujoco.MjModel:
    spec = bare_spec(robot).copy()
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    spec.body(robot.description.tool.link).add_site(name=SITE)
    model = spec.compile()
    model.site(SITE).sameframe = 0  # or MuJoCo would ignore the site's later moves
    return model
