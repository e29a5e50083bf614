"""What a camera must show of a rollout, from its geometry alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import trimesh

from datafarm.admission.render.tones import grown
from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import Mesh, join, one_part, shape_mesh
from datafarm.geometry.poses import inverse
from datafarm.geometry.raster import project, rasterize
from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.robots.robot import Robot, load_robot
from datafarm.robots.surface import robot_mesh
from datafarm.simulation.rollout import Prop, Rollout

BACKGROUND, UNSURE, ARM, FIRST_PROP = 0, 1, 2, 3
"""Labels. `UNSURE` is what hides things but has no trusty outline: the base, the `other` things, a wrist camera."""
LENS_M = 0.012
WRIST_RADIUS = 0.1
"""As a share of the robot's reach."""
RIDER_MARGIN_PX = 3


@dataclass(frozen=True)
class Sight:
    """One state in one camera. The pictures are (height, width)."""

    labels: Array
    bodies: Array
    """The index in `poses` of what each pixel sees, or -1."""
    label_of: Array
    """By that index."""
    nearness: Array
    riders: Array
    """Where the camera, bracket and cable on the wrist may show. The model lacks them, and their shape is rough."""
    near_wrist: Array
    """Where a renderer that knows them otherwise may draw them."""
    poses: Array
    """`camera_from_body`, with the base's last."""
    foreground: Array
    """Where a body shows. A screen must stay as still and as real as any background, and is not one."""


def sights(
    rig: Rig,
    camera: Camera,
    rollout: Rollout,
    arm: Mesh | None = None,
    screens: Mesh | None = None,
    misfits: tuple[Array, Array] | None = None,
) -> Iterator[Sight]:
    """`arm` is the moving links as the recording shows them, with what rides on the wrist. `screens` hide them.

    `misfits` are points on links at which the real hand is not the model's shape.
    """
    robot = load_robot(rig.robot)
    others = [thing for thing in rig.things if thing.role == "other"]
    shapes = [prop.shape for prop in rollout.props] + [thing.shape for thing in others]
    solids = [shape_mesh(shape, len(robot.links) + index) for index, shape in enumerate(shapes)]
    mesh = join([_certain_parts(robot, camera), *solids, *([screens] if screens else [])])
    links = np.where(robot.model.body_weldid == 0, UNSURE, ARM)
    props = np.zeros(len(rollout.props))
    for label, parts in enumerate(wholes(rollout), FIRST_PROP):
        props[parts] = label
    label_of = np.concatenate([links, props, np.full(len(others), UNSURE), [BACKGROUND]]).astype(np.uint8)
    body_of = np.append(mesh.face_body, -1).astype(np.int16)
    standing = np.array([*(thing.base_from_thing for thing in others), np.eye(4)])
    backdrop = np.arange(len(mesh.faces) + 1) >= len(mesh.faces) - (len(screens.faces) if screens else 0)
    carried, zone = _carried(robot, arm), _wrist_zone(rig, robot)
    for link_poses, prop_poses in zip(rollout.link_poses, rollout.prop_poses, strict=True):
        poses = inverse(robot.camera_poses(camera, link_poses)) @ np.concatenate([link_poses, prop_poses, standing])
        found = rasterize(mesh, poses, camera)
        bodies = body_of.take(found.face)
        labels, (riders, near_wrist) = label_of.take(bodies), np.zeros((2, *bodies.shape), bool)
        if camera.fixed:
            riders = grown(rasterize(carried, poses, camera).nearness > 1.01 * found.nearness, RIDER_MARGIN_PX)
            near_wrist = rasterize(zone, poses, camera).nearness > found.nearness
            labels[(labels >= FIRST_PROP) & (riders | near_wrist)] = UNSURE
        elif misfits:
            spots = project(*misfits, poses, camera).round().astype(int)
            x, y = spots[((spots[:, :2] >= 0) & (spots[:, :2] < camera.size)).all(axis=1), :2].T
            riders[y, x] = True
            riders = grown(riders, 1)
        yield Sight(labels, bodies, label_of, found.nearness, riders, near_wrist, poses, ~backdrop.take(found.face))


def finger_links(rig: Rig) -> Array:
    """Those of the hand that have a joint between them and the wrist."""
    robot = load_robot(rig.robot)
    welds = robot.model.body_weldid
    return np.flatnonzero(robot.hand & (welds != welds[robot.links.index(robot.description.wrist_link)]))


def wholes(rollout: Rollout) -> list[list[int]]:
    """The props, with the parts of one thing together: no edge need show between them."""
    names = [prop.family for prop in rollout.props]
    return [[index for index, name in enumerate(names) if name == whole] for whole in dict.fromkeys(names)]


def prop_colours(rig: Rig, camera: str, prop: Prop) -> Array:
    """(n, 3): its own colour, also in this camera's balance, and each that the recording shows it to have."""
    known = [thing for thing in rig.things if camera in thing.colours_seen]
    seen, usual = np.reshape([(t.colours_seen[camera][0], t.colour) for t in known], (-1, 2, 3)).sum(axis=0) + 50
    same = [thing for thing in rig.things if (thing.name, thing.colour) == (prop.name, prop.colour)]
    shown = [colour for thing in same for colours in thing.colours_seen.values() for colour in colours]
    return np.vstack([prop.colour, seen / usual * prop.colour, *shown])


def _carried(robot: Robot, arm: Mesh | None) -> Mesh:
    """The model's own camera mount, and the wrist as it was seen."""
    model, wrist = robot_mesh(robot), robot.links.index(robot.description.wrist_link)
    return join(
        [model.select(robot.accessories[model.face_body]), *([arm.select(arm.face_body == wrist)] if arm else [])]
    )


def _wrist_zone(rig: Rig, robot: Robot) -> Mesh:
    ball = trimesh.creation.icosphere(1, WRIST_RADIUS * robot.description.reach_m)
    places = [(camera.mount, camera.position) for camera in rig.cameras.values() if not camera.fixed]
    places.append((robot.description.wrist_link, (0, 0, 0)))
    return join([one_part(ball.vertices + at, ball.faces, robot.links.index(link), (0, 0, 0)) for link, at in places])


def _certain_parts(robot: Robot, camera: Camera) -> Mesh:
    """Without the model's camera mount, which a real arm may lack, and without what a wrist camera sits inside."""
    mesh = robot_mesh(robot)
    doubtful = robot.accessories[mesh.body]
    if not camera.fixed:
        close = np.linalg.norm(mesh.vertices - camera.position, axis=1) < LENS_M
        doubtful |= close & (mesh.body == robot.links.index(camera.mount))
    return mesh.select(~np.asarray(doubtful[mesh.faces].any(axis=1)))
