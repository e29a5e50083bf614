"""Where props may stand and where the arm starts."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import chain

import cv2
import numpy as np

from datafarm.assembly import envelope, envelopes, posed
from datafarm.errors import InputError
from datafarm.geometry.poses import inverse, transform, turned, upright
from datafarm.geometry.shapes import Shape
from datafarm.records import Array, Record, Vector2, Vector3
from datafarm.rig import Rig, Thing
from datafarm.robots.robot import robot_of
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
        robot = robot_of(rig)
        self.axes = np.array([axis_xy(robot, arm) for arm in range(len(robot.arms))])
        self._base_room_m = BASE_ROOM_PER_REACH * robot.description.reach_m
        furthest = MAX_DISTANCE_PER_REACH * robot.description.reach_m
        within = robot.bases[:, :2, 3].min(axis=0) - furthest, robot.bases[:, :2, 3].max(axis=0) + furthest
        self.low, self.high = np.clip([self._outline.min(axis=0), self._outline.max(axis=0)], *within)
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

    def nearest_arm(self, point: Array | Vector3) -> int:
        return int(np.linalg.norm(self.axes - point[:2], axis=1).argmin())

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
        if any(cv2.pointPolygonTest(corners, axis, True) > -self._base_room_m for axis in self.axes.tolist()):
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
    arms: Sequence[int] = (0,),
) -> list[Thing]:
    """The `loose` families, each at a random spot that is free, in view and in reach, beside those already `placed`."""
    site = Site(rig, [*placed, *chain(*loose)])
    for thing in chain(*loose):
        widest_m = site.planners[0].gripper.widest_m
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
            objection = site.arm_objection(things, drawn, graspable, rng, arms)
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
    """The region and the arms, for trying places for these props."""

    def __init__(self, rig: Rig, props: Sequence[Thing]) -> None:
        self.region, self.planners = Region(rig), planners_of(Scene(rig, props))
        self._start = usual_start(self.planners)

    def arm_objection(
        self,
        there: Sequence[Thing],
        parts: Sequence[Thing],
        graspable: Collection[str],
        rng: np.random.Generator,
        arms: Sequence[int],
    ) -> str | None:
        """Why not each of these arms can work on this family, beside the props that are there."""
        first, whole = self.planners[0], envelope(parts)
        poses, names = _poses(first.scene, [*there, *parts]), [prop.name for prop in first.scene.props]
        index, eyes = names.index(whole.name), self.region.eyes
        if any(planner.spare_m(self._start[planner.joints], poses) < 0 for planner in self.planners):
            return "under the arm"
        if eyes and all(first.clearance.hidden(self._start[first.joints], poses, index, eye) for eye in eyes):
            return "hidden from the fixed cameras"
        grasped = [names.index(part.name) for part in parts if part.name in graspable]
        top = np.add(whole.position, (0, 0, whole.shape.size_m[2] / 2 + WORKING_HEIGHT_M))
        spots = poses[grasped, :3, 3] if grasped else [top]
        if grasped and self.region.nearest_arm(spots[0]) not in arms:
            return "nearer the other arm"
        for planner in (self.planners[arm] for arm in arms):
            if not all(map(planner.in_reach, spots)):
                return "out of reach"
            if not all(planner.grasp(part, poses, rng) for part in grasped):
                return "with no room to grasp it"
            if not grasped and (
                (over := planner.over(top, 4 * FINGER_ROOM_M)) is None or planner.spare_m(over, poses, index) < 0
            ):
                return "with no room for the hand"
        return None


def planners_of(scene: Scene) -> list[Planner]:
    return [Planner(scene, arm) for arm in range(len(scene.robot.arms))]


def usual_start(planners: Sequence[Planner]) -> Array:
    """Of all the arms, which are also told of it."""
    return _each(planners, _freed)


def draw_start(planners: Sequence[Planner], rng: np.random.Generator) -> Array:
    """Joints near the usual start."""
    return _each(planners, lambda planner: _near_usual(planner, rng))


def _each(planners: Sequence[Planner], start_of: Callable[[Planner], Array]) -> Array:
    joints = np.array(planners[0].scene.rig.motion.start)
    for planner in planners:
        planner.clearance.all_joints = joints
        joints[planner.joints] = start_of(planner)
    return joints.copy()


def _freed(planner: Planner) -> Array:
    """The recording's first joints, drawn in just far enough to be within the model's limits and to touch nothing."""
    limits = planner.limits
    recorded = np.clip(planner.scene.rig.motion.start[planner.joints], *limits.T)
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


def _near_usual(planner: Planner, rng: np.random.Generator) -> Array:
    usual, props = _freed(planner), _poses(planner.scene, planner.scene.props)
    for _ in range(10):
        joints = usual + np.append(rng.uniform(-1, 1, len(usual) - 1) * START_SPREAD_RAD, 0)
        if _within_limits(planner, joints) and planner.spare_m(joints, props) >= 0:
            return np.asarray(joints)
    return usual


def resting_height_m(upper: Shape, lower: Shape) -> float:
    """Of one shape's centre above another's, as it stands in the middle of it. In a dish it may stop on the wall."""
    if lower.kind == "bin":
        return (upper.size_m[2] - lower.size_m[2]) / 2 + lower.floor_m
    if not lower.hollow:
        return (upper.size_m[2] + lower.size_m[2]) / 2
    radius, half = lower.size_m[0] / 2, lower.size_m[2] / 2
    feet = {
        "box": np.hypot(*upper.size_m[:2]),
        "rod": upper.size_m[0],
        "cylinder": upper.size_m[0],
        **dict.fromkeys(("dish", "cup"), upper.size_m[0] * upper.floor_share),
    }
    wall = (lower.inner_floor_m, radius - lower.wall_m)
    return float(np.interp(feet.get(upper.kind, 0) / 2, wall, (lower.floor_m - half, half))) + upper.size_m[2] / 2


def _within_limits(planner: Planner, joints: Array) -> bool:
    low, high = planner.limits.T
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
