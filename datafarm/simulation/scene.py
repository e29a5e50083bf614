"""The MuJoCo model of a rig: its robot, its surface, the things kept clear of, and the props that a recipe placed."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from datafarm.assembly import parents, roots
from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse
from datafarm.records import Array
from datafarm.rig import Rig, Thing
from datafarm.robots.robot import Robot, robot_of
from datafarm.simulation.cloths import add_cloth
from datafarm.simulation.props import CONTACT, Geom, Layer, add_props, colliders, quaternion

HELD_RAD = 0.032  # the range of a joint that no action moves: just over the margin that the kinematics keep
MIN_STEP_RATE_HZ = 240  # a prop that is let go sinks in by one step's fall: about 2 mm from the greatest height
CAMERA_RADIUS_PER_REACH = 0.045  # a wrist camera's housing: 21 mm on an SO-101, 38 mm on a Panda


class Part(IntEnum):
    """What a geom belongs to. Prop `i` is `PROP + i`."""

    FINGER_A = 0
    FINGER_B = 1
    HAND = 2
    ARM = 3
    SURFACE = 4
    OBSTACLE = 5
    PROP = 6


class Scene:
    """Bodies are the robot's links, in order, then the props, and last the nodes of any cloth."""

    def __init__(self, rig: Rig, props: Sequence[Thing]) -> None:
        self.rig, self.props, self.robot = rig, tuple(props), robot_of(rig)
        self.limits = joint_limits(rig)
        spec = _arms_spec(self.robot).copy()
        self.steps_per_frame = int(np.ceil(MIN_STEP_RATE_HZ / rig.fps))
        spec.option.timestep = 1 / rig.fps / self.steps_per_frame
        fixed = {"contype": Layer.WORLD, "conaffinity": 0, "priority": 3, "condim": 6, **CONTACT}
        fixed["friction"] = (rig.surface.friction, 0.002, 0.001)
        spec.worldbody.add_geom(type=Geom.mjGEOM_PLANE, size=(0, 0, 1), pos=(0, 0, rig.surface.height_m), **fixed)
        for thing in rig.things:
            if thing.role == "other":
                frame = spec.worldbody.add_frame(pos=thing.position, quat=quaternion(thing.base_from_thing))
                for collider in colliders(thing.shape):
                    spec.worldbody.add_geom(**collider, **fixed).set_frame(frame)
        for camera in rig.cameras.values():
            if not camera.fixed:
                _guard(spec, self.robot, camera)
        add_props(spec, self.props)
        self._parents, root = parents(self.props), roots(self.props)
        self.kin: Array = root[:, None] == root
        """(props, props): which are parts of one thing."""
        self.model = self.rigid_model = spec.compile()
        """The second lacks the cloths."""
        self.first_prop = len(self.robot.links)
        self.geom_part = self._parts()
        self.geom_arm = np.full(self.model.ngeom, -1)
        for number, arm in enumerate(self.robot.arms):
            self.geom_arm[np.isin(self.model.geom_bodyid, arm.links[1:])] = number
        names = [prop.name for prop in self.props]
        self.displays = {number: names.index(prop.reads) for number, prop in enumerate(self.props) if prop.reads}
        """By a display's number, that of the prop whose load it shows."""
        self.cloths: dict[int, Array] = {}
        """By a cloth's number, the bodies of its nodes."""
        for number, prop in enumerate(self.props):
            if prop.shape.kind == "cloth":
                first = len(spec.bodies)
                add_cloth(spec, self.robot, prop, number)
                self.cloths[number] = np.arange(first, len(spec.bodies))
        if self.cloths:
            self.model = spec.compile()

    def qpos(self, joints: Array, base_from_props: Sequence[Array] | Array) -> Array:
        """Of the rigid model."""
        values = [self.robot.qpos(joints)]
        for index, (prop, placed) in enumerate(zip(self.props, base_from_props, strict=True)):
            if prop.rigid and not prop.mount:
                values += [placed[:3, 3], quaternion(placed)]
            elif prop.mount and prop.mount.kind != "weld":
                values.append(np.array([self.joint_value(index, base_from_props)]))
        return np.concatenate(values)

    def joint_value(self, prop: int, base_from_props: Sequence[Array] | Array) -> float:
        mount, parent = self.props[prop].mount, self._parents[prop]
        if mount is None or parent is None:
            return 0.0
        return mount.value_of(inverse(base_from_props[parent]) @ base_from_props[prop])

    def _parts(self) -> Array:
        body = self.model.geom_bodyid
        parts = np.where(self.model.geom_contype & Layer.HAND, Part.HAND, Part.ARM)
        for finger, link in enumerate(self.robot.description.gripper.fingertips):
            links = [self.robot.link(link, arm) for arm in range(len(self.robot.arms))]
            parts[np.isin(body, links) & (parts == Part.HAND)] = finger
        parts[body == 0] = Part.OBSTACLE
        parts[self.model.geom_type == int(Geom.mjGEOM_PLANE)] = Part.SURFACE
        return np.where(body >= self.first_prop, Part.PROP + body - self.first_prop, parts)


def joint_limits(rig: Rig) -> Array:
    """(joints, 2): the model's, less what the recording's units cannot say, since the real robot cannot go there."""
    robot = robot_of(rig)
    units, (low, high) = robot.description.units[rig.units], robot.limits.T
    largest = units.largest or np.inf
    values = np.where(robot.grips[:, None], units.gripper_range, (-largest, largest)).T
    for joint_map in (rig.state_map, rig.action_map):
        ends = np.sort(values * joint_map.scale + joint_map.offset, axis=0)
        low, high = np.maximum(low, ends[0]), np.minimum(high, ends[1])
    held = np.array([column is None for column in rig.action_map.columns])
    at = np.array(rig.action_map.offset)
    return np.column_stack([np.where(held, at - HELD_RAD, low), np.where(held, at + HELD_RAD, high)])


@cache
def _arms_spec(robot: Robot) -> mujoco.MjSpec:
    one = bare_spec(robot.single)
    if robot.single is robot:
        return one
    spec = mujoco.MjSpec()
    spec.option, spec.memory = one.option, one.memory
    for number, (arm, base) in enumerate(zip(robot.arms, robot.bases, strict=True)):
        own, (side, other) = one.copy(), _sides(number)
        for geom in (geom for geom in own.geoms if geom.conaffinity):
            geom.contype, geom.conaffinity = geom.contype | side, geom.conaffinity | other
        spec.attach(own, prefix=arm.prefix, frame=spec.worldbody.add_frame(pos=base[:3, 3], quat=quaternion(base)))
    spec.compile()
    return spec


def _sides(arm: int) -> tuple[Layer, Layer]:
    """An arm's own layer, and the other's. A hand passes through itself, but not through its twin."""
    return (Layer.RIGHT, Layer.LEFT) if arm else (Layer.LEFT, Layer.RIGHT)


@cache
def bare_spec(robot: Robot) -> mujoco.MjSpec:
    """One arm without its visual meshes, which take most of the time to compile. Copy it before changing it."""
    spec, full = robot.spec(), robot.model
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    spec.option.iterations, spec.option.ls_iterations = 50, 50
    spec.memory = 2**24
    hand = {robot.description.tool.link} | {
        body.name for body in spec.body(robot.description.tool.link).find_all("body")
    }
    # The base and the first link may stand below the surface, as they do beside a raised board.
    mounted = full.joint(robot.joint_names[0]).bodyid[0]
    for index, name in enumerate(robot.links[1:], 1):
        body = spec.body(name)
        body.explicitinertial, body.gravcomp, body.fullinertia = True, 1, [np.nan] * 6
        body.mass, body.inertia = full.body_mass[index], full.body_inertia[index]
        body.ipos, body.iquat = full.body_ipos[index], full.body_iquat[index]
        for number, geom in enumerate(list(body.geoms), full.body_geomadr[index]):
            if not (geom.contype or geom.conaffinity):
                spec.delete(geom)
            elif geom.meshname and geom.type != Geom.mjGEOM_MESH:  # every scene would carry the mesh that it fits
                geom.meshname, geom.alt.type = "", mujoco.mjtOrientation.mjORIENTATION_QUAT
                geom.pos, geom.quat, geom.size = full.geom_pos[number], full.geom_quat[number], full.geom_size[number]
        if index < mounted and not body.geoms:
            body.add_geom(type=Geom.mjGEOM_BOX, **_bounding_box(full, index)).conaffinity = 0
        for geom in body.geoms:
            geom.contype = Layer.HAND if name in hand else Layer.ARM
            geom.conaffinity = Layer.ARM | Layer.WORLD if index > mounted else 0
    used = {geom.meshname for geom in spec.geoms}
    for mesh in list(spec.meshes):
        if mesh.name not in used:
            spec.delete(mesh)
    spec.compile()
    return spec


def _bounding_box(model: mujoco.MjModel, body: int) -> dict[str, Any]:
    points = []
    for geom in np.flatnonzero(model.geom_bodyid == body):
        first, count = model.mesh_vertadr[model.geom_dataid[geom]], model.mesh_vertnum[model.geom_dataid[geom]]
        turn = Rotation.from_quat(model.geom_quat[geom], scalar_first=True)
        points.append(turn.apply(model.mesh_vert[first : first + count]) + model.geom_pos[geom])
    low, high = np.concatenate(points).min(axis=0), np.concatenate(points).max(axis=0)
    # Only its foot: higher up, the next links turn inside this box.
    high[2] = min(high[2], low[2] + (high[2] - low[2]) / 3)
    return {"pos": (low + high) / 2, "size": (high - low) / 2}


def _guard(spec: mujoco.MjSpec, robot: Robot, camera: Camera) -> None:
    """Room for a wrist camera, behind its lens, and for a bracket from there to the link's axis."""
    radius_m, (side, other) = CAMERA_RADIUS_PER_REACH * robot.description.reach_m, _sides(robot.arm_of(camera.mount))
    housing = np.array(camera.position) - camera.mount_from_camera[:3, 2] * radius_m / 2
    layers = {"contype": Layer.CAMERA | side, "conaffinity": Layer.WORLD | other, "mass": 0}
    link = spec.body(camera.mount)
    link.add_geom(type=Geom.mjGEOM_SPHERE, pos=housing, size=(radius_m, 0, 0), **layers)
    if np.hypot(*housing[:2]) > radius_m:
        link.add_geom(
            type=Geom.mjGEOM_CAPSULE, fromto=(*housing, 0, 0, housing[2]), size=(radius_m / 3, 0, 0), **layers
        )
