"""Turns paths of joints into one action a frame, at the recorded pace."""

from collections.abc import Callable

import numpy as np

from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.simulation.crew import MAX_JOINT_SPEED_RAD_S, Moves, Stroke, eased, resampled
from datafarm.simulation.physics import Physics
from datafarm.simulation.planner import Pinch, Planner

TOOL_SPEEDS_M_S = (0.03, 0.35)
JOINT_SPEED_PER_TOOL_SPEED = 7.0  # in reaches per second: a slow arm also turns its wrist slowly
RAMPS_S = np.array([0.25, 0.45])  # to speed up and to slow down
RAMPS_M = np.array([0.035, 0.07])  # a slow arm takes as long over them as it would to travel this far
CAREFUL_SHARE, CAREFUL_REACHES_S, BRAKING_REACHES = 0.53, 0.14, 0.08
"""A careful speed is this share of the usual, or this many reaches a second if that is faster."""
MOST_ACCELERATION_M_S2, EASINGS, CORNER_STEPS = 5.8, 4, 6
"""A corner that would jolt the hand more is taken slower."""
GRIPPING_S = (0.25, 1.5)
WAIT_S_PER_REACH = 24.0  # the fingers wait longer the further the hand is off, so a policy learns to aim first
RIGHTING_EASE, RIGHTED_BY_M = 3.0, 0.003
"""Righting takes this many times as long as at full speed, and ends with the fingers this much wider than the prop."""


def pace_m_s(rig: Rig) -> float:
    """The recording's tool speed, unless that is a crawl or a dash."""
    return float(np.clip(rig.motion.tool_speed_m_s, *TOOL_SPEEDS_M_S))


class Driver:
    def __init__(self, physics: Physics, planner: Planner, rng: np.random.Generator) -> None:
        self._physics, self._planner, self._rng = physics, planner, rng
        self._rig, self._per_radian = physics.scene.rig, physics.scene.robot.single.per_radian
        self.speed_m_s = pace_m_s(self._rig) * rng.uniform(0.95, 1.2)
        self._joint_speed = min(JOINT_SPEED_PER_TOOL_SPEED * self.speed_m_s / planner.reach_m, MAX_JOINT_SPEED_RAD_S)

    @property
    def target(self) -> Array:
        """The arm's latest action."""
        return self._physics.target[self._planner.joints]

    def travel(self, path: Array, pace: float = 1.0) -> Stroke:
        return Stroke(self._timed(path, self._takes_s(path, self._steps_m(path), pace)))

    def arrive(self, path: Array, careful: float, correction: Callable[[], Array] | None = None) -> Stroke:
        """Travel, slowly over the last `careful` reaches."""
        steps_m, reach_m = self._steps_m(path), self._planner.reach_m
        slow_m_s = max(CAREFUL_REACHES_S * reach_m, CAREFUL_SHARE * self.speed_m_s)
        care = eased(1 - (np.cumsum(steps_m[::-1])[::-1] / reach_m - careful) / BRAKING_REACHES)
        takes_s = np.maximum(self._takes_s(path, steps_m), care * steps_m / slow_m_s)
        for _ in range(EASINGS):
            actions = self._timed(path, takes_s)
            jolts = np.linalg.norm(np.diff(self._tools(actions), 2, axis=0), axis=1) * self._rig.fps**2
            if jolts.max(initial=0) < MOST_ACCELERATION_M_S2:
                break
            corner = np.linalg.norm(path - actions[jolts.argmax() + 1], axis=1).argmin()
            takes_s = takes_s * (1 + np.exp(-(((np.arange(len(takes_s)) - corner) / CORNER_STEPS) ** 2)))
        return Stroke(actions, correction)

    def _tools(self, path: Array) -> Array:
        return np.array([self._planner.kinematics.tool(joints[:-1])[:3, 3] for joints in path])

    def _steps_m(self, path: Array) -> Array:
        return np.asarray(np.linalg.norm(np.diff(self._tools(path), axis=0), axis=1))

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
        progress = np.cumsum(eased(times / up_s + 0.15) * eased(times[::-1] / down_s + 0.15))
        return resampled(path, elapsed, progress / progress[-1] * elapsed[-1])

    def work_fingers(self, end: Array) -> Moves:
        if np.abs((end - self.target) / self._per_radian).max() >= 1e-3:
            yield Stroke(self._stroke(self.target, end))

    def close_in(self, pinch: Pinch) -> Stroke:
        """Close the fingers. A hand that stands off the pinch comes right before they touch."""
        planner, ends = self._planner, np.array([self.target, pinch.opened])
        stroke = self._stroke(pinch.opened, pinch.closed)
        free = sum(planner.gripper.gap_m(joint) > pinch.hold.width_m + RIGHTED_BY_M for joint in stroke[:, -1])
        off_m = self._steps_m(ends)
        needed = RIGHTING_EASE * self._takes_s(ends, off_m)[0] * self._rig.fps
        wait = round(max(needed - free, off_m[0] / planner.reach_m * WAIT_S_PER_REACH * self._rig.fps))
        actions = np.vstack([np.tile(pinch.opened, (wait, 1)), stroke])
        share = eased(np.arange(1, len(actions) + 1) / max(wait + free, 1))
        return Stroke(actions + np.outer(1 - share, ends[0] - ends[1]))

    def _stroke(self, start: Array, end: Array) -> Array:
        fastest = MAX_JOINT_SPEED_RAD_S * self._per_radian[-1]
        speed = np.clip(abs(self._rig.motion.gripper_speed) * self._rng.uniform(0.9, 1.1), 1e-3, fastest)
        frames = int(np.ceil(np.clip(abs(end[-1] - start[-1]) / speed, *GRIPPING_S) * self._rig.fps))
        share = np.arange(1, frames + 1) / frames
        return np.asarray(start + np.outer((share + eased(share)) / 2, end - start))
