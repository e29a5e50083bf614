"""What a camera must show of a rollout, from its geometry alone."""

from collections.abc import Iterator

import numpy as np
import trimesh

from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import Mesh, join, one_part, shape_mesh
from datafarm.geometry.poses import inverse
from datafarm.geometry.raster import rasterize
from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.robots.robot import Robot, load_robot
from datafarm.robots.surface import robot_mesh
from datafarm.simulation.rollout import Prop, Rollout

BACKGROUND, UNSURE, ARM, FIRST_PROP = 0, 1, 2, 3
"""Labels. `UNSURE` is what hides things but has no trusty outline: the base, the `other` things, a wrist camera."""
LENS_M = 0.012
RIDER_RADIUS = 0.1
"""As a share of the robot's reach."""


def label_maps(rig: Rig, camera: Camera, rollout: Rollout) -> Iterator[Array]:
    """For each frame, the label (height, width) of what every pixel sees."""
    robot = load_robot(rig.robot)
    others = [thing for thing in rig.things if thing.role == "other"]
    shapes = [prop.shape for prop in rollout.props] + [thing.shape for thing in others]
    solids = [shape_mesh(shape, len(robot.links) + index) for index, shape in enumerate(shapes)]
    mesh = join([_certain_parts(robot, camera), *solids])
    links = np.where(robot.model.body_weldid == 0, UNSURE, ARM)
    props = np.zeros(len(rollout.props))
    for label, parts in enumerate(wholes(rollout), FIRST_PROP):
        props[parts] = label
    by_body = np.concatenate([links, props, np.full(len(others), UNSURE)])
    by_face = np.append(by_body[mesh.face_body], BACKGROUND).astype(np.uint8)
    standing = np.array([thing.base_from_thing for thing in others]).reshape(-1, 4, 4)
    riders = _rider_zone(rig, robot)
    for link_poses, prop_poses in zip(rollout.link_poses, rollout.prop_poses, strict=True):
        poses = inverse(robot.camera_poses(camera, link_poses)) @ np.concatenate([link_poses, prop_poses, standing])
        found = rasterize(mesh, poses, camera)
        labels = by_face[found.face]
        if camera.fixed:
            labels[(labels >= FIRST_PROP) & (rasterize(riders, poses, camera).nearness > found.nearness)] = UNSURE
        yield labels


def wholes(rollout: Rollout) -> list[list[int]]:
    """The props, with the parts of one thing together: no edge need show between them."""
    names = [prop.whole or prop.name for prop in rollout.props]
    return [[index for index, name in enumerate(names) if name == whole] for whole in dict.fromkeys(names)]


def prop_colours(rig: Rig, camera: str, prop: Prop) -> Array:
    """(n, 3): its own colour, also in this camera's balance, and each that the recording shows it to have."""
    known = [thing for thing in rig.things if camera in thing.colours_seen]
    seen, usual = np.reshape([(t.colours_seen[camera][0], t.colour) for t in known], (-1, 2, 3)).sum(axis=0) + 50
    same = [thing for thing in rig.things if (thing.name, thing.colour) == (prop.name, prop.colour)]
    shown = [colour for thing in same for colours in thing.colours_seen.values() for colour in colours]
    return np.vstack([prop.colour, seen / usual * prop.colour, *shown])


def _rider_zone(rig: Rig, robot: Robot) -> Mesh:
    """Where a wrist may carry a camera, its bracket and its cable: the model's own mount, and balls for any other."""
    ball = trimesh.creation.icosphere(1, RIDER_RADIUS * robot.description.reach_m)
    places = [(camera.mount, camera.position) for camera in rig.cameras.values() if not camera.fixed]
    places.append((robot.description.wrist_link, (0, 0, 0)))
    balls = [one_part(ball.vertices + at, ball.faces, robot.links.index(link), (0, 0, 0)) for link, at in places]
    mesh = robot_mesh(robot)
    return join([*balls, mesh.select(robot.accessories[mesh.face_body])])


def _certain_parts(robot: Robot, camera: Camera) -> Mesh:
    """Without the model's camera mount, which a real arm may lack, and without what a wrist camera sits inside."""
    mesh = robot_mesh(robot)
    doubtful = robot.accessories[mesh.body]
    if not camera.fixed:
        close = np.linalg.norm(mesh.vertices - camera.position, axis=1) < LENS_M
        doubtful |= close & (mesh.body == robot.links.index(camera.mount))
    return mesh.select(~np.asarray(doubtful[mesh.faces].any(axis=1)))
