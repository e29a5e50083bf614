"""What an expert can ask of the arm. A skill plans, then gives one action a frame, at the recorded pace."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from datafarm.geometry.poses import inverse
from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.simulation.physics import Physics
from datafarm.simulation.planner import Hold, Pinch, Planner, curve, heading_of, wrapped

TOOL_SPEEDS_M_S = (0.03, 0.35)
MAX_JOINT_SPEED_RAD_S = 1.8  # below a Panda's limit of 2.175
JOINT_SPEED_PER_TOOL_SPEED = 7.0  # in reaches per second: a slow arm also turns its wrist slowly
RAMPS_S = np.array([0.25, 0.45])  # to speed up and to slow down
RAMPS_M = np.array([0.035, 0.07])  # a slow arm takes as long over them as it would to travel this far
GRIPPING_S = (0.25, 2.0)
HOVER_PER_REACH = 0.1
AIM_ERROR_PER_REACH = 0.015
UP = np.array([0.0, 0.0, 1.0])


class SkillFailure(Exception):
    """The arm cannot do what was asked from where things are. It ends the rollout, as a failure."""


def pace_m_s(rig: Rig) -> float:
    """The recording's tool speed, unless that is a crawl or a dash."""
    return float(np.clip(rig.motion.tool_speed_m_s, *TOOL_SPEEDS_M_S))


class Skills:
    def __init__(self, physics: Physics, planner: Planner, rng: np.random.Generator) -> None:
        self._physics, self._planner, self._rng = physics, planner, rng
        self._rig = physics.scene.rig
        self._speed_m_s = pace_m_s(self._rig) * rng.uniform(0.95, 1.2)
        self._joint_speed = min(JOINT_SPEED_PER_TOOL_SPEED * self._speed_m_s / planner.reach_m, MAX_JOINT_SPEED_RAD_S)
        self._hold: Hold | None = None
        self._released: int | None = None

    @property
    def tool(self) -> Array:
        """`base_from_tool`, as last commanded."""
        return self._planner.kinematics.tool(self._physics.target[:-1])

    def grasp(self, prop: int) -> None:
        if self._hold:
            raise SkillFailure(f"The hand already holds the {self._name(self._hold.prop)}")
        pinch = self._planner.grasp(prop, self._physics.base_from_props, self._rng)
        if pinch is None:
            raise SkillFailure(f"No grasp of the {self._name(prop)} is in reach and has room")
        self._give(self._timed(self._route(pinch.opened, target=prop)))
        self._work_fingers(pinch.closed)
        self._hold, self._released = pinch.hold, None

    def place(self, position: Array, yaw: float | None) -> None:
        """Carry what is held until its centre is at `position`, and let go."""
        if (hold := self._hold) is None:
            raise SkillFailure("The hand holds nothing to place")
        turn, pinch = self._choose_release(hold, position, yaw)

        def corrected() -> Array:
            # The prop settles between the fingers as it is lifted, so the aim is taken again on the way.
            nonlocal pinch
            planned, props = pinch.closed, self._physics.base_from_props
            found = self._planner.release(self._look_at(hold), position, turn, yaw is not None, props, planned[:-1])
            if found is None:
                raise SkillFailure(f"The {self._name(hold.prop)} shifted in the hand, and can no longer be set down")
            pinch = found
            return np.asarray(found.closed - planned)

        self._give(self._timed(self._route(pinch.closed, target=None)), corrected)
        self._work_fingers(pinch.opened)
        self._hold, self._released = None, hold.prop

    def move(self, position: Array, turn_rad: float = 0.0) -> None:
        """Take the tool there in a straight line. Whatever is in the way is pushed."""
        here, by = self._physics.target, position - self.tool[:3, 3]
        count = int(np.ceil(np.linalg.norm(by) / 0.03 + abs(turn_rad) / 0.3))
        arms = [here[:-1]]
        for left in range(count, 0, -1):
            by = position - self._planner.kinematics.tool(arms[-1])[:3, 3]
            arms.append(self._planner.moved(arms[-1], by / left, turn_rad / count))
        if np.linalg.norm(self._planner.kinematics.tool(arms[-1])[:3, 3] - position) > 0.005:
            raise SkillFailure("The point is out of reach")
        if count:
            self._give(self._timed(curve([np.append(arm, here[-1]) for arm in arms], 40)))

    def retreat(self) -> None:
        """Back away upwards."""
        here, props = self._physics.target, self._physics.base_from_props
        for share in (1, 0.8, 0.6, 0.4):
            path = curve([here, *self._rise(here, share * self._hover_m(), aim_error=share == 1)], 21)
            if self._planner.spare_m(path[-1], props, self._released, self._hold) >= 0:
                return self._give(self._timed(path))
        raise SkillFailure("There is no room to back away")

    def set_gap(self, gap_m: float) -> None:
        self._work_fingers(np.append(self._physics.target[:-1], self._planner.gripper.joint(gap_m)))
        if (hold := self._hold) and gap_m >= hold.width_m:
            self._hold, self._released = None, hold.prop

    def _choose_release(self, hold: Hold, position: Array, yaw: float | None) -> tuple[float, Pinch]:
        level_from_tool = inverse(hold.tool_from_prop @ hold.prop_from_level)
        if yaw is None:
            usual = wrapped(self._planner.usual_heading(position) - heading_of(level_from_tool))
            turns = [usual * self._rng.uniform(0.5, 1), *(usual + np.radians([0, 30, -30, 60, -60, 90, -90]))]
        else:
            turns = [yaw - np.arctan2(*hold.prop_from_level[0, 1::-1])]
        props, found = self._physics.base_from_props, []
        for turn in turns:
            if pinch := self._planner.release(hold, position, turn, yaw is not None, props, self._planner.posture):
                drop = (self._planner.kinematics.tool(pinch.closed[:-1]) @ hold.tool_from_prop)[2, 3] - position[2]
                found.append((drop, turn, pinch))
                if drop < 0.003:
                    break
        if not found:
            raise SkillFailure(f"No way to set the {self._name(hold.prop)} down there is in reach and has room")
        return min(found, key=lambda option: round(option[0] / 0.002))[1:]

    def _look_at(self, hold: Hold) -> Hold:
        now, robot = self._physics.now, self._physics.scene.robot
        if not now.gripped[hold.prop]:
            raise SkillFailure(f"The {self._name(hold.prop)} is not in the hand")
        tool_from_base = inverse(robot.tool_poses(now.poses))
        return replace(hold, tool_from_prop=tool_from_base @ self._physics.base_from_props[hold.prop])

    def _route(self, end: Array, target: int | None) -> Array:
        """A path that comes down on `end` from above. Its aim starts a little off, and its middle bows to one side."""
        planner, here, props = self._planner, self._physics.target, self._physics.base_from_props
        start_at, end_at = (planner.kinematics.tool(joints[:-1])[:3, 3] for joints in (here, end))
        hover = self._hover_m()
        for attempt, height in enumerate(hover * np.array([1, 1, 1.4, 1.9, 2.5, 3.2])):
            daring = attempt < 1 or attempt % 2 == 0
            top = max(end_at[2], start_at[2] if self._hold else -np.inf) + height
            leave = self._rise(here, top - start_at[2], False) if top - start_at[2] > 0.01 else []
            arrive = self._rise(end, top - end_at[2], daring)[::-1]
            middle = ([here, *leave][-1] + arrive[0]) / 2
            bow = self._rng.uniform(-1, 1, 3) * (0.15, 0.15, 0.05) * np.linalg.norm(end_at - start_at) * daring
            middle[:-1] = planner.moved(middle[:-1], bow)
            middle[-1] = end[-1]
            waypoints = [here, *leave, middle, *arrive, end]
            if planner.is_clear(curve(waypoints, 28), props, self._released if target is None else target, self._hold):
                return curve(waypoints, 120)
        raise SkillFailure("No path there has room")

    def _rise(self, joints: Array, height_m: float, aim_error: bool) -> list[Array]:
        """Two waypoints above these joints. The first lies along the fingers, so that they slide clear."""
        planner = self._planner
        back = -planner.kinematics.tool(joints[:-1])[:3, 2]
        low = planner.moved(joints[:-1], (UP + (back if back[2] > 0.7 else UP)) / 2 * height_m * 0.6)
        error = np.append(self._rng.uniform(-1, 1, 2), 0) * AIM_ERROR_PER_REACH * planner.reach_m * aim_error
        high = planner.moved(low, UP * height_m * 0.5 + error)
        return [np.append(arm, joints[-1]) for arm in (low, high)]

    def _hover_m(self) -> float:
        return HOVER_PER_REACH * self._planner.reach_m * self._rng.uniform(0.85, 1.25)

    def _timed(self, path: Array) -> Array:
        """One action a frame along the path, easing out of rest and into it."""
        tools = np.array([self._planner.kinematics.tool(joints[:-1])[:3, 3] for joints in path])
        steps = np.abs(np.diff(path, axis=0))
        takes_s = [
            np.linalg.norm(np.diff(tools, axis=0), axis=1) / self._speed_m_s,
            steps[:, :-1].max(axis=1) / self._joint_speed,
            steps[:, -1] / MAX_JOINT_SPEED_RAD_S,
        ]
        elapsed = np.append(0, np.cumsum(np.linalg.norm(takes_s, 4, axis=0)))
        up_s, down_s = np.maximum(RAMPS_S, RAMPS_M / self._speed_m_s)
        frames = int(np.ceil((elapsed[-1] + 0.35 * (up_s + down_s)) * self._rig.fps))
        times = (np.arange(frames) + 0.5) / self._rig.fps
        progress = np.cumsum(_eased(times / up_s + 0.15) * _eased(times[::-1] / down_s + 0.15))
        return _resampled(path, elapsed, progress / progress[-1] * elapsed[-1])

    def _work_fingers(self, end: Array) -> None:
        here = self._physics.target
        speed = np.clip(abs(self._rig.motion.gripper_speed) * self._rng.uniform(0.9, 1.1), 1e-3, MAX_JOINT_SPEED_RAD_S)
        frames = int(np.ceil(np.clip(abs(end[-1] - here[-1]) / speed, *GRIPPING_S) * self._rig.fps))
        share = np.arange(1, frames + 1) / frames
        self._give(here + np.outer((share + _eased(share)) / 2, end - here))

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

    def _name(self, prop: int) -> str:
        return self._physics.scene.props[prop].name


def _resampled(path: Array, known: Array, wanted: Array) -> Array:
    return np.column_stack([np.interp(wanted, known, joint) for joint in path.T])


def _eased(share: Array) -> Array:
    return np.asarray((1 - np.cos(np.pi * np.clip(share, 0, 1))) / 2)
