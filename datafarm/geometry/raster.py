"""The rasterizer: which face each pixel sees, and how far away it is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.lanes import LANES, draw_lanes
from datafarm.geometry.mesh import Mesh
from datafarm.kernels import inlined, kernel
from datafarm.records import Array

NEAR_M = 0.004
"""A face with a corner nearer than this is dropped."""
HAIR_PX = 1e-7
"""Faces overlap by this, so that rounding leaves no crack between them."""

type Box = tuple[int, int, int, int]
"""Left, top, and just past the right and the bottom."""


@dataclass(frozen=True)
class Raster:
    face: Array
    """(height, width), -1 where nothing is drawn."""
    nearness: Array
    """One over the depth along the camera's z, 0 where nothing is drawn."""
    box: Box
    """Nothing is drawn outside it."""

    @property
    def mask(self) -> Array:
        return np.asarray(self.face >= 0)

    @property
    def depth(self) -> Array:
        return np.asarray(1 / np.maximum(self.nearness, 1e-6))

    def bodies(self, mesh: Mesh) -> Array:
        """The body that each pixel sees, or -1."""
        return np.asarray(np.append(mesh.face_body, -1)[self.face])


def rasterize(mesh: Mesh, camera_from_body: Array, camera: Camera, spare: Raster | None = None) -> Raster:
    """Draw the front faces of a mesh whose bodies stand at poses (bodies, 4, 4)."""
    return fill(project(mesh.vertices, mesh.body, camera_from_body, camera), mesh.faces, camera.size, spare)


def project(points: Array, body: Array, camera_from_body: Array, camera: Camera) -> Array:
    """(points, 3): x, y and nearness, which are all 0 for a point that is too near."""
    lens = np.array([*camera.focal_px, *camera.centre_px, camera.distortion, camera.max_radius2])
    return _project(points, body, np.ascontiguousarray(camera_from_body), lens)


def fill(screen: Array, faces: Array, size: tuple[int, int], spare: Raster | None = None) -> Raster:
    """Draw faces from projected vertices (vertices, 3): x, y and a positive nearness that is linear in them.

    A `spare` raster of the same size is wiped and drawn over, which is quicker than a new one.
    """
    assert size[0] * size[1] >= LANES
    spare = spare or Raster(np.full(size[::-1], -1, np.int32), np.zeros(size[::-1], np.float32), (0, 0, 0, 0))
    spare.face[within(spare.box)], spare.nearness[within(spare.box)] = -1, 0
    chosen, box = front_faces(screen, faces, *size)
    draw_faces(screen, faces, chosen, spare.face, spare.nearness)
    return Raster(spare.face, spare.nearness, box)


def within(box: Box, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns of a box."""
    left, top, right, bottom = box
    return np.s_[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]


@kernel
def _project(vertices: Array, body: Array, poses: Array, lens: Array) -> Array:
    fx, fy, cx, cy, distortion, max_radius2 = lens
    screen = np.zeros((len(vertices), 3))
    for index in range(len(vertices)):
        m, a, b, c = np.uint32(body[index]), vertices[index, 0], vertices[index, 1], vertices[index, 2]
        z = poses[m, 2, 0] * a + poses[m, 2, 1] * b + poses[m, 2, 2] * c + poses[m, 2, 3]
        if z > NEAR_M:
            nearness = 1 / z
            x = (poses[m, 0, 0] * a + poses[m, 0, 1] * b + poses[m, 0, 2] * c + poses[m, 0, 3]) * nearness
            y = (poses[m, 1, 0] * a + poses[m, 1, 1] * b + poses[m, 1, 2] * c + poses[m, 1, 3]) * nearness
            stretch = 1 + distortion * min(x * x + y * y, max_radius2)
            screen[index, 0] = fx * x * stretch + cx
            screen[index, 1] = fy * y * stretch + cy
            screen[index, 2] = nearness
    return screen


@kernel
def front_faces(screen: Array, faces: Array, width: int, height: int) -> tuple[Array, Box]:
    """The numbers of the faces that may cover a pixel, and the box that holds those pixels."""
    # Each vertex's pixel bounds are found once, so that most faces are dropped with a few whole numbers and no branch.
    bounds = np.empty((len(screen), 4), np.int32)
    for at in range(len(screen)):
        x, y = min(max(screen[at, 0], -0.5), width - 0.5), min(max(screen[at, 1], -0.5), height - 0.5)
        bounds[at, 0], bounds[at, 1] = np.ceil(x - 2 * HAIR_PX), np.ceil(y)
        bounds[at, 2], bounds[at, 3] = np.floor(x + 2 * HAIR_PX), np.floor(y)
    some, count = np.empty(len(faces) + 1, np.uint32), 0
    for index in range(len(faces)):
        i, j, k = np.uint32(faces[index, 0]), np.uint32(faces[index, 1]), np.uint32(faces[index, 2])
        left, top, right, bottom = _box(bounds, i, j, k)
        some[np.uint32(count)] = index
        count += (left <= right) & (top <= bottom)
    kept, box = 0, (width, height, -1, -1)
    for index in some[:count]:
        i, j, k = np.uint32(faces[index, 0]), np.uint32(faces[index, 1]), np.uint32(faces[index, 2])
        some[np.uint32(kept)] = index
        kept += (_area(screen, i, j, k) > 1e-9) & (min(screen[i, 2], screen[j, 2], screen[k, 2]) > 0)
    for index in some[:kept]:
        own = _box(bounds, np.uint32(faces[index, 0]), np.uint32(faces[index, 1]), np.uint32(faces[index, 2]))
        box = min(box[0], own[0]), min(box[1], own[1]), max(box[2], own[2]), max(box[3], own[3])
    return some[:kept], (box[0], box[1], box[2] + 1, box[3] + 1) if kept else (0, 0, 0, 0)


@inlined
def _box(bounds: Array, i: Any, j: Any, k: Any) -> Box:
    return (
        min(bounds[i, 0], bounds[j, 0], bounds[k, 0]),
        min(bounds[i, 1], bounds[j, 1], bounds[k, 1]),
        max(bounds[i, 2], bounds[j, 2], bounds[k, 2]),
        max(bounds[i, 3], bounds[j, 3], bounds[k, 3]),
    )


@inlined
def _area(screen: Array, i: Any, j: Any, k: Any) -> float:
    """Doubled. It is positive for a front face, since y points down."""
    ax, ay = screen[i, 0], screen[i, 1]
    return float((screen[k, 0] - ax) * (screen[j, 1] - ay) - (screen[j, 0] - ax) * (screen[k, 1] - ay))


@kernel
def draw_faces(screen: Array, faces: Array, chosen: Array, face_buffer: Array, nearness: Array) -> None:
    """Row by row, between the edge that spans the face's height and one of the other two."""
    height, width = nearness.shape
    numbers, nearest = face_buffer.reshape(-1), nearness.reshape(-1)
    for index in chosen:
        i, j, k = np.uint32(faces[index, 0]), np.uint32(faces[index, 1]), np.uint32(faces[index, 2])
        i, j = (j, i) if screen[j, 1] < screen[i, 1] else (i, j)
        j, k = (k, j) if screen[k, 1] < screen[j, 1] else (j, k)
        i, j = (j, i) if screen[j, 1] < screen[i, 1] else (i, j)
        ax, ay, near = screen[i, 0], screen[i, 1], screen[i, 2]
        bx, by, b_near = screen[j, 0] - ax, screen[j, 1] - ay, screen[j, 2] - near
        cx, cy, c_near = screen[k, 0] - ax, screen[k, 1] - ay, screen[k, 2] - near
        per_area = 1 / (bx * cy - cx * by)
        near_x, near_y = (b_near * cy - c_near * by) * per_area, (c_near * bx - b_near * cx) * per_area
        long, upper, lower = cx / cy, bx / max(by, HAIR_PX), (cx - bx) / max(cy - by, HAIR_PX)
        for y in range(int(np.ceil(max(ay, 0))), int(np.floor(min(screen[k, 1], height - 1))) + 1):
            down = y - ay
            one, other = ax + long * down, ax + bx + (upper if down < by else lower) * (down - by)
            left = int(np.ceil(min(max(min(one, other) - HAIR_PX, 0), width)))
            right = int(np.floor(max(min(max(one, other) + HAIR_PX, width - 1), -1)))
            while True:  # even for an empty row, since a test for that would be mispredicted
                start = min(y * width + left, len(nearest) - LANES)
                x = start - y * width
                first = near + near_x * (x - ax) + near_y * down
                draw_lanes(numbers, nearest, start, left - x, right - x, first, near_x, index)  # type: ignore[call-arg]
                if (left := left + LANES) > right:
                    break
