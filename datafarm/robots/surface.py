"""A robot's visible surface, as a mesh light enough to draw on a CPU."""

from dataclasses import replace
from functools import cache

import mujoco
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from datafarm.geometry.mesh import Mesh, join, one_part
from datafarm.records import Array
from datafarm.robots.robot import Robot

VISUAL_GROUP = 2
DETAIL = 1 / 40
"""Vertices closer than this share of their part's diagonal are merged."""
FINEST_M = 0.001
COARSEST_ARM, COARSEST_HAND = 1 / 130, 1 / 280
"""As shares of the robot's reach. A wrist camera sees the hand from close by."""
LONGEST_EDGE_M = 0.05


@cache
def robot_mesh(robot: Robot) -> Mesh:
    """Each visual geom of the model is a part, and bodies are the robot's links."""
    if robot.single is not robot:
        one = robot_mesh(robot.single)
        return join([replace(one, body=arm.links[one.body].astype(np.int32)) for arm in robot.arms])
    model = robot.model
    collides = (model.geom_contype | model.geom_conaffinity) > 0
    # Menagerie's convention, then that of models converted from URDF, and then whatever there is.
    visual = next(each for each in (model.geom_group == VISUAL_GROUP, ~collides, collides) if each.any())
    return join([_part(robot, geom) for geom in np.flatnonzero(visual)])


@cache
def gripper_mesh(robot: Robot) -> Mesh:
    mesh = robot_mesh(robot)
    return mesh.select(robot.fingers[mesh.face_body])


def _part(robot: Robot, geom: int) -> Mesh:
    model = robot.model
    coarsest = COARSEST_HAND if robot.hand[model.geom_bodyid[geom]] else COARSEST_ARM
    vertices, faces = _triangles(model, geom)
    vertices = Rotation.from_quat(model.geom_quat[geom], scalar_first=True).apply(vertices) + model.geom_pos[geom]
    cell_m = np.clip(DETAIL * np.linalg.norm(np.ptp(vertices, axis=0)), FINEST_M, coarsest * robot.description.reach_m)
    vertices, faces = _clustered(vertices, faces, cell_m)
    vertices, faces = trimesh.remesh.subdivide_to_size(vertices, faces, LONGEST_EDGE_M, max_iter=20)[:2]
    material = model.geom_matid[geom]
    rgba = model.mat_rgba[material] if material >= 0 else model.geom_rgba[geom]
    return one_part(vertices, faces, model.geom_bodyid[geom], 255 * rgba[:3])


def _triangles(model: mujoco.MjModel, geom: int) -> tuple[Array, Array]:
    """In the geom's own frame."""
    size = model.geom_size[geom]
    match mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_"):
        case "MESH":
            mesh = model.mesh(model.geom_dataid[geom])
            vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]].astype(float)
            return vertices, model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
        case "BOX":
            solid = trimesh.creation.box(2 * size)
        case "CYLINDER":
            solid = trimesh.creation.cylinder(size[0], 2 * size[1])
        case "CAPSULE":
            solid = trimesh.creation.capsule(2 * size[1], size[0], count=(16, 16))
        case kind:
            solid = trimesh.creation.icosphere(3).apply_scale(size[0] if kind == "SPHERE" else size)
    return np.array(solid.vertices), np.array(solid.faces)


def _clustered(vertices: Array, faces: Array, cell_m: float) -> tuple[Array, Array]:
    """Merge each grid cell's vertices into the point that best keeps the planes of their faces.

    Edge collapse stalls on CAD meshes full of screw holes, or dents their outline. This never strays past a cell.
    """
    cells = np.floor((vertices - vertices.min(axis=0)) / cell_m).astype(np.int64)
    _, cluster, counts = np.unique(cells @ [1 << 40, 1 << 20, 1], return_inverse=True, return_counts=True)
    centres = np.column_stack([np.bincount(cluster, column) for column in vertices.T]) / counts[:, None]
    a, b, c = vertices[faces].swapaxes(0, 1)
    normals = np.cross(b - a, c - a)
    planes = np.einsum("fi,fj,f->fij", normals, normals, 1 / (np.linalg.norm(normals, axis=1) + 1e-18))
    stiffness, pull = np.zeros((len(counts), 3, 3)), np.zeros((len(counts), 3))
    for corner in faces.T:
        np.add.at(stiffness, cluster[corner], planes)
        np.add.at(pull, cluster[corner], np.einsum("fij,fj->fi", planes, a - centres[cluster[corner]]))
    stiffness += np.eye(3) * (1e-3 * np.trace(stiffness, axis1=1, axis2=2)[:, None, None] + 1e-18)
    centres += np.clip(np.linalg.solve(stiffness, pull[..., None])[..., 0], -cell_m / 2, cell_m / 2)
    merged = cluster[faces]
    return centres, merged[(merged != np.roll(merged, 1, axis=1)).all(axis=1)]
