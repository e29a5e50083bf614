"""What there is to see in the studio: the room, the things on the table, and the robot with its wrist camera."""

from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.studio import textures
from benchmarks.studio.solids import Solid, cable, can, dish, rounded_box
from benchmarks.studio.stage import BASE_UNDERSIDE_M, MAT_THICKNESS_M, WRIST_LINK, Colour, Prop, Stage
from datafarm.records import Array, Vector3
from datafarm.robots.robot import load_robot

WALL_X_M = -0.3
TABLE_M = (1.0, 1.5)
MAT_M = (0.34, 0.54)
VISUAL_GROUP = 2
BLACK = (30, 30, 32)
LEADER, CAMERA_MOUNT = "leader_", "camera_mount"
HAND = (WRIST_LINK, "moving_jaw_so101_v1")
DRAFT_ARM_M, DRAFT_HAND_M = 0.004, 0.0015
"""About a draft's pixel, in the nearest camera."""


class Part(NamedTuple):
    solid: Solid
    colour: Colour
    roughness: float = 0.25


class Sheet(NamedTuple):
    """A textured rectangle. The texture's columns run along `right`, and it faces `right` x `up`."""

    centre: Vector3
    right: Vector3
    up: Vector3
    texture: Array
    roughness: float = 0.5


def sheets(stage: Stage) -> Iterator[Sheet]:
    rng = np.random.default_rng([stage.seed, 0x5EE])
    top, (depth, width) = stage.table_height_m, TABLE_M
    yield Sheet(
        (WALL_X_M + depth / 2, 0, top), (0, width / 2, 0), (-depth / 2, 0, 0), textures.wood(rng, stage.wood), 0.22
    )
    yield Sheet((0, 0, top - 0.74), (0, 3, 0), (-2, 0, 0), textures.wood(rng, (128, 112, 98), (768, 1152)))
    wall = textures.plaster(rng, stage.wall)
    yield Sheet((WALL_X_M, 0, 0), (0, 2, 0), (0, 0, 0.8), wall)
    for side in (-1, 1):
        yield Sheet((1, 2 * side, 0), (1.5 * side, 0, 0), (0, 0, 0.8), wall)
    if stage.mat:
        deep, wide = _mat_m(stage)
        mat = textures.cutting_mat(rng, stage.mat, (deep, wide))
        yield Sheet((0.085 + deep / 2, 0, stage.surface_height_m), (0, wide / 2, 0), (-deep / 2, 0, 0), mat)
    if stage.cloth:
        cloth, middle = textures.flowers(rng, stage.cloth), (WALL_X_M + depth / 2, 0, stage.surface_height_m + 0.0002)
        yield Sheet(middle, (0, width / 2, 0), (-depth / 2, 0, 0), cloth, 0.6)
    yield Sheet((-0.07, 0.4, top + 0.0003), (0.018, 0.072, 0), (-0.102, 0.025, 0), textures.notes(rng))


def _mat_m(stage: Stage) -> tuple[float, float]:
    return stage.mat_scale * MAT_M[0], stage.mat_scale * MAT_M[1]


def furniture(stage: Stage) -> Iterator[Part]:
    """The table's body, and clutter outside the arm's work area."""
    rng = np.random.default_rng([stage.seed, 0xC1A])
    top = stage.table_height_m

    def slab(size_m: Vector3, x: float, y: float, bottom: float, yaw: float = 0) -> Solid:
        turn = Rotation.from_euler("z", yaw).as_matrix()
        return rounded_box(size_m, min(0.002, min(size_m) / 3)).moved((x, y, bottom + size_m[2] / 2), turn)

    yield Part(slab((*TABLE_M, 0.028), WALL_X_M + TABLE_M[0] / 2, 0, top - 0.0282), stage.wood)
    if stage.mat:
        yield Part(
            slab((*_mat_m(stage), MAT_THICKNESS_M), 0.085 + _mat_m(stage)[0] / 2, 0, top - 0.0001), stage.mat, 0.5
        )
    if top < BASE_UNDERSIDE_M:
        yield Part(slab((0.15, 0.2, BASE_UNDERSIDE_M - top), 0, 0, top), (204, 176, 130), 0.5)

    x, y = np.array([-0.17, -0.42]) + rng.uniform(-0.02, 0.02, 2)
    for level, cover in enumerate([(52, 66, 98), (150, 118, 70)]):
        bottom, yaw = top + 0.024 * level, rng.uniform(-0.25, 0.25)
        yield Part(slab((0.144, 0.204, 0.02), x, y, bottom + 0.002, yaw), (226, 220, 204), 0.6)
        for height in (0, 0.022):
            yield Part(slab((0.15, 0.21, 0.002), x, y, bottom + height, yaw), cover, 0.35)

    mug = np.array([-0.17, 0.23, top]) + np.append(rng.uniform(-0.02, 0.02, 2), 0)
    handle = np.array([(0, 0.037, 0.074), (0, 0.06, 0.072), (0, 0.067, 0.048), (0, 0.056, 0.026), (0, 0.037, 0.02)])
    yield Part(can(0.04, 0.092, 0.004).moved(mug), (96, 124, 138), 0.08)
    yield Part(cable(handle + mug, 0.005), (96, 124, 138), 0.08)
    yield Part(
        can(0.036, 0.02, 0.011).moved((rng.uniform(0.0, 0.04), -0.25 * len(stage.stands), top)), (196, 170, 120), 0.4
    )
    pen = Rotation.from_euler("yz", [np.pi / 2, rng.uniform(-0.6, 0.0)]).as_matrix()
    yield Part(can(0.0045, 0.135).moved((0.02, 0.37, top + 0.005), pen), BLACK, 0.15)

    yield Part(slab((0.05, 0.11, 0.03), -0.24, -0.16, top, 0.2), BLACK, 0.4)
    lead = [(-0.035, 0, 0.04), (-0.08, 0.005, top + 0.016), (-0.13, 0.04, top + 0.004), (-0.2, 0.02, top + 0.003)]
    yield Part(cable(np.array([*lead, (-0.245, -0.05, top + 0.006), (-0.25, -0.11, top + 0.014)]), 0.0022), BLACK)


def bodies(stage: Stage, model: mujoco.MjModel, draft: bool = False) -> dict[str, list[Part]]:
    """Everything that moves, by body and in its frame. `model` is one arm's."""
    found = {"object": [_prop(stage.object)], "goal": [_prop(stage.goal)]}
    for index in np.flatnonzero(model.geom_group == VISUAL_GROUP):
        geom = model.geom(index)
        mesh = model.mesh(geom.dataid[0])
        vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
        solid = Solid(vertices, faces).moved(geom.pos, Rotation.from_quat(geom.quat, scalar_first=True).as_matrix())
        if draft:
            solid = solid.welded(DRAFT_HAND_M if model.body(geom.bodyid[0]).name in HAND else DRAFT_ARM_M)
        part = Part(solid, BLACK, 0.3) if mesh.name.startswith("sts3215") else Part(solid, stage.plastic, 0.18)
        for arm in load_robot(stage.robot).arms:
            found.setdefault(arm.prefix + model.body(geom.bodyid[0]).name, []).append(part)
        if stage.leader and model.body(geom.bodyid[0]).name != CAMERA_MOUNT:
            found.setdefault(LEADER + model.body(geom.bodyid[0]).name, []).append(part)
    if stage.hand:
        found["hand"] = list(_hand())
    for camera in stage.cameras.values():
        if camera.mount != "base":
            turn = camera.mount_from_camera[:3, :3]
            found[camera.mount] += [
                part._replace(solid=part.solid.moved(camera.position, turn)) for part in _wrist_camera()
            ]
    return found


def hand_pose(stage: Stage, time_s: float) -> Array:
    """It reaches in from the side opposite the front camera, and works beside the robot's base."""
    side = _far_side(stage)
    sway = np.sin(time_s * np.array([1.9, 1.3, 2.6]) + stage.seed)
    result = np.eye(4)
    result[:3, :3] = Rotation.from_euler("z", side * (np.pi / 2 + 0.3 + 0.25 * sway[1])).as_matrix()
    result[:3, 3] = np.array([-0.03, 0.21 * side, 0.12]) + sway * (0.06, 0.04, 0.05)
    return result


def leader_pose(stage: Stage) -> Array:
    """Of its base. It stands on the side opposite the front camera, in the robot's own colours."""
    result = np.eye(4)
    result[:3, :3] = Rotation.from_euler("z", 0.35 * _far_side(stage)).as_matrix()
    result[:3, 3] = -0.02, 0.33 * _far_side(stage), stage.table_height_m - BASE_UNDERSIDE_M
    return result


def _far_side(stage: Stage) -> float:
    return float(-np.sign(next(iter(stage.cameras.values())).position[1]))


def _hand() -> Iterator[Part]:
    """Its forearm runs along x."""
    skin = (206, 156, 128)
    yield Part(rounded_box((0.09, 0.08, 0.028), 0.013), skin, 0.5)
    yield Part(cable(np.array([(0.03, 0, 0), (0.2, 0, 0.03), (0.6, 0, 0.15)]), 0.03), skin, 0.5)
    for y in np.linspace(-0.03, 0.03, 4):
        yield Part(cable(np.array([(-0.03, y, 0), (-0.08, 1.3 * y, 0), (-0.11, 1.4 * y, -0.03)]), 0.008), skin, 0.5)


def _prop(prop: Prop) -> Part:
    if prop.kind == "block":
        return Part(rounded_box(prop.size_m, 0.0016), prop.colour, 0.3)
    return Part(dish(prop.size_m), prop.colour, 0.3)


def _wrist_camera() -> Iterator[Part]:
    """In the camera's own frame, and all behind its lens."""
    yield Part(can(0.007, 0.008).moved((0, 0, -0.009)), BLACK, 0.2)
    yield Part(rounded_box((0.038, 0.038, 0.018), 0.003).moved((0, 0, -0.021)), BLACK, 0.3)
    yield Part(rounded_box((0.018, 0.052, 0.003), 0.001).moved((0, 0.012, -0.0315)), (150, 152, 156), 0.2)
    stub = [(0.008, -0.017, -0.023), (0.009, -0.028, -0.034), (0.012, -0.016, -0.052), (0.014, 0.012, -0.062)]
    yield Part(cable(np.array(stub), 0.0022), BLACK)
