"""Where props may stand and where the arm starts."""

from collections import Counter
from collections.abc import Collection, Sequence

import cv2
import numpy as np

from datafarm.errors import InputError
from datafarm.geometry.poses import inverse, transform, upright
from datafarm.geometry.shapes import DISH_WALL_M, Shape
from datafarm.records import Array, Record
from datafarm.rig import Rig, Thing
from datafarm.robots.robot import load_robot
from datafarm.simulation.planner import FINGER_ROOM_M, MIN_FINGER_ROOM_M, Planner, axis_xy
from datafarm.simulation.scene import Scene

SPACING_M = 0.015
BASE_ROOM_PER_REACH = 0.21  # kept free around the first joint, for the shoulder to turn in
MAX_DISTANCE_PER_REACH = 1.1
PICTURE_MARGIN = 0.02  # of its height
WORKING_HEIGHT_M = 0.02  # above a prop, the hand must reach and have room
START_SPREAD_RAD = 0.04
MAX_START_SHIFT_RAD = 0.44
MAX_DRAWS, MAX_ARM_TESTS, MISSES_BEFORE_RESTART = 20_000, 600, 200


class Layout(Record):
    props: tuple[Thing, ...]
    graspable: tuple[str, ...]
    """The props that were left room for the fingers."""


class Region:
    """The part of the surface that is free and in view."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self._outline = np.array(rig.surface.outline, np.float32)
        robot = load_robot(rig.robot)
        self._axis_xy, self._base_room_m = axis_xy(robot), BASE_ROOM_PER_REACH * robot.description.reach_m
        furthest = MAX_DISTANCE_PER_REACH * robot.description.reach_m
        self.low, self.high = np.clip([self._outline.min(axis=0), self._outline.max(axis=0)], -furthest, furthest)
        """Corners of a box around it."""
        self._others = [thing for thing in rig.things if thing.role == "other"]
        fixed = [(camera, inverse(camera.mount_from_camera)) for camera in rig.cameras.values() if camera.fixed]
        # A camera that saw neither the object nor the goal in the recording looks at something else.
        recorded = np.array([thing.position for thing in rig.things if thing.role != "other"]).reshape(-1, 3)
        self._views = [view for view in fixed if view[0].sees(transform(view[1], recorded)).any()] or fixed
        self.eyes = [np.array(camera.position) for camera, _ in self._views]

    def standing(self, thing: Thing, xy: Array, yaw: float) -> Thing:
        position = (float(xy[0]), float(xy[1]), self.rig.surface.height_m + thing.shape.size_m[2] / 2)
        return thing.model_copy(update={"position": position, "yaw": float(yaw)})

    def seen(self, points: Array) -> Array:
        """Which points (points, 3) every fixed camera has in its picture."""
        seen = np.ones(len(points), bool)
        for camera, camera_from_base in self._views:
            seen &= camera.sees(transform(camera_from_base, points), PICTURE_MARGIN * camera.size[1])
        return seen

    def objection(self, thing: Thing, neighbours: Sequence[Thing] = ()) -> str | None:
        """Why the thing cannot stand where it is."""
        corners = _footprint(thing)
        if any(cv2.pointPolygonTest(self._outline, corner, False) < 0 for corner in corners.tolist()):
            return "off the surface"
        if cv2.pointPolygonTest(corners, self._axis_xy.tolist(), True) > -self._base_room_m:
            return "too near the robot's base"
        padded = _footprint(thing, SPACING_M)
        if any(cv2.intersectConvexConvex(padded, _footprint(other))[0] > 0 for other in (*self._others, *neighbours)):
            return "too near another thing"
        if not self.seen(np.column_stack([corners, np.full(len(corners), thing.position[2])])).all():
            return "out of a camera's view"
        return None


def scatter(
    rig: Rig, loose: Sequence[Thing], graspable: Collection[str], placed: Sequence[Thing], rng: np.random.Generator
) -> list[Thing]:
    """`loose`, each at a random spot that is free, in view and in reach, beside those already `placed`."""
    planner, region = Planner(Scene(rig, [*placed, *loose])), Region(rig)
    for thing in loose:
        if thing.name in graspable and min(thing.shape.size_m[:2]) + 2 * MIN_FINGER_ROOM_M > planner.gripper.widest_m:
            raise InputError(
                f"The {thing.name} is {min(thing.shape.size_m[:2]) * 1000:.0f} mm across, too wide for a gripper that "
                f"opens to {planner.gripper.widest_m * 1000:.0f} mm. Correct its size in request.yaml, or move another."
            )
    start, things = usual_start(planner), list(placed)
    objections = {thing.name: Counter[str]() for thing in loose}
    misses = arm_tests = 0
    for _ in range(MAX_DRAWS):
        if len(things) == len(placed) + len(loose):
            return things[len(placed) :]
        thing = loose[len(things) - len(placed)]
        drawn = region.standing(thing, rng.uniform(region.low, region.high), rng.uniform(-np.pi, np.pi))
        if not (objection := region.objection(drawn, things)):
            if (arm_tests := arm_tests + 1) > MAX_ARM_TESTS:
                break
            objection = _arm_objection(planner, region, start, [*things, drawn], thing.name in graspable, rng)
        if not objection:
            things, misses = [*things, drawn], 0
            continue
        objections[thing.name][objection] += 1
        if (misses := misses + 1) == MISSES_BEFORE_RESTART:  # those before it may have taken the only room
            things, misses = list(placed), 0
    name, counts = max(objections.items(), key=lambda item: item[1].total())
    shares = "; ".join(f"{count / counts.total():.0%} {objection}" for objection, count in counts.most_common())
    raise InputError(
        f"There is no room for the {name} (of the spots tried: {shares}). Check the rig's guesses, or record again "
        "with more free surface in the arm's reach and in every camera's view."
    )


def _arm_objection(
    planner: Planner, region: Region, start: Array, things: list[Thing], grasped: bool, rng: np.random.Generator
) -> str | None:
    """Why the arm cannot work on the last of these things."""
    thing, index, poses = things[-1], len(things) - 1, _poses(planner.scene, things)
    if planner.spare_m(start, poses) < 0:
        return "under the arm"
    if region.eyes and all(planner.clearance.hidden(start, poses, index, eye) for eye in region.eyes):
        return "hidden from the fixed cameras"
    work = np.add(thing.position, (0, 0, 0 if grasped else thing.shape.size_m[2] / 2 + WORKING_HEIGHT_M))
    if not planner.in_reach(work):
        return "out of reach"
    if grasped:
        return None if planner.grasp(index, poses, rng) else "with no room to grasp it"
    joints = planner.over(work, 4 * FINGER_ROOM_M)
    return None if joints is not None and planner.spare_m(joints, poses, index) >= 0 else "with no room for the hand"


def usual_start(planner: Planner) -> Array:
    """The recording's first joints, drawn in just far enough to be within the model's limits and to touch nothing."""
    limits = planner.scene.limits
    recorded = np.clip(planner.scene.rig.motion.start, *limits.T)
    recorded[:-1] = np.clip(recorded[:-1], limits[:-1, 0] + 0.01, limits[:-1, 1] - 0.01)
    ready = np.append(planner.moved(planner.posture, np.array([0, 0, 0.25 * planner.reach_m])), recorded[-1])
    # An arm at rest lies folded on itself or on the table. One joint may free it; if not, all move together.
    single = np.eye(len(recorded))[:-1]
    ways = [*single, *-single, (ready - recorded) / max(np.abs(ready - recorded).max(), 1e-9)]
    shifts = [0, *(size * way for size in np.linspace(0.04, MAX_START_SHIFT_RAD, 10) for way in ways)]
    for shift in shifts:
        joints = recorded + shift
        if _within_limits(planner, joints) and planner.spare_m(joints, _poses(planner.scene, [])) >= 0:
            return np.asarray(joints)
    raise InputError(
        "In the recording's first pose, the arm would be inside the surface, a thing or itself. "
        "Check the overlays, or record again starting with the arm in free space."
    )


def draw_start(planner: Planner, rng: np.random.Generator) -> Array:
    """Joints near the usual start."""
    usual, props = usual_start(planner), _poses(planner.scene, planner.scene.props)
    for _ in range(10):
        joints = usual + np.append(rng.uniform(-1, 1, len(usual) - 1) * START_SPREAD_RAD, 0)
        if _within_limits(planner, joints) and planner.spare_m(joints, props) >= 0:
            return np.asarray(joints)
    return usual


def resting_height_m(upper: Shape, lower: Shape) -> float:
    """Of one shape's centre above another's, as it stands in the middle of it. In a dish it may stop on the wall."""
    if lower.kind != "dish":
        return (upper.size_m[2] + lower.size_m[2]) / 2
    radius, half = lower.size_m[0] / 2, lower.size_m[2] / 2
    feet = {
        "box": np.hypot(*upper.size_m[:2]),
        "cylinder": upper.size_m[0],
        "dish": upper.size_m[0] * upper.floor_share,
    }
    wall = (radius * lower.floor_share - DISH_WALL_M, radius - DISH_WALL_M)
    return float(np.interp(feet.get(upper.kind, 0) / 2, wall, (DISH_WALL_M - half, half))) + upper.size_m[2] / 2


def _within_limits(planner: Planner, joints: Array) -> bool:
    low, high = planner.scene.limits.T
    return bool(((low <= joints) & (joints <= high)).all())


def _poses(scene: Scene, first: Sequence[Thing]) -> Array:
    """Of all the scene's props: the first as given, and the others parked far overhead."""
    parked = [upright((index, 0, 10), 0) for index in range(len(first), len(scene.props))]
    return np.array([thing.base_from_thing for thing in first] + parked).reshape(-1, 4, 4)


def _footprint(thing: Thing, padding_m: float = 0.0) -> Array:
    half = np.array(thing.shape.size_m[:2]) / 2 + padding_m
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    round_corners = np.column_stack([np.cos(angles), np.sin(angles)])
    corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) if thing.shape.kind == "box" else round_corners
    cos, sin = np.cos(thing.yaw), np.sin(thing.yaw)
    return np.asarray((corners * half) @ [[cos, sin], [-sin, cos]] + thing.position[:2], np.float32)
