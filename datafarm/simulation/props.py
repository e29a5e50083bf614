"""Props as MuJoCo bodies."""

from collections.abc import Iterator, Sequence
from enum import IntFlag
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from datafarm.assembly import family
from datafarm.geometry.poses import inverse, pose, transform
from datafarm.geometry.shapes import FRUIT_FOOT, Shape
from datafarm.records import Array
from datafarm.rig import Mount, Thing

DISH_SEGMENTS = 16
# MuJoCo's contacts give way in proportion to force over mass, so a light prop in a firm grip needs hard ones.
CONTACT = {"solref": (0.006, 1), "solimp": (0.96, 0.995, 0.001, 0.5, 2)}
GRAVITY_M_S2 = 9.81
HOLDS, DRAGS = 1.2, 0.3
"""A joint's friction: this many times the most that gravity can do to it, and this share of the weight besides."""

Geom = mujoco.mjtGeom


class Layer(IntFlag):
    WORLD = 1
    ARM = 2
    HAND = 4
    CAMERA = 8
    PROP = 16
    LEFT = 32
    RIGHT = 64


def add_props(spec: mujoco.MjSpec, props: Sequence[Thing]) -> None:
    """A mark or a cloth gets a body that is empty and stays put."""
    bodies: dict[str, mujoco.MjsBody] = {}
    for prop in props:
        if mount := prop.mount:
            body = bodies[mount.parent].add_body(pos=mount.centre, quat=quaternion(mount.parent_from_part(0)))
            if mount.kind != "weld":
                _add_joint(body, mount, family(props, prop.name), bool(spec.compiler.degree))
        else:
            body = spec.worldbody.add_body(pos=prop.position, quat=quaternion(prop.base_from_thing))
            if prop.rigid:
                body.add_freejoint()
        bodies[prop.name] = body
        pieces = list(colliders(prop.shape)) if prop.rigid else []
        for collider in pieces:
            body.add_geom(
                **collider,
                **CONTACT,
                mass=prop.mass_kg / len(pieces),
                friction=(prop.friction, 0.005, 0.001),
                condim=6 if prop.shape.rolls else 4,
                priority=2,
                contype=Layer.PROP,
                conaffinity=~Layer(0),
            )


def _add_joint(body: mujoco.MjsBody, mount: Mount, carried: list[Thing], in_degrees: bool) -> None:
    """It stays wherever it is left, like a laptop's lid or a drawer, unless it has a spring."""
    part_from_parent = inverse(mount.parent_from_part(0))
    pivot, axis = transform(part_from_parent, np.array(mount.pivot)), part_from_parent[:3, :3] @ mount.direction
    part_from_base = inverse(carried[0].base_from_thing)
    masses = np.array([part.mass_kg for part in carried])
    if mount.kind == "hinge":
        centres = transform(part_from_base, np.array([part.position for part in carried]))
        levers = np.linalg.norm(np.cross(centres - pivot, axis), axis=1)
        friction = GRAVITY_M_S2 * masses @ (HOLDS * levers + DRAGS * max(carried[0].shape.size_m) / 10)
    else:
        friction = GRAVITY_M_S2 * masses.sum() * (HOLDS * abs(part_from_base[:3, 2] @ axis) + DRAGS)
    body.add_joint(
        type=mujoco.mjtJoint.mjJNT_HINGE if mount.kind == "hinge" else mujoco.mjtJoint.mjJNT_SLIDE,
        pos=pivot,
        axis=axis,
        range=np.degrees(mount.limits) if in_degrees and mount.kind == "hinge" else mount.limits,
        limited=True,
        frictionloss=0 if mount.spring else friction,
        stiffness=mount.spring,
        springref=GRAVITY_M_S2 * masses.sum() * (part_from_base[:3, 2] @ axis) / (mount.spring or np.inf),
        damping=2 * np.sqrt(mount.spring * masses.sum()),
        armature=0,
        solref_limit=CONTACT["solref"],
        solimp_limit=CONTACT["solimp"],
        solref_friction=CONTACT["solref"],
        solimp_friction=(0.9999, 0.9999, 0.001, 0.5, 2),
    )


def colliders(shape: Shape) -> Iterator[dict[str, Any]]:
    half = np.array(shape.size_m) / 2
    if shape.kind == "box":
        yield {"type": Geom.mjGEOM_BOX, "size": half}
    elif shape.kind == "bin":
        yield from ({"type": Geom.mjGEOM_BOX, "size": size / 2, "pos": centre} for centre, size in shape.boards())
    elif shape.kind == "sphere":
        yield {"type": Geom.mjGEOM_SPHERE, "size": (half[2], 0, 0)}
    elif shape.kind == "fruit":
        yield {"type": Geom.mjGEOM_ELLIPSOID, "size": half * (1, 1, 0.99)}
        yield {"type": Geom.mjGEOM_CYLINDER, "size": (FRUIT_FOOT * half[0], half[2] / 2, 0), "pos": -half * (0, 0, 0.5)}
    elif shape.kind == "rod":
        along = max(half[0] - half[2], 1e-4)
        yield {"type": Geom.mjGEOM_CAPSULE, "size": (half[2], 0, 0), "fromto": (-along, 0, 0, along, 0, 0)}
    elif shape.kind == "cylinder":
        yield {"type": Geom.mjGEOM_CYLINDER, "size": (half[0], half[2], 0)}
    else:
        floor, wall = half[0] * shape.floor_share, min(shape.wall_m, half[2])
        turns = Rotation.from_rotvec(np.outer(np.arange(DISH_SEGMENTS), (0, 0, 2 * np.pi / DISH_SEGMENTS)))
        yield {"type": Geom.mjGEOM_CYLINDER, "size": (floor, wall / 2, 0), "pos": (0, 0, wall / 2 - half[2])}
        if shape.kind == "cup":
            raised = (shape.inner_floor_m, wall, 0)
            yield {"type": Geom.mjGEOM_CYLINDER, "size": raised, "pos": (0, 0, shape.floor_m - wall - half[2])}
        # Planks, whose inner faces touch the cone that is drawn.
        foot, rim = np.array([floor - wall, 0, wall - half[2]]), np.array([half[0] - wall, 0, half[2]])
        length = np.linalg.norm(rim - foot)
        along = (rim - foot) / length
        outward = np.array([along[2], 0, -along[0]])
        thickness = wall * max(along[2], 0.5)
        plank = pose(np.column_stack([outward, (0, 1, 0), along]), (foot + rim + outward * thickness) / 2)
        widest = (half[0] + floor) / 2 if shape.kind == "cup" else half[0]  # or their corners would catch in another
        size = (thickness / 2, widest * np.tan(np.pi / DISH_SEGMENTS), length / 2)
        for turn in turns:
            turned = pose(turn.as_matrix(), (0, 0, 0)) @ plank
            yield {"type": Geom.mjGEOM_BOX, "size": size, "pos": turned[:3, 3], "quat": quaternion(turned)}


def quaternion(a_from_b: Array) -> Array:
    result = np.empty(4)
    mujoco.mju_mat2Quat(result, a_from_b[:3, :3].flatten())
    return result
