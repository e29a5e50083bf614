"""A mesh with what it takes to paint it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import trimesh
from scipy import sparse

from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import Mesh, join, one_part, shape_mesh
from datafarm.geometry.poses import transform
from datafarm.geometry.shapes import Shape
from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.robots.robot import Robot, robot_of
from datafarm.robots.surface import robot_mesh

STILL = 0
"""The body of all that never moves: the robot's base and the `other` things."""
CREASE_RAD = np.radians(40)
BEVEL_M = 0.0012
EDGE_M = 0.02
LENS_CLEARANCE_M = 0.012


@dataclass(frozen=True)
class Skin:
    mesh: Mesh
    normals: Array
    """(faces, 3 corners, 3)."""
    texels: Array
    """(faces, 3 corners, 2), in `detail`."""
    detail: Array
    """(height, width, 3), added to the colour of the part. Its first two rows are 0, for plain faces."""

    @classmethod
    def plain(cls, mesh: Mesh) -> Self:
        texels = np.zeros((len(mesh.faces), 3, 2), np.float32)
        return cls(mesh, corner_normals(mesh), texels, np.zeros((2, 2, 3), np.float32))

    def of_bodies(self, numbers: Mapping[int, int]) -> Self:
        """Only these bodies, under new numbers."""
        keep = np.isin(self.mesh.face_body, list(numbers))
        mesh, renumbered = self.mesh.select(keep), np.zeros(max(numbers, default=0) + 1, np.int32)
        renumbered[list(numbers)] = list(numbers.values())
        return type(self)(replace(mesh, body=renumbered[mesh.body]), self.normals[keep], self.texels[keep], self.detail)


def joined(skins: Sequence[Skin]) -> Skin:
    width, tops = max(skin.detail.shape[1] for skin in skins), np.cumsum([0, *(len(skin.detail) for skin in skins)])
    return Skin(
        join([skin.mesh for skin in skins]),
        np.vstack([skin.normals for skin in skins]),
        np.vstack([skin.texels + np.array([0, top], np.float32) for skin, top in zip(skins, tops, strict=False)]),
        np.vstack([np.pad(skin.detail, ((0, 0), (0, width - skin.detail.shape[1]), (0, 0))) for skin in skins]),
    )


def corner_normals(mesh: Mesh) -> Array:
    """Smooth over curved surfaces, and sharp where faces meet at more than `CREASE_RAD`."""
    corners = np.arange(mesh.faces.size)
    touches = sparse.csr_array((np.ones(len(corners), bool), (corners, mesh.faces.ravel())))
    corner, other = (touches @ touches.T).nonzero()
    flat = unit(mesh.face_vectors).astype(np.float32)
    smooth = np.einsum("ij,ij->i", flat[corner // 3], flat[other // 3]) > np.cos(CREASE_RAD)
    sums = [np.bincount(corner[smooth], axis[other[smooth] // 3], len(corners)) for axis in mesh.face_vectors.T]
    return unit(np.column_stack(sums)).reshape(-1, 3, 3).astype(np.float32)


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20))


def prop_mesh(shape: Shape, body: int, colour: Sequence[float] | Array) -> Mesh:
    """A box gets the slightly rounded edges on which a real one catches the light."""
    if shape.kind != "box":
        return shape_mesh(shape, body, colour, EDGE_M)
    bevel_m = min(BEVEL_M, min(shape.size_m) / 10)
    corners = trimesh.creation.box(np.array(shape.size_m) - 2 * bevel_m).vertices
    ball = unit(np.delete(np.indices((3, 3, 3)).reshape(3, -1).T - 1.0, 13, axis=0))
    hull = trimesh.convex.convex_hull((corners[:, None] + bevel_m * ball).reshape(-1, 3))
    vertices, faces = trimesh.remesh.subdivide_to_size(hull.vertices, hull.faces, EDGE_M, max_iter=20)[:2]
    return one_part(vertices, faces, body, colour)


def rig_mesh(rig: Rig) -> Mesh:
    """The robot's parts, then one part for each `other` thing. Bodies are links, or `STILL`."""
    robot = robot_of(rig)
    arm = robot_mesh(robot)
    still = robot.still[arm.body]
    placed = transform(robot.link_poses(np.array(rig.motion.start))[arm.body], arm.vertices)
    vertices, body = np.where(still[:, None], placed, arm.vertices), np.where(still, STILL, arm.body).astype(np.int32)
    return join([Mesh(vertices, arm.faces, body, arm.part, arm.part_colours), *other_meshes(rig)])


def other_meshes(rig: Rig) -> list[Mesh]:
    """The `other` things, in the base frame."""
    solids = [(t, shape_mesh(t.shape, STILL, t.colour, EDGE_M)) for t in rig.things if t.role == "other"]
    return [replace(solid, vertices=transform(thing.base_from_thing, solid.vertices)) for thing, solid in solids]


def near_lens(mesh: Mesh, robot: Robot, camera: Camera) -> Array:
    """Which faces a wrist camera must not draw: the model's own mount, and those that the real lens sits among."""
    if camera.fixed:
        return np.zeros(len(mesh.faces), bool)
    close = (np.linalg.norm(mesh.vertices - camera.position, axis=1) < LENS_CLEARANCE_M)[mesh.faces].any(axis=1)
    return np.asarray(robot.accessories[mesh.face_body] | close & (mesh.face_body == robot.links.index(camera.mount)))
