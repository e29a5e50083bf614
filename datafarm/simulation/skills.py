"""What an expert can ask of the arm. A skill plans, then gives its actions."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.spatial import Delaunay

from datafarm.geometry.poses import inverse
from datafarm.records import Array
from datafarm.simulation.aims import Aim, heading_of, wrapped
from datafarm.simulation.driver import Driver, SkillFailure
from datafarm.simulation.physics import Physics
from datafarm.simulation.planner import Hold, Pinch, Planner, curve
from datafarm.simulation.pushing import behind, push_along
from datafarm.simulation.scene import Part

HOVER_PER_REACH = 0.1
AIM_ERROR_PER_REACH, LAST_ERROR_PER_REACH, LAST_TURN_RAD = 0.01, 0.02, 0.6
SIGHTING_HOVERS, SIGHTING_ERROR_PER_REACH = 0.9, 0.075
DRIFT_PER_REACH, MOST_DRIFT_M = 0.12, 0.06
GRASPING_PER_REACH, PLACING_PER_REACH = 0.28, 0.08
"""The last of the way is slow, since a policy needs a few looks from close by to correct its aim."""
SAFE_GAP_M = 0.007
"""An error that is made on purpose leaves this much between hand and prop, for the errors of grounding."""
ROUTES = ((1, 1), (1.2, 1), (1.2, 0.5), (1, 0), (1.4, 0.5), (1.9, 0), (2.5, 0.5), (3.2, 0))
"""To try in turn: the height in hovers, and the share of the aim's error and of the bow."""
STEP_M, STEP_RAD = 0.01, 0.15
BACK_OFF_M, PUSHED_M, STROKES = 0.008, 0.008, 3
UP = np.array([0.0, 0.0, 1.0])


class Skills:
    def __init__(self, physics: Physics, planner: Planner, rng: np.random.Generator) -> None:
        self._physics, self._planner, self._rng = physics, planner, rng
        self._driver = Driver(physics, planner, rng)
        self._hold: Hold | None = None
        self._released: int | None = None
        """The prop that the hand was last at, and may still be close to."""

    @property
    def aim(self) -> Aim:
        """As last commanded."""
        return self._planner.aim_of(self._physics.target)

    def grasp(self, prop: int, lean: float | None = None, line: float | None = None) -> None:
        if self._hold:
            raise SkillFailure(f"The hand already holds the {self._name(self._hold.prop)}")
        pinch = self._planner.grasp(prop, self._physics.base_from_props, self._rng, lean, line)
        if pinch is None:
            raise SkillFailure(f"No grasp of the {self._name(prop)} is in reach and has room")
        arrival = self._astray(pinch.opened, prop) if lean is None and line is None else pinch.opened
        self._driver.arrive(self._route(arrival, target=prop, sighting=True), GRASPING_PER_REACH)
        self._driver.close_in(pinch)
        self._hold, self._released = pinch.hold, None

    def place(self, position: Array, yaw: float | None, tip: float = 0.0) -> None:
        """Carry what is held until its centre is at `position`, and let go."""
        if self._hold is None:
            raise SkillFailure("The hand holds nothing to place")
        hold = self._hold.tipped(tip)
        if (chosen := self._choose_release(hold, position, yaw, self._rng)) is None:
            raise SkillFailure(f"No way to set the {self._name(hold.prop)} down there is in reach and has room")
        turn, pinch = chosen

        def corrected() -> Array:
            # The prop settles between the fingers as it is lifted, so the aim is taken again on the way.
            nonlocal pinch
            planned, props = pinch.closed, self._physics.base_from_props
            found = self._planner.release(self._look_at(hold), position, turn, yaw is not None, props, planned[:-1])
            if found is None:
                raise SkillFailure(f"The {self._name(hold.prop)} shifted in the hand, which put its place out of reach")
            pinch = found
            return np.asarray(found.closed - planned)

        self._driver.arrive(self._route(pinch.closed, target=None), PLACING_PER_REACH, corrected)
        self._driver.work_fingers(pinch.opened)
        self._hold, self._released = None, hold.prop

    def can_grasp(self, prop: int, lean: float | None, line: float | None) -> bool:
        return bool(self._planner.grasp(prop, self._physics.base_from_props, deepcopy(self._rng), lean, line))

    def can_place(self, position: Array, yaw: float | None, tip: float) -> bool:
        return bool(self._hold and self._choose_release(self._hold.tipped(tip), position, yaw, deepcopy(self._rng)))

    def reach(self, aim: Aim, free_turn: bool, gap_m: float | None) -> None:
        """By a path that touches nothing."""
        fingers = self._physics.target[-1] if gap_m is None or self._hold else self._planner.gripper.joint(gap_m)
        if (joints := self._planner.aimed(aim, fingers, self._planner.posture, free_turn)) is None:
            raise SkillFailure(_out_of_reach(aim))
        if (spare_m := self._planner.spare_m(joints, self._physics.base_from_props, None, self._hold)) < 0:
            raise SkillFailure(f"The hand would be {-1000 * spare_m:.0f} mm too near something at {_text(aim)}")
        self._driver.travel(self._route(joints, target=None))
        self._released = None

    def follow(self, aims: Sequence[Aim], free_turn: bool, pace: float = 1.0) -> None:
        """In straight lines with rounded corners. Whatever is in the way is pushed."""
        path, first = [self._physics.target], len(self._physics.samples)
        for start, end in pairwise([self.aim, *aims]):
            turn = max(abs(end.heading - start.heading), float(np.linalg.norm(end.lean - start.lean)))
            count = int(np.ceil(np.linalg.norm(end.position - start.position) / STEP_M + turn / STEP_RAD - 0.01))
            for share in np.arange(1, count + 1) / max(count, 1):
                aim = Aim(*(a + share * (b - a) for a, b in zip(start, end, strict=True)))  # type: ignore[operator]
                # The arm may give way on the lean until the end, since it may start with one that it cannot keep.
                if (joints := self._planner.aimed(aim, path[0][-1], path[-1][:-1], free_turn, share < 1)) is None:
                    raise SkillFailure(_out_of_reach(aim))
                path.append(joints)
        if len(path) > 1:
            self._driver.travel(curve(path, 4 * len(path) + 20), pace=pace)
        for sample in self._physics.samples[first:]:
            if (touched := sample.touching[: Part.ARM, Part.PROP :].any(axis=0)).any():
                self._released = int(touched.argmax())

    def push(self, prop: int, goal: Array) -> None:
        if self._hold:
            raise SkillFailure(f"The hand holds the {self._name(self._hold.prop)}, and cannot push")
        for _ in range(STROKES):
            if (joints := behind(self._planner, self._physics.base_from_props, prop, goal)) is None:
                raise SkillFailure(f"The spot behind the {self._name(prop)} is out of reach or has no room")
            self._driver.travel(self._route(joints, target=prop))
            way = push_along(self._physics, self._planner, prop, goal, 0.6 * self._driver.speed_m_s)
            self.follow([self.aim._replace(position=self.aim.position - np.append(way * BACK_OFF_M, 0))], True)
            self._released = prop
            if np.linalg.norm(self._physics.base_from_props[prop, :2, 3] - goal) < PUSHED_M:
                return

    def lift(self, height_m: float) -> None:
        """Raise what is held. The arm may lean as it rises, where it cannot keep its fingers down."""
        if self._hold is None:
            raise SkillFailure("The hand holds nothing to lift")
        here = self._physics.target
        path = curve([here, *self._rise(here, height_m / 1.1, aim_error=0)], 21)
        if self._planner.spare_m(path[-1], self._physics.base_from_props, None, self._hold) < 0:
            raise SkillFailure("There is no room above it")
        self._driver.travel(path)

    def retreat(self) -> None:
        """Back away upwards."""
        here, props = self._physics.target, self._physics.base_from_props
        for share in (1, 0.8, 0.6, 0.4):
            path = curve([here, *self._rise(here, share * self._hover_m(), aim_error=0)], 21)
            if self._planner.spare_m(path[-1], props, self._released, self._hold) >= 0:
                return self._driver.travel(path)
        raise SkillFailure("There is no room to back away")

    def set_gap(self, gap_m: float) -> None:
        self._driver.work_fingers(np.append(self._physics.target[:-1], self._planner.gripper.joint(gap_m)))
        if (hold := self._hold) and gap_m >= hold.width_m:
            self._hold, self._released = None, hold.prop

    def _choose_release(
        self, hold: Hold, position: Array, yaw: float | None, rng: np.random.Generator
    ) -> tuple[float, Pinch] | None:
        level_from_tool = inverse(hold.tool_from_prop @ hold.prop_from_level)
        if yaw is None:
            usual = wrapped(self._planner.usual_heading(position) - heading_of(level_from_tool))
            turns = [usual * rng.uniform(0.5, 1), *(usual + np.radians([0, 30, -30, 60, -60, 90, -90]))]
        else:
            turns = [yaw - np.arctan2(*hold.prop_from_level[0, 1::-1])]
        props, found = self._physics.base_from_props, []
        for turn in turns:
            if pinch := self._planner.release(hold, position, turn, yaw is not None, props, self._planner.posture):
                drop = (self._planner.kinematics.tool(pinch.closed[:-1]) @ hold.tool_from_prop)[2, 3] - position[2]
                found.append((drop, turn, pinch))
                if drop < 0.003:
                    break
        return min(found, key=lambda option: round(option[0] / 0.002))[1:] if found else None

    def _look_at(self, hold: Hold) -> Hold:
        now, robot = self._physics.now, self._physics.scene.robot
        if not now.gripped[hold.prop]:
            raise SkillFailure(f"The {self._name(hold.prop)} is not in the hand")
        tool_from_base = inverse(robot.tool_poses(now.poses))
        return replace(hold, tool_from_prop=tool_from_base @ self._physics.base_from_props[hold.prop])

    def _astray(self, opened: Array, prop: int) -> Array:
        """A little off and turned, as far as there is room. The hand puts it right as the fingers close."""
        planner, props = self._planner, self._physics.base_from_props
        tool = planner.kinematics.tool(opened[:-1])
        by = tool[:3, 0] * (1, 1, 0) * self._rng.uniform(-1, 1) * LAST_ERROR_PER_REACH * planner.reach_m
        turn = np.clip(wrapped(planner.square_heading(tool[:3, 3]) - heading_of(tool)), -LAST_TURN_RAD, LAST_TURN_RAD)
        for shift, twist in ((1, 1), (1, 0.6), (0.5, 1), (0.5, 0.5), (0.5, 0)):
            joints = np.append(planner.moved(opened[:-1], shift * by, twist * turn), opened[-1])
            back = np.linspace(joints, opened, 5)
            if self._keeps_off(back, prop) and all(planner.spare_m(each, props, prop) >= 0 for each in back):
                return joints
        return opened

    def _keeps_off(self, path: Array, prop: int) -> bool:
        """Whether a path leaves a safe gap to the prop, or nearly as much as its end does."""
        gaps = [self._planner.clearance.gap_m(joints, self._physics.base_from_props, prop) for joints in path]
        return min(gaps) >= min(SAFE_GAP_M, 0.9 * gaps[-1])

    def _route(self, end: Array, target: int | None, sighting: bool = False) -> Array:
        """A path that comes down on `end` from above. Its aim starts a little off, and its middle bows to one side."""
        planner, here, props = self._planner, self._physics.target, self._physics.base_from_props
        start_at, end_at = (planner.kinematics.tool(joints[:-1])[:3, 3] for joints in (here, end))
        hover = self._hover_m()
        for hovers, daring in ROUTES:
            top = max(end_at[2], start_at[2] if self._hold else -np.inf) + hovers * hover
            leave = self._rise(here, top - start_at[2], 0) if top - start_at[2] > 0.01 else []
            arrive = self._rise(end, top - end_at[2], daring)[::-1]
            if sighting and daring:
                arrive = [self._sighting(arrive[0], hover, daring)] * 2 + arrive
                leave += [self._lookout([here, *leave][-1], end[-1], daring)] * 2
            middle = ([here, *leave][-1] + arrive[0]) / 2
            bow = self._rng.uniform(-1, 1, 3) * (0.15, 0.15, 0.05) * np.linalg.norm(end_at - start_at) * daring
            middle[:-1] = planner.moved(middle[:-1], bow)
            middle[-1] = end[-1]
            waypoints = [here, *leave, middle, *arrive, end]
            if daring and target is not None and not self._keeps_off(curve(waypoints, 60)[30:], target):
                continue
            if planner.is_clear(curve(waypoints, 28), props, self._released if target is None else target, self._hold):
                return curve(waypoints, 120)
        raise SkillFailure("No path there has room")

    def _rise(self, joints: Array, height_m: float, aim_error: float) -> list[Array]:
        """Two waypoints above these joints. The first lies along the fingers, so that they slide clear."""
        planner = self._planner
        back = -planner.kinematics.tool(joints[:-1])[:3, 2]
        error = np.append(self._rng.uniform(-1, 1, 2), 0) * AIM_ERROR_PER_REACH * planner.reach_m * aim_error
        low = planner.moved(joints[:-1], (UP + (back if back[2] > 0.7 else UP)) / 2 * height_m * 0.6)
        high = planner.moved(low, UP * height_m * 0.5 + error)
        return [np.append(arm, joints[-1]) for arm in (low, high)]

    def _lookout(self, joints: Array, fingers: float, daring: float) -> Array:
        """The fingers open as the hand drifts any way. Else a policy reads the prop's place from the first move."""
        planner = self._planner
        most_m = min(DRIFT_PER_REACH * planner.reach_m, MOST_DRIFT_M) * daring
        drift, at = self._rng.uniform((-1, -1, 0), (1, 1, 0.5)) * most_m, planner.kinematics.tool(joints[:-1])[:2, 3]
        # Nothing is known of the space beside the usable surface and the way to it.
        known = Delaunay([at, *planner.scene.rig.surface.outline])
        for way in (1, -1):
            if known.find_simplex(at + way * drift[:2]) >= 0:
                return np.append(planner.moved(joints[:-1], drift * (way, way, 1)), fingers)
        return np.append(joints[:-1], fingers)

    def _sighting(self, joints: Array, hover_m: float, daring: float) -> Array:
        """Higher still and well off, where a wrist camera sees the whole prop and a correction can touch nothing."""
        error = self._rng.uniform(-1, 1, 2) * SIGHTING_ERROR_PER_REACH * self._planner.reach_m * daring
        return np.append(self._planner.moved(joints[:-1], np.append(error, SIGHTING_HOVERS * hover_m)), joints[-1])

    def _hover_m(self) -> float:
        return HOVER_PER_REACH * self._planner.reach_m * self._rng.uniform(0.85, 1.25)

    def _name(self, prop: int) -> str:
        return self._physics.scene.props[prop].name


def _text(aim: Aim) -> str:
    return "({:.3f}, {:.3f}, {:.3f})".format(*aim.position)


def _out_of_reach(aim: Aim) -> str:
    return f"The fingertips cannot get to {_text(aim)} with that lean and yaw"
