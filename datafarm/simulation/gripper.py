"""Where a gripper's fingertips are at each opening, whether one jaw moves or both."""

from functools import cache, cached_property

import numpy as np

from datafarm.geometry.poses import inverse, pose, transform
from datafarm.records import Array
from datafarm.robots.robot import Robot
from datafarm.robots.surface import gripper_mesh
from datafarm.simulation.scene import Scene

FIRM_SQUEEZE_M = 0.005  # more than the error in a grounded size, so that the real fingers press too
MAX_TIP_STAGGER = 0.25  # of the gap; beyond it, a swinging jaw pushes things out and does not pinch them


class Gripper:
    def __init__(self, robot: Robot, limits: tuple[float, float]) -> None:
        ends = robot.description.gripper
        self.closing = np.sign(ends.closed - ends.open)
        """The sign of the joint's motion as it closes."""
        self._limits = limits
        joints = np.zeros((64, len(robot.joint_names)))
        closed, opened = np.clip([ends.closed, ends.open], *limits)
        joints[:, -1] = np.linspace(closed, opened, len(joints))
        links = robot.link_poses(joints)
        tips = transform(inverse(robot.tool_poses(links))[:, None], robot.fingertips(links))
        gaps = np.abs(tips[:, 0, 1] - tips[:, 1, 1])
        usable = np.abs(tips[:, 0, 2] - tips[:, 1, 2]) < MAX_TIP_STAGGER * np.maximum(gaps, gaps.max() / 2)
        self._joints, self._gaps, self._middles = joints[usable, -1], gaps[usable], tips[usable].mean(axis=1)
        self._robot, self._tool_from_links = robot, (inverse(robot.tool_poses(links))[:, None] @ links)[usable]
        self.widest_m = float(self._gaps[-1])
        self.gap_per_joint_m = float(np.ptp(self._gaps) / np.ptp(self._joints))

    def joint(self, gap_m: float) -> float:
        return float(np.interp(gap_m, self._gaps, self._joints))

    def gap_m(self, joint: float) -> float:
        return float(np.interp(-self.closing * joint, -self.closing * self._joints, self._gaps))

    def squeeze(self, recorded: float) -> float:
        """How far past contact to command the joint: as in the recording, and at least far enough for a firm grip."""
        return max(abs(recorded), FIRM_SQUEEZE_M / self.gap_per_joint_m)

    def holding(self, width_m: float, recorded_squeeze: float) -> float:
        """The target that holds something this wide."""
        return float(np.clip(self.joint(width_m) + self.closing * self.squeeze(recorded_squeeze), *self._limits))

    def tool_from_pinch(self, gap_m: float) -> Array:
        """Halfway between the fingertips, with the tool's axes."""
        return pose(np.eye(3), [np.interp(gap_m, self._gaps, self._middles[:, axis]) for axis in range(3)])

    def tool_from_tip(self, joint: float) -> Array:
        """Halfway between the fingers, at their very end."""
        frame = self.tool_from_pinch(self.gap_m(joint))
        frame[2, 3] = np.interp(self.gap_m(joint), self._gaps, self._ends)
        return frame

    @cached_property
    def _ends(self) -> list[float]:
        mesh = gripper_mesh(self._robot)
        return [transform(links[mesh.body], mesh.vertices)[:, 2].max() for links in self._tool_from_links]

    def sidestep_m(self, width_m: float, gap_m: float, room_m: float) -> float:
        """How far along its y the tool must stand aside for both fingers, open to `gap_m`, to be `room_m` off a thing.

        It is zero where both fingers move, and makes the room for a fixed jaw.
        """
        drift = self.tool_from_pinch(gap_m)[1, 3] - self.tool_from_pinch(width_m)[1, 3]
        slack = (gap_m - width_m) / 2
        return float(-np.sign(drift) * max(min(room_m, slack) - (slack - abs(drift)), 0))


_cached = cache(Gripper)


def gripper_of(scene: Scene, arm: int = 0) -> Gripper:
    return _cached(scene.robot.single, tuple(scene.limits[scene.robot.grips][arm]))
