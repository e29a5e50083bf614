"""Triangle meshes whose pieces ride on rigid bodies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import trimesh
from numpy.typing import ArrayLike

from datafarm.geometry.cloth import slab
from datafarm.geometry.shapes import FRUIT_FOOT, Shape
from datafarm.records import Array


@dataclass(frozen=True)
class Mesh:
    vertices: Array
    """(vertices, 3), each in its body's frame."""
    faces: Array
    """(faces, 3), anticlockwise from outside."""
    body: Array
    """(vertices,): which pose moves each vertex."""
    part: Array
    """(faces,): a part is a piece of one material."""
    part_colours: Array
    """(parts, 3), RGB from 0 to 255."""

    @cached_property
    def face_body(self) -> Array:
        return np.asarray(self.body[self.faces[:, 0]])

    @cached_property
    def face_vectors(self) -> Array:
        """Outward normals, as long as their faces' areas."""
        a, b, c = self.vertices[self.faces].swapaxes(0, 1)
        return np.asarray(np.cross(b - a, c - a) / 2)

    def select(self, keep: Array) -> "Mesh":
        """Only the faces that this mask or these indices pick."""
        used, faces = np.unique(self.faces[keep], return_inverse=True)
        faces = faces.reshape(-1, 3).astype(np.int32)
        return Mesh(self.vertices[used], faces, self.body[used], self.part[keep], self.part_colours)


def one_part(vertices: Array, faces: Array, body: int, colour: ArrayLike) -> Mesh:
    return Mesh(
        np.ascontiguousarray(vertices, float),
        np.ascontiguousarray(faces, np.int32),
        np.full(len(vertices), body, np.int32),
        np.zeros(len(faces), np.int32),
        np.array([colour], float),
    )


def join(meshes: Sequence[Mesh]) -> Mesh:
    """Bodies keep their numbers; vertices, faces and parts follow on in order."""
    first_vertex = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)]).tolist()
    first_part = np.cumsum([0, *(len(mesh.part_colours) for mesh in meshes)]).tolist()
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + first for mesh, first in zip(meshes, first_vertex, strict=False)]),
        np.concatenate([mesh.body for mesh in meshes]),
        np.concatenate([mesh.part + first for mesh, first in zip(meshes, first_part, strict=False)]),
        np.concatenate([mesh.part_colours for mesh in meshes]),
    )


def shape_mesh(shape: Shape, body: int, colour: ArrayLike = (128, 128, 128), edge_m: float = 0.015) -> Mesh:
    """Edges are kept short, because the rasterizer distorts and clips by the vertex."""
    radius, half = shape.size_m[0] / 2, shape.size_m[2] / 2
    if shape.kind == "cloth":
        return one_part(*slab(shape), body, colour)
    if shape.kind == "box":
        solid = trimesh.creation.box(shape.size_m)
    elif shape.kind == "bin":
        solid = trimesh.util.concatenate(
            [trimesh.creation.box(size).apply_translation(at) for at, size in shape.boards()]
        )
    elif shape.kind == "sphere":
        solid = trimesh.creation.icosphere(3, 0.5).apply_scale(shape.size_m)
    elif shape.kind == "rod":
        solid = trimesh.creation.cylinder(half, segment=[(-radius, 0, 0), (radius, 0, 0)], sections=24)
    elif shape.kind == "fruit":
        solid = trimesh.creation.revolve(_fruit_profile() * (radius, half), sections=32)
    else:
        floor = radius * shape.floor_share
        inside = min(shape.floor_m - half, half)
        profile = [(0, -half), (radius, -half), (radius, half), (0, half)]
        if shape.hollow:
            hollow = [(radius - shape.wall_m, half), (shape.inner_floor_m, inside), (0, inside)]
            profile = [(0, -half), (floor, -half), (radius, half), *hollow]
        solid = trimesh.creation.revolve(profile, sections=48)
    vertices, faces = trimesh.remesh.subdivide_to_size(solid.vertices, solid.faces, edge_m, max_iter=20)[:2]
    return one_part(vertices, faces, body, colour)


def _fruit_profile() -> Array:
    """(radius, height) from the lower dimple to the upper, within a ball of radius 1."""
    turns = np.linspace(0, np.pi, 25)
    heights = -np.cos(turns) * (1 - 0.3 * np.exp(-((np.sin(turns) / (0.7 * FRUIT_FOOT)) ** 2)))
    return np.column_stack([np.sin(turns).round(9), heights / heights.max()])
