"""Postures that take hold of a prop or set it down, and paths between them that touch nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.interpolate import BSpline
from scipy.spatial.transform import Rotation

from datafarm.geometry.poses import inverse, pose, upright
from datafarm.geometry.shapes import CLOTH_M
from datafarm.records import Array, Vector3
from datafarm.robots.robot import Robot
from datafarm.simulation.aims import Aim, heading_of, nearest_heading, pointing_down, towards, wrapped
from datafarm.simulation.clearance import ROOM_TO_SURFACE_M, Clearance
from datafarm.simulation.gripper import gripper_of
from datafarm.simulation.kinematics import FIRM, LOOSE, Kinematics
from datafarm.simulation.scene import Scene

TOOL = np.eye(4)
POSITION_TOLERANCE_M = 0.0015
TILT_TOLERANCE_RAD = np.radians(9)
MAX_PITCH_RAD = np.radians(35)
MAX_WRIST_TURN_RAD, MAX_HANDLE_TURN_RAD = np.radians([100, 135])
FINGER_ROOM_M = 0.012  # between each open finger and the prop, if the gripper opens that far
MIN_FINGER_ROOM_M = 0.005
FIXED_JAW_ROOM_M = 0.02  # a jaw that does not move comes down this far from the prop, or midway in the opening
TIGHT_GRASP_COST_RAD = 1.0  # the wrist turns this much further to avoid a grasp with little room
DEPTH_PER_REACH = 0.045  # how far below a prop's top the fingers pinch, at most
BELOW_MIDDLE = 0.35  # of its half height, at most: a deep grasp forgives a poor aim
SPARE_REACH = 0.035
MAX_DROP_M = 0.015
TRANSIT_ROOM_M = 0.015
AIM_TOLERANCE_M, AIM_TOLERANCE_RAD = 0.003, np.radians(15)
PINCH_GAP_M, PRESSED_M = 0.018, 0.0008  # for a cloth: the opening, and the fingertips' height above its middle
GRAZING_M = 0.0012  # the least height above the surface of a jaw that swings lower as it opens
SWEEP = 4
MAX_TWIST_RAD = np.radians(20)  # the fingers turn a prop this far to meet them as they close


@dataclass(frozen=True)
class Hold:
    """A prop in the hand."""

    prop: int
    width_m: float
    tool_from_prop: Array
    prop_from_level: Array
    """A frame at its centre that had the base's axes when it was picked up."""
    tip_axis: Array
    """In that frame, the line between the fingers. A turn about it leans them away from the robot's base."""
    gentle: bool = False
    """Whether the fingers squeeze no more than a firm grip needs, though the recording's did."""

    @property
    def tool_from_level(self) -> Array:
        return np.asarray(self.tool_from_prop @ self.prop_from_level)

    def about(self, point: Array) -> "Hold":
        """With that frame at another point of the prop."""
        return replace(self, prop_from_level=pose(self.prop_from_level[:3, :3], point))

    def tipped(self, angle: float) -> "Hold":
        """Level once the prop has been tipped this far."""
        back = pose(Rotation.from_rotvec(-angle * self.tip_axis).as_matrix(), (0, 0, 0))
        return replace(self, prop_from_level=self.prop_from_level @ back)


@dataclass(frozen=True)
class Pinch:
    """The joints just before and just after the fingers close on a prop, or the reverse."""

    opened: Array
    closed: Array
    hold: Hold


class Planner:
    """For one arm, whose own `joints` the methods take and give."""

    def __init__(self, scene: Scene, arm: int = 0) -> None:
        self.scene, self.arm, self.joints = scene, arm, scene.robot.arms[arm].joints
        self.gripper, self.clearance = gripper_of(scene, arm), Clearance(scene, arm)
        self.posture, self.limits = np.array(scene.rig.motion.grasp[self.joints][:-1]), scene.limits[self.joints]
        self.kinematics = Kinematics(scene.robot.single, self.limits[:-1], self.posture, scene.robot.bases[arm])
        self.reach_m = scene.robot.description.reach_m
        self.axis_xy = axis_xy(scene.robot, arm)
        recorded = self.kinematics.tool(self.posture)
        self._heading_from_bearing = heading_of(recorded) - self.bearing(recorded[:3, 3])
        level = pointing_down(recorded[:3, 3], heading_of(recorded), 0)
        self._pitch = np.clip(np.arcsin(recorded[:3, 2] @ level[:3, 0]), -MAX_PITCH_RAD / 2, MAX_PITCH_RAD / 2)

    def usual_heading(self, position: Array) -> float:
        """The direction in which the fingers close there, with the wrist turned as in the recording."""
        return self.bearing(position) + self._heading_from_bearing

    def square_heading(self, position: Array) -> float:
        """The nearest to that along or across the bearing. The rest of the recorded turn was one prop's chance yaw."""
        return self.bearing(position) + round(self._heading_from_bearing / (np.pi / 2)) * np.pi / 2

    def over(self, position: Array, gap_m: float = 0.0) -> Array | None:
        """Joints that bring the fingertips there from above, if the arm can."""
        target = pointing_down(position, self.usual_heading(position), 0)
        arm = self._meet(target, self.gripper.tool_from_pinch(gap_m), (FIRM, FIRM, LOOSE), self.posture, 2)
        return None if arm is None else np.append(arm, self.gripper.joint(gap_m))

    def in_reach(self, position: Array) -> bool:
        """Whether the arm can work there from above, with some reach to spare."""
        outward = np.append(position[:2] - self.axis_xy, 0)
        further = position + outward / max(np.linalg.norm(outward), 1e-9) * SPARE_REACH * self.reach_m
        return self.over(further) is not None

    def aim_of(self, joints: Array) -> Aim:
        return Aim.of(self.kinematics.tool(joints[:-1]) @ self.gripper.tool_from_tip(joints[-1]))

    def aimed(self, aim: Aim, fingers: float, guess: Array, free_turn: bool, free_lean: bool = False) -> Array | None:
        """Joints that put the fingertips there, if any do."""
        target, frame = aim.base_from_tip, self.gripper.tool_from_tip(fingers)
        arm = self.kinematics.solve(target, frame, (FIRM, FIRM, LOOSE if free_turn else FIRM), guess)
        error = inverse(target) @ self.kinematics.tool(arm) @ frame
        held = [] if free_lean else [2] if free_turn else [1, 2]
        met = np.linalg.norm(error[:3, 3]) <= AIM_TOLERANCE_M and (error[held, held] >= np.cos(AIM_TOLERANCE_RAD)).all()
        return np.append(arm, fingers) if met else None

    def moved(self, arm: Array, by: Array, turn_rad: float = 0.0) -> Array:
        """The arm with its tool moved as nearly so as it can be."""
        tool = self.kinematics.tool(arm)
        target = upright(tool[:3, 3] + by, turn_rad) @ pose(tool[:3, :3], (0, 0, 0))
        return self.kinematics.solve(target, TOOL, (FIRM / 2, FIRM / 2, FIRM), arm)

    def spare_m(self, joints: Array, props: Array, target: int | None = None, hold: Hold | None = None) -> float:
        if hold is None:
            return self.clearance.spare_m(joints, props, target)
        carried = self.carried(props, hold, joints[:-1])
        # The fingers stop at the prop, whatever their target.
        return self.clearance.spare_m(np.append(joints[:-1], self.gripper.joint(hold.width_m)), carried, held=hold.prop)

    def grasp(
        self, prop: int, props: Array, rng: np.random.Generator, lean: float | None = None, line: float | None = None
    ) -> Pinch | None:
        return next(self.grasps(prop, props, rng, lean, line), None)

    def grasps(
        self, prop: int, props: Array, rng: np.random.Generator, lean: float | None, line: float | None
    ) -> Iterator[Pinch]:
        """Those that are in reach and have room, with the least turned wrist first.

        They come from above, or lean this far away from the base. The fingers close within 45 degrees of `line`.
        """
        shape, centre = self.scene.props[prop].shape, props[prop, :3, 3]
        size = np.array(shape.size_m)
        half_height = size[2] / 2 if shape.rolls else np.abs(props[prop, 2, :3]) @ size / 2
        # A ball pinched above its middle shoots out downwards.
        deepest = max(half_height - DEPTH_PER_REACH * self.reach_m, -BELOW_MIDDLE * half_height)
        lowest = -0.15 * half_height if shape.rolls else deepest
        if shape.kind == "cup":  # above the rim of one that it will stand in
            lowest = max(lowest, half_height - 0.55 * shape.floor_m)
        across = self.bearing(centre) + np.pi / 2
        line = across if line is None and lean else line
        for side, width, length in self._sides(prop, props[prop], rng, line):
            # An arm of five joints can lean only with its fingers square to its bearing.
            twist = nearest_heading(across, side) - side
            twist *= bool(lean) and abs(twist) < MAX_TWIST_RAD
            heading, twisted = side + twist, props[prop].copy()
            twisted[:3, :3] = upright((0, 0, 0), twist)[:3, :3] @ twisted[:3, :3]
            outward = -np.sign(towards(heading) @ towards(across)) or 1.0
            pitch = self._pitch * rng.uniform(0.2, 1) if lean is None else outward * lean
            gaps = self._gaps_m(width, rng.uniform(0.94, 1), (FINGER_ROOM_M,))
            target, costs = pointing_down(centre, heading, pitch), (FIRM, LOOSE if lean is None else FIRM, FIRM)
            along = pointing_down(centre, heading, 0)[:3, 0] * length * rng.uniform(-0.07, 0.07)
            for height in np.arange(lowest + rng.uniform(0, 0.1) * half_height, half_height, 0.004)[:4]:
                target[:3, 3] = centre + along + (0, 0, height)
                if (arm := self._meet(target, self.gripper.tool_from_pinch(width), costs, self.posture, 1)) is None:
                    break
                level, axis = pose(twisted[:3, :3].T, (0, 0, 0)), np.append(outward * towards(heading), 0)
                hold = Hold(prop, width, inverse(self.kinematics.tool(arm)) @ twisted, level, axis)
                if pinch := self._pinch(arm, hold, gaps, FIXED_JAW_ROOM_M, props):
                    yield pinch
                    break

    def pinch(self, prop: int, point: Array, line: float | None, props: Array) -> Pinch | None:
        """Of a cloth, at a point of it, with the fingertips pressed into it."""
        usual, shut = self.usual_heading(point), self.gripper.joint(0)
        first = usual if line is None else nearest_heading(line, usual)
        for heading in (first, first + np.pi):
            aim = Aim(np.add(point, (0, 0, CLOTH_M)), heading, np.zeros(2))
            if (above := self.aimed(aim, shut, self.posture, line is None)) is None:
                continue
            wide = self.gripper.joint(PINCH_GAP_M)
            shut_m, open_m = (self.clearance.height_m(np.append(above[:-1], each), props) for each in (shut, wide))
            rise = max(point[2] - self.scene.rig.surface.height_m + PRESSED_M - shut_m, GRAZING_M - open_m)
            arm = self.moved(above[:-1], np.array([0, 0, rise]))
            if self.spare_m(np.append(arm, wide), props) >= GRAZING_M / 2 - ROOM_TO_SURFACE_M:
                hold = Hold(prop, CLOTH_M, inverse(self.kinematics.tool(arm)) @ props[prop], np.eye(4), np.zeros(3))
                closed = self.gripper.holding(0, self.scene.rig.motion.squeeze)
                return Pinch(np.append(arm, wide), np.append(arm, closed), hold)
        return None

    def opening(self, hold: Hold, joints: Array, props: Array) -> Array:
        """The joints that let go of what is held, where it is. With no room, they open as little as will do."""
        if hold.prop in self.scene.cloths:
            return np.append(joints[:-1], self.gripper.joint(PINCH_GAP_M))
        gaps_m = self._letting_gaps_m(hold)
        opened = self._opened(joints[:-1], hold, gaps_m, MIN_FINGER_ROOM_M, props)
        return np.append(joints[:-1], self.gripper.joint(gaps_m[-1])) if opened is None else opened

    def release(
        self, hold: Hold, position: Array, turn: float, exact: bool, props: Array, guess: Array
    ) -> Pinch | None:
        """Joints that hold the prop level at `position`, or as little above it as there is room for.

        `turn` is about the vertical, since it was picked up. Unless it is `exact`, the arm may give way on it.
        """
        target, frame = upright(position, turn), hold.tool_from_level
        gaps = self._letting_gaps_m(hold)
        for height in (0.0007, 0.002, *np.arange(0.004, MAX_DROP_M, 0.0025)):
            target[2, 3] = position[2] + height
            arm = self._meet(target, frame, (FIRM, FIRM, FIRM if exact else LOOSE), guess, 2)
            if arm is None:
                return None
            guess, placed = arm, self.carried(props, hold, arm)
            if self.spare_m(np.append(arm, 0), props, hold=hold) >= 0 and (
                pinch := self._pinch(arm, hold, gaps, MIN_FINGER_ROOM_M, placed)
            ):
                return pinch
        return None

    def is_clear(self, path: Array, props: Array, target: int | None, hold: Hold | None) -> bool:
        """Whether a path of joints has room, and more of it the further it is from standing over either end."""
        tools = np.array([self.kinematics.tool(joints[:-1])[:2, 3] for joints in path])
        away = np.minimum(*(np.linalg.norm(tools - tools[end], axis=1) for end in (0, -1)))
        needed = np.minimum(0.3 * away - ROOM_TO_SURFACE_M, TRANSIT_ROOM_M)
        return all(
            self.spare_m(joints, props, target, hold) >= room for joints, room in zip(path[1:], needed[1:], strict=True)
        )

    def carried(self, props: Array, hold: Hold, arm: Array) -> Array:
        change = self.kinematics.tool(arm) @ hold.tool_from_prop @ inverse(props[hold.prop])
        return np.where(self.scene.kin[hold.prop, :, None, None], change @ props, props)

    def gently(self, pinch: Pinch) -> Pinch:
        hold = replace(pinch.hold, gentle=True)
        return Pinch(pinch.opened, self._closed(pinch.closed[:-1], hold), hold)

    def _closed(self, arm: Array, hold: Hold) -> Array:
        return np.append(arm, self.gripper.holding(hold.width_m, 0 if hold.gentle else self.scene.rig.motion.squeeze))

    def _letting_gaps_m(self, hold: Hold) -> list[float]:
        return self._gaps_m(hold.width_m, 1, (FINGER_ROOM_M, 1.5 * MIN_FINGER_ROOM_M, MIN_FINGER_ROOM_M))

    def _gaps_m(self, width_m: float, share: float, rooms_m: tuple[float, ...]) -> list[float]:
        """Openings to try, widest first: this share of the recording's, then just these rooms on each side."""
        gaps = [min(width_m + 2 * room, self.gripper.widest_m) for room in rooms_m]
        usual = self.gripper.gap_m(self.scene.rig.motion.gripper_open) * share
        return list(dict.fromkeys([max(usual, gaps[0]), *gaps]))

    def _pinch(self, arm: Array, hold: Hold, gaps_m: list[float], room_m: float, props: Array) -> Pinch | None:
        """With the first of these openings that fits."""
        closed = self._closed(arm, hold)
        if self.spare_m(closed, props, hold=hold) < -0.001:
            return None
        opened = self._opened(arm, hold, gaps_m, room_m, props)
        return None if opened is None else Pinch(opened, closed, hold)

    def _opened(self, arm: Array, hold: Hold, gaps_m: list[float], room_m: float, props: Array) -> Array | None:
        for gap in gaps_m:
            aside = self.gripper.sidestep_m(hold.width_m, gap, room_m)
            beside = self.moved(arm, self.kinematics.tool(arm)[:3, 1] * (1, 1, 0) * aside) if abs(aside) > 1e-4 else arm
            opened = np.append(beside, self.gripper.joint(gap))
            # Between two clear ends, a finger may still pass through something thin.
            sweep = np.linspace(np.append(arm, self.gripper.joint(hold.width_m)), opened, SWEEP, endpoint=False)
            if self.spare_m(opened, props, target=hold.prop) >= 0 and not any(
                self.clearance.fouls(joints, props, hold.prop) for joints in sweep
            ):
                return opened
        return None

    def _sides(
        self, prop: int, base_from_prop: Array, rng: np.random.Generator, line: float | None
    ) -> Iterator[tuple[float, float, float]]:
        """Headings along which the fingers can close, with the width between them and the length across."""
        shape, usual = self.scene.props[prop].shape, self.usual_heading(base_from_prop[:3, 3])
        if shape.square:
            level = np.argsort(np.abs(base_from_prop[2, :3]))[:2]
            sides = [
                (np.arctan2(*base_from_prop[1::-1, axis]) + flip, shape.size_m[axis], shape.size_m[other])
                for axis, other in (level, level[::-1])
                for flip in (0, np.pi)
            ]
        else:
            turns = np.radians([0, 30, -30, 60, -60, 85, -85]) + rng.uniform(-0.2, 0.2)
            turns = turns if line is None else np.array([nearest_heading(line, usual) - usual])
            sides = [(usual + turn, shape.size_m[0], 0.0) for turn in turns]

        easiest = self.square_heading(base_from_prop[:3, 3])

        def cost(side: tuple[float, float, float]) -> float:
            tight = side[1] + 2.5 * FINGER_ROOM_M > self.gripper.widest_m
            return abs(wrapped(side[0] - easiest)) + TIGHT_GRASP_COST_RAD * tight

        for heading, width, length in sorted(sides, key=cost):
            fits = width + 2 * MIN_FINGER_ROOM_M <= self.gripper.widest_m
            fits &= line is None or abs(nearest_heading(line, heading) - heading) <= np.pi / 4
            if fits and abs(wrapped(heading - usual)) <= (
                MAX_HANDLE_TURN_RAD if self.scene.props[prop].mount else MAX_WRIST_TURN_RAD
            ):
                yield heading + rng.uniform(-0.03, 0.03), width, length

    def _meet(self, target: Array, tool_from_frame: Array, costs: Vector3, guess: Array, axis: int) -> Array | None:
        """The arm's joints, if they meet the target's position and the direction of this axis of it."""
        arm = self.kinematics.solve(target, tool_from_frame, costs, guess)
        reached = self.kinematics.tool(arm) @ tool_from_frame
        cosines = np.diag(reached[:3, :3].T @ target[:3, :3])
        near = np.linalg.norm(reached[:3, 3] - target[:3, 3]) <= POSITION_TOLERANCE_M
        aligned = cosines[axis] >= np.cos(TILT_TOLERANCE_RAD) and cosines[2] >= np.cos(MAX_PITCH_RAD)
        turned = costs[2] != FIRM or cosines[1] >= np.cos(2 * TILT_TOLERANCE_RAD)
        firm = costs != (FIRM,) * 3 or cosines.min() >= np.cos(TILT_TOLERANCE_RAD)
        return arm if near and aligned and turned and firm else None

    def bearing(self, position: Array) -> float:
        return float(np.arctan2(*(position[:2] - self.axis_xy)[::-1]))


@cache
def axis_xy(robot: Robot, arm: int = 0) -> Array:
    """Where an arm's first joint stands."""
    link = robot.arms[arm].links[robot.model.joint(robot.description.arm_joints[0]).bodyid[0]]
    return robot.link_poses(np.zeros(len(robot.joint_names)))[link, :2, 3]


def curve(waypoints: list[Array], count: int) -> Array:
    """Points on a smooth curve from the first waypoint to the last, which is drawn towards those between."""
    degree = min(len(waypoints) - 1, 3)
    knots = np.r_[[0] * degree, np.linspace(0, 1, len(waypoints) - degree + 1), [1] * degree]
    return np.asarray(BSpline(knots, np.array(waypoints), degree)(np.linspace(0, 1, count)))
