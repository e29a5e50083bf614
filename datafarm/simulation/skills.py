"""What an expert can ask of an arm. A skill plans a stroke, yields it, and then looks again."""

from collections.abc import Callable, Generator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from datafarm.assembly import parents
from datafarm.geometry.poses import inverse, pose
from datafarm.records import Array
from datafarm.simulation.aims import Aim, heading_of, nearest_heading, wrapped
from datafarm.simulation.crew import Blocked, Missed, Moves, SkillFailure, Stroke
from datafarm.simulation.driver import Driver
from datafarm.simulation.physics import Physics
from datafarm.simulation.planner import FINGER_ROOM_M, Hold, Pinch, Planner, curve
from datafarm.simulation.pushing import behind, push_along
from datafarm.simulation.routes import NoPath, Routes
from datafarm.simulation.scene import Part

GRASPING_PER_REACH, PLACING_PER_REACH = 0.28, 0.08
"""The last of the way is slow, since a policy needs a few looks from close by to correct its aim."""
LEANS_RAD = (None, None, None, 0.3, 0.55, 0.9)
"""To try in turn. A grasp from above is drawn at random, so it gets several tries."""
APPROACH = 0.7
"""As a share of a prop's height."""
GRASPS, PLANS = 3, 3
"""Tries at one prop, and at one stroke."""
STEP_M, STEP_RAD = 0.01, 0.15
BACK_OFF_M, PUSHED_M, STROKES = 0.008, 0.008, 3
PULL_STEPS = 6
GIVING_RAD = (0, 0.2, -0.2, 0.45, -0.45)
"""By which a prop that has shifted in the hand may be turned, to bring its place back in reach."""


class Skills:
    def __init__(self, physics: Physics, planner: Planner, rng: np.random.Generator) -> None:
        self._physics, self.planner, self._rng = physics, planner, rng
        self._driver, self._routes = Driver(physics, planner, rng), Routes(physics, planner, rng)
        self.hold: Hold | None = None
        self._again: Callable[[], Moves] | None = None
        """Takes hold once more. It is kept until the hold has been seen to be real."""
        self._released: int | None = None
        """The prop that the hand was last at, and may still be close to."""

    @property
    def aim(self) -> Aim:
        """As last commanded."""
        return self.planner.aim_of(self._driver.target)

    def grasp(
        self,
        prop: int,
        lean: float | None = None,
        line: float | None = None,
        to: Array | None = None,
        gently: bool = False,
    ) -> Moves:
        """With `to`, by a grasp from which the prop can be set down there."""
        self._require_empty()
        for left in range(PLANS)[::-1]:
            if (pinch := self._choose_grasp(prop, lean, line, to, self._rng)) is None:
                raise SkillFailure(f"No grasp of the {self._name(prop)} is in reach and has room")
            pinch = self.planner.gently(pinch) if gently else pinch
            astray = lean is None and line is None and left == PLANS - 1
            try:
                arrival = self._routes.astray(pinch.opened, prop) if astray else pinch.opened
                return (yield from self._take(pinch, arrival, partial(self.grasp, prop, lean, line, to, gently)))
            except NoPath:
                if not left:
                    raise

    def pinch(self, prop: int, node: tuple[int, int], line: float | None) -> Moves:
        """A cloth."""
        self._require_empty()
        point = self._physics.now.nodes[prop][node]
        if (pinch := self.planner.pinch(prop, point, line, self._physics.base_from_props)) is None:
            raise SkillFailure(f"That spot of the {self._name(prop)} is out of reach or has no room")
        yield from self._take(pinch, pinch.opened, partial(self.pinch, prop, node, line))

    def place(self, position: Array, yaw: float | None, tip: float = 0.0) -> Moves:
        """Carry what is held until its centre is at `position`, and let go."""
        opened = yield from self._carry(position, yaw, tip, np.zeros(3))
        yield from self._let_go(opened)

    def carry(self, position: Array, yaw: float | None, point: Array) -> Moves:
        """Until this point of what is held is at `position`."""
        yield from self._carry(position, yaw, 0, point)

    def release(self) -> Moves:
        hold = self._held("let go of")
        yield from self._let_go(self.planner.opening(hold, self._driver.target, self._physics.base_from_props))

    def pull(self, part: int, value: float) -> Moves:
        """Move what is held with a part's joint, until that stands at this value."""
        self._held("pull")
        scene = self._physics.scene
        mount, parent = scene.props[part].mount, parents(scene.props)[part]
        assert mount and parent is not None

        def aims() -> list[Aim]:
            props, start = self._physics.base_from_props, self.aim
            part_from_tip = inverse(props[part]) @ start.base_from_tip
            values = np.linspace(scene.joint_value(part, props), value, PULL_STEPS + 1)[1:]
            found = [start]
            for aim in (Aim.of(props[parent] @ mount.parent_from_part(each) @ part_from_tip) for each in values):
                found.append(aim._replace(heading=nearest_heading(aim.heading, found[-1].heading)))
            return found[1:]

        yield from self._holding(lambda: self._along(aims(), False, 0.6))

    def can_grasp(self, prop: int, lean: float | None, line: float | None, to: Array | None = None) -> bool:
        return bool(self._choose_grasp(prop, lean, line, to, deepcopy(self._rng)))

    def can_place(self, position: Array, yaw: float | None, tip: float) -> bool:
        return bool(self.hold and self._choose_release(self.hold.tipped(tip), position, yaw, deepcopy(self._rng)))

    def reach(self, aim: Aim, free_turn: bool, gap_m: float | None) -> Moves:
        """By a path that touches nothing."""

        def stroke() -> Stroke:
            planner = self.planner
            fingers = self._driver.target[-1] if gap_m is None or self.hold else planner.gripper.joint(gap_m)
            if (joints := planner.aimed(aim, fingers, planner.posture, free_turn)) is None:
                raise SkillFailure(_out_of_reach(aim))
            if (spare_m := planner.spare_m(joints, self._physics.base_from_props, None, self.hold)) < 0:
                raise SkillFailure(f"The hand would be {-1000 * spare_m:.0f} mm too near something at {_text(aim)}")
            return self._driver.travel(self._routes.down_on(joints, self.hold, self._released))

        yield from self._holding(stroke)
        self._released = None

    def follow(self, aims: Sequence[Aim], free_turn: bool, pace: float = 1.0) -> Moves:
        """In straight lines with rounded corners. Whatever is in the way is pushed."""
        first = len(self._physics.samples)
        yield from self._holding(lambda: self._along(aims, free_turn, pace))
        for sample in self._physics.samples[first:]:
            if (touched := sample.touching[: Part.ARM, Part.PROP :].any(axis=0)).any():
                self._released = int(touched.argmax())

    def push(self, prop: int, goal: Array) -> Moves:
        if self.hold:
            raise SkillFailure(f"The hand holds the {self._name(self.hold.prop)}, and cannot push")
        for _ in range(STROKES):
            if (joints := behind(self.planner, self._physics.base_from_props, prop, goal)) is None:
                raise SkillFailure(f"The spot behind the {self._name(prop)} is out of reach or has no room")
            yield self._driver.travel(self._routes.down_on(joints, None, prop, aimed=True))
            way = yield from push_along(self._physics, self.planner, prop, goal, 0.6 * self._driver.speed_m_s)
            back = self.aim._replace(position=self.aim.position - np.append(way * BACK_OFF_M, 0))
            yield from self.follow([back], True)
            self._released = prop
            if np.linalg.norm(self._physics.base_from_props[prop, :2, 3] - goal) < PUSHED_M:
                return

    def lift(self, height_m: float) -> Moves:
        """Raise what is held. The arm may lean as it rises, where it cannot keep its fingers down."""
        self._held("lift")

        def stroke() -> Stroke:
            here = self._driver.target
            path = curve([here, *self._routes.rise(here, height_m / 1.1, aim_error=0)], 21)
            if self.planner.spare_m(path[-1], self._physics.base_from_props, None, self.hold) < 0:
                raise SkillFailure("There is no room above it")
            return self._driver.travel(path)

        yield from self._holding(stroke)

    def retreat(self) -> Moves:
        """Back away upwards."""

        yield from self._holding(lambda: self._driver.travel(self._routes.away(self.hold, self._released)))

    def park(self) -> Moves:
        """Back to where the arm started."""
        self._require_empty()
        yield from self._clear_off()
        home = np.append(self._physics.start[self.planner.joints][:-1], self._driver.target[-1])
        if np.abs(home - self._driver.target).max() > STEP_RAD:
            yield from _unblocked(lambda: self._driver.travel(self._routes.back_to(home, None, self._released)))
        self._released = None

    def set_gap(self, gap_m: float) -> Moves:
        yield from self._driver.work_fingers(np.append(self._driver.target[:-1], self.planner.gripper.joint(gap_m)))
        if (hold := self.hold) and gap_m >= hold.width_m:
            self.hold, self._again, self._released = None, None, hold.prop

    def _take(self, pinch: Pinch, arrival: Array, again: Callable[[], Moves]) -> Moves:
        yield from self._clear_off()
        route = partial(self._routes.down_on, arrival, None, pinch.hold.prop, aimed=True, sighting=True)
        yield from _unblocked(lambda: self._driver.arrive(route(), GRASPING_PER_REACH))
        yield self._driver.close_in(pinch)
        self.hold, self._again, self._released = pinch.hold, again, None

    def _clear_off(self) -> Moves:
        """Open fingers that are still round a prop leave it by themselves, before any longer path."""
        near, props = self._released, self._physics.base_from_props
        if near is not None and (
            near in self._physics.scene.cloths
            or self.planner.clearance.gap_m(self._driver.target, props, near) < FINGER_ROOM_M
        ):
            yield from self.retreat()

    def _let_go(self, opened: Array) -> Moves:
        assert self.hold
        yield from self._driver.work_fingers(opened)
        self._released, self.hold, self._again = self.hold.prop, None, None

    def _holding(self, plan: Callable[[], Stroke | None]) -> Moves:
        """The planned stroke. If it is the first since a grasp, and that missed, the hand opens and grasps again."""
        for left in range(GRASPS)[::-1]:
            again, hold = self._again, self.hold
            try:
                if (yield from _unblocked(plan, self._grips if again else None)):
                    self._again = None
                return
            except Missed:
                assert again and hold
                if not left:
                    raise SkillFailure(f"The {self._name(hold.prop)} was missed {GRASPS} times") from None
            gap = self.planner.gripper.joint(hold.width_m + 2 * FINGER_ROOM_M)
            yield from self._let_go(np.append(self._driver.target[:-1], gap))
            yield from again()

    def _grips(self) -> bool:
        assert self.hold
        recent = self._physics.frames[-2:]
        return any(each.gripped_by[self.planner.arm, self.hold.prop] for each in (*recent, *recent[-1].earlier))

    def _carry(self, position: Array, yaw: float | None, tip: float, point: Array) -> Generator[Stroke, None, Array]:
        """Returns the joints that would let go there."""
        if self._held("carry").prop in self._physics.scene.cloths:
            raise SkillFailure("A cloth has no pose to be carried to. Use follow")
        ends: list[Pinch] = []

        def stroke() -> Stroke:
            hold = self._held("carry").tipped(tip).about(point)
            if (chosen := self._choose_release(hold, position, yaw, self._rng)) is None:
                raise SkillFailure(f"No way to set the {self._name(hold.prop)} down there is in reach and has room")
            turn, pinch = chosen

            def corrected() -> Array:
                # The prop settles between the fingers as it is lifted, so the aim is taken again on the way.
                planned, props = pinch.closed, self._physics.base_from_props
                seen = self._look_at(hold)
                if point.any():  # only that point counts, so the hand keeps its own tilt
                    kept = pose(hold.tool_from_level[:3, :3], seen.tool_from_level[:3, 3])
                    seen = replace(seen, prop_from_level=inverse(seen.tool_from_prop) @ kept)
                exact = yaw is not None or bool(point.any())
                turns = turn + np.array(GIVING_RAD if yaw is None else [0])
                tries = (self.planner.release(seen, position, each, exact, props, planned[:-1]) for each in turns)
                if (found := next(filter(None, tries), None)) is None:
                    raise SkillFailure(
                        f"The {self._name(hold.prop)} shifted in the hand, which put its place out of reach"
                    )
                ends.append(found)
                return np.asarray(found.closed - planned)

            path = self._routes.down_on(pinch.closed, self.hold, self._released)
            return self._driver.arrive(path, PLACING_PER_REACH, corrected)

        yield from self._holding(stroke)
        return ends[-1].opened

    def _along(self, aims: Sequence[Aim], free_turn: bool, pace: float) -> Stroke | None:
        path = [self._driver.target]
        for start, end in pairwise([self.aim, *aims]):
            turn = max(abs(end.heading - start.heading), float(np.linalg.norm(end.lean - start.lean)))
            count = int(np.ceil(np.linalg.norm(end.position - start.position) / STEP_M + turn / STEP_RAD - 0.01))
            for share in np.arange(1, count + 1) / max(count, 1):
                aim = Aim(*(a + share * (b - a) for a, b in zip(start, end, strict=True)))  # type: ignore[operator]
                # The arm may give way on the lean until the end, since it may start with one that it cannot keep.
                if (joints := self.planner.aimed(aim, path[0][-1], path[-1][:-1], free_turn, share < 1)) is None:
                    raise SkillFailure(_out_of_reach(aim))
                path.append(joints)
        return self._driver.travel(curve(path, 4 * len(path) + 20), pace=pace) if len(path) > 1 else None

    def _choose_grasp(
        self, prop: int, lean: float | None, line: float | None, to: Array | None, rng: np.random.Generator
    ) -> Pinch | None:
        leans = LEANS_RAD if lean is None and line is None else (lean,)
        props = self._physics.base_from_props
        fallback = None
        for pinch in chain.from_iterable(self.planner.grasps(prop, props, rng, each, line) for each in leans):
            if to is None:
                return pinch
            if self._physics.scene.props[prop].mount:  # a handle cannot turn on its way
                aim = self.planner.aim_of(pinch.closed)
                there = aim._replace(position=aim.position + to - props[prop, :3, 3])
                if self.planner.aimed(there, pinch.closed[-1], pinch.closed[:-1], False) is not None:
                    return pinch
            elif self._choose_release(pinch.hold, to, None, rng):
                # It is best if the prop also stays level where it begins to come down, which is harder to reach.
                above = np.add(to, (0, 0, APPROACH * self._physics.scene.props[prop].shape.size_m[2]))
                if self._choose_release(pinch.hold, above, None, rng):
                    return pinch
                fallback = fallback or pinch
        return fallback

    def _choose_release(
        self, hold: Hold, position: Array, yaw: float | None, rng: np.random.Generator
    ) -> tuple[float, Pinch] | None:
        # For a point off the prop's centre, the turn also decides where the hand is, and the arm must not give way.
        level_from_tool, off_centre = inverse(hold.tool_from_level), bool(hold.prop_from_level[:3, 3].any())
        exact = yaw is not None or off_centre
        if yaw is None:
            usual = wrapped(self.planner.usual_heading(position) - heading_of(level_from_tool))
            turns = [usual * rng.uniform(0.5, 1), *(usual + np.radians([0, 30, -30, 60, -60, 90, -90]))]
            turns += list(usual + np.radians([120, -120, 150, -150, 180] * off_centre))
        else:
            turns = [yaw - np.arctan2(*hold.prop_from_level[0, 1::-1])]
        props, found = self._physics.base_from_props, []
        for turn in turns:
            if pinch := self.planner.release(hold, position, turn, exact, props, self.planner.posture):
                drop = (self.planner.kinematics.tool(pinch.closed[:-1]) @ hold.tool_from_level)[2, 3] - position[2]
                found.append((drop, turn, pinch))
                if drop < 0.003:
                    break
        return min(found, key=lambda option: round(option[0] / 0.002))[1:] if found else None

    def _look_at(self, hold: Hold) -> Hold:
        now, robot = self._physics.now, self._physics.scene.robot
        if not now.gripped_by[self.planner.arm, hold.prop]:
            raise SkillFailure(f"The {self._name(hold.prop)} is not in the hand")
        tool_from_base = inverse(robot.tool_poses(now.poses, self.planner.arm))
        seen = tool_from_base @ self._physics.base_from_props[hold.prop]
        if self._physics.scene.props[hold.prop].shape.kind == "rod":  # how far it has rolled makes no difference
            swing = Rotation.align_vectors(seen[:3, 0], hold.tool_from_prop[:3, 0])[0]
            seen[:3, :3] = swing.as_matrix() @ hold.tool_from_prop[:3, :3]
        return replace(hold, tool_from_prop=seen)

    def _held(self, verb: str) -> Hold:
        if self.hold is None:
            raise SkillFailure(f"The hand holds nothing to {verb}")
        return self.hold

    def _require_empty(self) -> None:
        if self.hold:
            raise SkillFailure(f"The hand already holds the {self._name(self.hold.prop)}")

    def _name(self, prop: int) -> str:
        return self._physics.scene.props[prop].name


def _unblocked(
    plan: Callable[[], Stroke | None], holds: Callable[[], bool] | None = None
) -> Generator[Stroke, None, bool]:
    """The planned stroke, which is planned again if the other arm gets in its way. Whether there was one."""
    for left in range(PLANS)[::-1]:
        try:
            if stroke := plan():
                yield replace(stroke, holds=holds)
            break
        except Blocked:
            if not left:
                raise
    return stroke is not None


def _text(aim: Aim) -> str:
    return "({:.3f}, {:.3f}, {:.3f})".format(*aim.position)


def _out_of_reach(aim: Aim) -> str:
    return f"The fingertips cannot get to {_text(aim)} with that lean and yaw"
