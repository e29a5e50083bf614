"""What a camera must show of a rollout, from its geometry alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import trimesh

from datafarm.admission.render.tones import grown
from datafarm.geometry.camera import Camera
from datafarm.geometry.cloth import FINER
from datafarm.geometry.mesh import Mesh, join, one_part, shape_mesh
from datafarm.geometry.poses import inverse
from datafarm.geometry.raster import project, rasterize
from datafarm.kernels import kernel
from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.robots.robot import Robot, robot_of
from datafarm.robots.surface import robot_mesh
from datafarm.simulation.bodies import Bodies
from datafarm.simulation.rollout import Prop, Rollout

BACKGROUND, UNSURE, ARM, FIRST_PROP = 0, 1, 2, 3
"""Labels. `UNSURE` is what hides things but has no trusty outline: the base, the `other` things, a wrist camera."""
LENS_M, STILL_M = 0.012, 1e-4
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
    robot = robot_of(rig)
    moving = Bodies(rollout)
    others = [thing for thing in rig.things if thing.role == "other"]
    shapes = [prop.shape for prop in rollout.props] + [thing.shape for thing in others]
    numbers = [*range(moving.links, moving.links + len(rollout.props)), *len(moving.owners) + np.arange(len(others))]
    rigid = join([_certain_parts(robot, camera), *map(shape_mesh, shapes, numbers)])
    behind = [screens] if screens else []
    mesh = join([moving.whole(rigid), *behind])
    links = np.where(robot.still, UNSURE, ARM)
    props = np.zeros(len(rollout.props))
    for label, parts in enumerate(wholes(rollout), FIRST_PROP):
        props[parts] = label
    label_of = np.concatenate(
        [np.append(links, props)[moving.owners], np.full(len(others), UNSURE), [BACKGROUND]]
    ).astype(np.uint8)
    # A cloth's motion is followed in patches that are large enough to show it.
    body_of = join([moving.whole(rigid, FINER), *behind]).face_body
    standing = np.array([*(thing.base_from_thing for thing in others), np.eye(4)])
    screening, spare = len(screens.faces) if screens else 0, None
    carried, zone = _carried(robot, arm), _wrist_zone(rig, robot)
    # Digits that change have no past. Nor, from close by, has a drawer that runs under its cabinet's crisp shadow.
    changing = moving.switched | np.pad(_drawers_moving(rollout), ((0, 0), (moving.links, 0))) & (not camera.fixed)
    for link_poses, body_poses, switched in zip(rollout.link_poses, moving.poses, changing, strict=True):
        poses = inverse(robot.camera_poses(camera, link_poses)) @ np.concatenate([body_poses, standing])
        found = rasterize(mesh, poses, camera)
        bodies, labels, foreground = _named(found.face, body_of, label_of, len(mesh.faces) - screening)
        riders, near_wrist = np.zeros((2, *bodies.shape), bool)
        if camera.fixed:
            spare = rasterize(carried, poses, camera, spare)
            riders = grown(spare.nearness > 1.01 * found.nearness, RIDER_MARGIN_PX)
            spare = rasterize(zone, poses, camera, spare)
            near_wrist = spare.nearness > found.nearness
            labels[(labels >= FIRST_PROP) & (riders | near_wrist)] = UNSURE
        elif misfits:
            spots = project(*misfits, poses, camera).round().astype(int)
            x, y = spots[((spots[:, :2] >= 0) & (spots[:, :2] < camera.size)).all(axis=1), :2].T
            riders[y, x] = True
            riders = grown(riders, 1)
        if switched.any():
            riders = riders | grown(np.append(switched[moving.owners], [False] * len(standing)).take(bodies), 1)
        yield Sight(labels, bodies, label_of, found.nearness, riders, near_wrist, poses, foreground)


@kernel
def _named(face: Array, body_of: Array, label_of: Array, first_screen: int) -> tuple[Array, Array, Array]:
    """Each pixel's body and label, and whether it is in the foreground."""
    bodies, labels = np.full(face.shape, -1, np.int16), np.full(face.shape, BACKGROUND, np.uint8)
    for y in range(face.shape[0]):
        for x in range(face.shape[1]):
            if face[y, x] >= 0:
                bodies[y, x] = body_of[np.uint32(face[y, x])]
                labels[y, x] = label_of[np.uint32(bodies[y, x])]
    return bodies, labels, (face >= 0) & (face < first_screen)


def _drawers_moving(rollout: Rollout) -> Array:
    """(frames, props): the hollow parts that have moved against their whole since the frame before."""
    names, moved = [prop.name for prop in rollout.props], np.zeros(rollout.prop_poses.shape[:2], bool)
    for number, prop in enumerate(rollout.props):
        if prop.whole and prop.shape.hollow:
            local = inverse(rollout.prop_poses[:, names.index(prop.whole)]) @ rollout.prop_poses[:, number]
            moved[1:, number] = np.abs(np.diff(local, axis=0)).max(axis=(1, 2)) > STILL_M
    return moved


def finger_links(rig: Rig) -> Array:
    """Those of the hand that have a joint between them and the wrist."""
    return np.flatnonzero(robot_of(rig).jaws)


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
    model, wrists = robot_mesh(robot), [robot.wrist(number) for number in range(len(robot.arms))]
    return join(
        [
            model.select(robot.accessories[model.face_body]),
            *([arm.select(np.isin(arm.face_body, wrists))] if arm else []),
        ]
    )


def _wrist_zone(rig: Rig, robot: Robot) -> Mesh:
    ball = trimesh.creation.icosphere(1, WRIST_RADIUS * robot.description.reach_m)
    places = [(camera.mount, camera.position) for camera in rig.cameras.values() if not camera.fixed]
    places += [(robot.links[robot.wrist(arm)], (0, 0, 0)) for arm in range(len(robot.arms))]
    return join([one_part(ball.vertices + at, ball.faces, robot.links.index(link), (0, 0, 0)) for link, at in places])


def _certain_parts(robot: Robot, camera: Camera) -> Mesh:
    """Without the model's camera mount, which a real arm may lack, and without what a wrist camera sits inside."""
    mesh = robot_mesh(robot)
    doubtful = robot.accessories[mesh.body]
    if not camera.fixed:
        close = np.linalg.norm(mesh.vertices - camera.position, axis=1) < LENS_M
        doubtful |= close & (mesh.body == robot.links.index(camera.mount))
    return mesh.select(~np.asarray(doubtful[mesh.faces].any(axis=1)))
