"""Turns paths of joints into one action a frame, at the recorded pace."""

from collections.abc import Callable

import numpy as np

from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.simulation.physics import Physics
from datafarm.simulation.planner import Pinch, Planner

TOOL_SPEEDS_M_S = (0.03, 0.35)
MAX_JOINT_SPEED_RAD_S = 1.8  # below a Panda's limit of 2.175
JOINT_SPEED_PER_TOOL_SPEED = 7.0  # in reaches per second: a slow arm also turns its wrist slowly
RAMPS_S = np.array([0.25, 0.45])  # to speed up and to slow down
RAMPS_M = np.array([0.035, 0.07])  # a slow arm takes as long over them as it would to travel this far
CAREFUL_SHARE, CAREFUL_REACHES_S, BRAKING_REACHES = 0.53, 0.14, 0.08
"""A careful speed is this share of the usual, or this many reaches a second if that is faster."""
GRIPPING_S = (0.25, 1.5)
WAIT_S_PER_REACH = 24.0  # the fingers wait longer the further the hand is off, so a policy learns to aim first
RIGHTING_EASE, RIGHTED_BY_M = 3.0, 0.003
"""Righting takes this many times as long as at full speed, and ends with the fingers this much wider than the prop."""


class SkillFailure(Exception):
    """The arm cannot do what was asked from where things are. It ends the rollout, as a failure."""


def pace_m_s(rig: Rig) -> float:
    """The recording's tool speed, unless that is a crawl or a dash."""
    return float(np.clip(rig.motion.tool_speed_m_s, *TOOL_SPEEDS_M_S))


class Driver:
    def __init__(self, physics: Physics, planner: Planner, rng: np.random.Generator) -> None:
        self._physics, self._planner, self._rng = physics, planner, rng
        self._rig, self._per_radian = physics.scene.rig, physics.scene.robot.per_radian
        self.speed_m_s = pace_m_s(self._rig) * rng.uniform(0.95, 1.2)
        self._joint_speed = min(JOINT_SPEED_PER_TOOL_SPEED * self.speed_m_s / planner.reach_m, MAX_JOINT_SPEED_RAD_S)

    def travel(self, path: Array, pace: float = 1.0) -> None:
        self._give(self._timed(path, self._takes_s(path, self._steps_m(path), pace)))

    def arrive(self, path: Array, careful: float, correction: Callable[[], Array] | None = None) -> None:
        """Travel, slowly over the last `careful` reaches."""
        steps_m, reach_m = self._steps_m(path), self._planner.reach_m
        slow_m_s = max(CAREFUL_REACHES_S * reach_m, CAREFUL_SHARE * self.speed_m_s)
        care = _eased(1 - (np.cumsum(steps_m[::-1])[::-1] / reach_m - careful) / BRAKING_REACHES)
        takes_s = np.maximum(self._takes_s(path, steps_m), care * steps_m / slow_m_s)
        self._give(self._timed(path, takes_s), correction)

    def _steps_m(self, path: Array) -> Array:
        tools = np.array([self._planner.kinematics.tool(joints[:-1])[:3, 3] for joints in path])
        return np.asarray(np.linalg.norm(np.diff(tools, axis=0), axis=1))

    def _takes_s(self, path: Array, steps_m: Array, pace: float = 1.0) -> Array:
        """For each step of the path, at full speed."""
        steps = np.abs(np.diff(path, axis=0)) / self._per_radian
        takes_s = [
            steps_m / (pace * self.speed_m_s),
            steps[:, :-1].max(axis=1) / self._joint_speed,
            steps[:, -1] / MAX_JOINT_SPEED_RAD_S,
        ]
        return np.asarray(np.linalg.norm(takes_s, 4, axis=0))

    def _timed(self, path: Array, takes_s: Array) -> Array:
        """One action a frame along the path, easing out of rest and into it."""
        elapsed = np.append(0, np.cumsum(takes_s))
        up_s, down_s = np.maximum(RAMPS_S, RAMPS_M / self.speed_m_s)
        frames = int(np.ceil((elapsed[-1] + 0.35 * (up_s + down_s)) * self._rig.fps))
        times = (np.arange(frames) + 0.5) / self._rig.fps
        progress = np.cumsum(_eased(times / up_s + 0.15) * _eased(times[::-1] / down_s + 0.15))
        return _resampled(path, elapsed, progress / progress[-1] * elapsed[-1])

    def work_fingers(self, end: Array) -> None:
        if np.abs((end - self._physics.target) / self._per_radian).max() >= 1e-3:
            self._give(self._stroke(self._physics.target, end))

    def close_in(self, pinch: Pinch) -> None:
        """Close the fingers. A hand that stands off the pinch comes right before they touch."""
        planner, ends = self._planner, np.array([self._physics.target, pinch.opened])
        stroke = self._stroke(pinch.opened, pinch.closed)
        free = sum(planner.gripper.gap_m(joint) > pinch.hold.width_m + RIGHTED_BY_M for joint in stroke[:, -1])
        off_m = self._steps_m(ends)
        needed = RIGHTING_EASE * self._takes_s(ends, off_m)[0] * self._rig.fps
        wait = round(max(needed - free, off_m[0] / planner.reach_m * WAIT_S_PER_REACH * self._rig.fps))
        actions = np.vstack([np.tile(pinch.opened, (wait, 1)), stroke])
        share = _eased(np.arange(1, len(actions) + 1) / max(wait + free, 1))
        self._give(actions + np.outer(1 - share, ends[0] - ends[1]))

    def _stroke(self, start: Array, end: Array) -> Array:
        fastest = MAX_JOINT_SPEED_RAD_S * self._per_radian[-1]
        speed = np.clip(abs(self._rig.motion.gripper_speed) * self._rng.uniform(0.9, 1.1), 1e-3, fastest)
        frames = int(np.ceil(np.clip(abs(end[-1] - start[-1]) / speed, *GRIPPING_S) * self._rig.fps))
        share = np.arange(1, frames + 1) / frames
        return np.asarray(start + np.outer((share + _eased(share)) / 2, end - start))

    def _give(self, actions: Array, correction: Callable[[], Array] | None = None) -> None:
        """`correction` is asked once, halfway, for a change to the last action, which is blended into the rest."""
        half = min(max(len(actions) // 2, int(self._physics.lag_frames) + 2), len(actions) - 1)
        for action in actions[:half]:
            self._physics.step(action)
        rest = actions[half:]
        if correction:
            rest = rest + np.outer(_eased(np.arange(1, len(rest) + 1) / len(rest) * 1.3), correction())
            # The correction adds speed, so frames that it makes too fast are stretched.
            path = np.vstack([self._physics.target, rest])
            takes = np.maximum(np.abs(np.diff(path, axis=0)).max(axis=1) * self._rig.fps / MAX_JOINT_SPEED_RAD_S, 1)
            elapsed = np.append(0, np.cumsum(takes))
            rest = _resampled(path, elapsed, np.linspace(0, elapsed[-1], round(elapsed[-1]) + 1)[1:])
        for action in np.clip(rest, *self._physics.scene.limits.T):
            self._physics.step(action)


def _resampled(path: Array, known: Array, wanted: Array) -> Array:
    return np.column_stack([np.interp(wanted, known, joint) for joint in path.T])


def _eased(share: Array) -> Array:
    return np.asarray((1 - np.cos(np.pi * np.clip(share, 0, 1))) / 2)
