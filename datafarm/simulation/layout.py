"""Where props may stand and where the arm starts."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain

import cv2
import numpy as np

from datafarm.assembly import envelope, envelopes, posed
from datafarm.errors import InputError
from datafarm.geometry.poses import inverse, transform, turned, upright
from datafarm.geometry.shapes import DISH_WALL_M, Shape
from datafarm.records import Array, Record, Vector2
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

    def standing(self, parts: Sequence[Thing], xy: Array, yaw: float) -> list[Thing]:
        """A family on the surface, the same way up as it is now."""
        root, whole = parts[0], envelope(parts)
        foot_m = whole.position[2] - whole.shape.size_m[2] / 2
        height_m = root.position[2] - foot_m + self.rig.surface.height_m
        return posed(parts, turned((*xy, height_m), yaw, root.pitch, root.roll))

    def on_surface(self, points: Array) -> Array:
        return np.array([cv2.pointPolygonTest(self._outline, point[:2].tolist(), False) >= 0 for point in points])

    def seen(self, points: Array) -> Array:
        """Which points (points, 3) every fixed camera has in its picture."""
        seen = np.ones(len(points), bool)
        for camera, camera_from_base in self._views:
            seen &= camera.sees(transform(camera_from_base, points), PICTURE_MARGIN * camera.size[1])
        return seen

    def objection(self, thing: Thing, neighbours: Sequence[Thing] = ()) -> str | None:
        """Why the thing cannot stand where it is."""
        corners = _footprint(thing)
        if not self.on_surface(corners).all():
            return "off the surface"
        if cv2.pointPolygonTest(corners, self._axis_xy.tolist(), True) > -self._base_room_m:
            return "too near the robot's base"
        padded, neighbours = _footprint(thing, SPACING_M), envelopes(neighbours)
        if any(cv2.intersectConvexConvex(padded, _footprint(other))[0] > 0 for other in (*self._others, *neighbours)):
            return "too near another thing"
        if not self.seen(np.column_stack([corners, np.full(len(corners), thing.position[2])])).all():
            return "out of a camera's view"
        return None


def scatter(
    rig: Rig,
    loose: Sequence[Sequence[Thing]],
    graspable: Collection[str],
    placed: Sequence[Thing],
    rng: np.random.Generator,
    yaws: Vector2 = (-np.pi, np.pi),
) -> list[Thing]:
    """The `loose` families, each at a random spot that is free, in view and in reach, beside those already `placed`."""
    site = Site(rig, [*placed, *chain(*loose)])
    for thing in chain(*loose):
        widest_m = site.planner.gripper.widest_m
        if thing.name in graspable and min(thing.shape.size_m[:2]) + 2 * MIN_FINGER_ROOM_M > widest_m:
            raise InputError(
                f"The {thing.name} is {min(thing.shape.size_m[:2]) * 1000:.0f} mm across, too wide for a gripper that "
                f"opens to {widest_m * 1000:.0f} mm. Ask for another thing to be picked up, or if that size is "
                "wrong, correct its size_m in request.yaml."
            )
    region, things, done = site.region, list(placed), 0
    objections = {parts[0].name: Counter[str]() for parts in loose}
    misses = arm_tests = 0
    for _ in range(MAX_DRAWS):
        if done == len(loose):
            return things[len(placed) :]
        drawn = region.standing(loose[done], rng.uniform(region.low, region.high), rng.uniform(*yaws))
        if not (objection := region.objection(envelope(drawn), things)):
            if (arm_tests := arm_tests + 1) > MAX_ARM_TESTS:
                break
            objection = site.arm_objection(things, drawn, graspable, rng)
        if not objection:
            things, done, misses = [*things, *drawn], done + 1, 0
            continue
        objections[drawn[0].name][objection] += 1
        if (misses := misses + 1) == MISSES_BEFORE_RESTART:  # those before it may have taken the only room
            things, done, misses = list(placed), 0, 0
    name, counts = max(objections.items(), key=lambda item: item[1].total())
    shares = "; ".join(f"{count / counts.total():.0%} {objection}" for objection, count in counts.most_common())
    raise InputError(
        f"There is no room for the {name} (of the spots tried: {shares}). Check the rig's guesses, or record again "
        "with more free surface in the arm's reach and in every camera's view."
    )


class Site:
    """The region and the arm, for trying places for these props."""

    def __init__(self, rig: Rig, props: Sequence[Thing]) -> None:
        self.region, self.planner = Region(rig), Planner(Scene(rig, props))
        self._start = usual_start(self.planner)

    def arm_objection(
        self, there: Sequence[Thing], parts: Sequence[Thing], graspable: Collection[str], rng: np.random.Generator
    ) -> str | None:
        """Why the arm cannot work on this family, beside the props that are there."""
        planner, whole, poses = self.planner, envelope(parts), _poses(self.planner.scene, [*there, *parts])
        names = [prop.name for prop in planner.scene.props]
        index, eyes = names.index(whole.name), self.region.eyes
        if planner.spare_m(self._start, poses) < 0:
            return "under the arm"
        if eyes and all(planner.clearance.hidden(self._start, poses, index, eye) for eye in eyes):
            return "hidden from the fixed cameras"
        grasped = [names.index(part.name) for part in parts if part.name in graspable]
        work = np.add(whole.position, (0, 0, 0 if grasped else whole.shape.size_m[2] / 2 + WORKING_HEIGHT_M))
        if not planner.in_reach(work):
            return "out of reach"
        if grasped:
            return None if all(planner.grasp(part, poses, rng) for part in grasped) else "with no room to grasp it"
        joints = planner.over(work, 4 * FINGER_ROOM_M)
        return (
            None if joints is not None and planner.spare_m(joints, poses, index) >= 0 else "with no room for the hand"
        )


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
    if lower.kind == "bin":
        return (upper.size_m[2] - lower.size_m[2]) / 2 + DISH_WALL_M
    if lower.kind != "dish":
        return (upper.size_m[2] + lower.size_m[2]) / 2
    radius, half = lower.size_m[0] / 2, lower.size_m[2] / 2
    feet = {
        "box": np.hypot(*upper.size_m[:2]),
        "rod": upper.size_m[0],
        "cylinder": upper.size_m[0],
        "dish": upper.size_m[0] * upper.floor_share,
    }
    wall = (radius * lower.floor_share - DISH_WALL_M, radius - DISH_WALL_M)
    return float(np.interp(feet.get(upper.kind, 0) / 2, wall, (DISH_WALL_M - half, half))) + upper.size_m[2] / 2


def _within_limits(planner: Planner, joints: Array) -> bool:
    low, high = planner.scene.limits.T
    return bool(((low <= joints) & (joints <= high)).all())


def _poses(scene: Scene, placed: Sequence[Thing]) -> Array:
    """Of all the scene's props: these as given, and the others parked far overhead."""
    known = {thing.name: thing.base_from_thing for thing in placed}
    poses = [known.get(prop.name, upright((index, 0, 10), 0)) for index, prop in enumerate(scene.props)]
    return np.array(poses).reshape(-1, 4, 4)


def _footprint(thing: Thing, padding_m: float = 0.0) -> Array:
    half = np.array(thing.shape.size_m[:2]) / 2 + padding_m
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    round_corners = np.column_stack([np.cos(angles), np.sin(angles)])
    corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) if thing.shape.square else round_corners
    cos, sin = np.cos(thing.yaw), np.sin(thing.yaw)
    return np.asarray((corners * half) @ [[cos, sin], [-sin, cos]] + thing.position[:2], np.float32)
