"""The rasterizer: which face each pixel sees, and how far away it is."""

from dataclasses import dataclass

import numba
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import Mesh
from datafarm.records import Array

NEAR_M = 0.004
"""A face with a corner nearer than this is dropped."""


@dataclass(frozen=True)
class Raster:
    face: Array
    """(height, width), -1 where nothing is drawn."""
    nearness: Array
    """One over the depth along the camera's z, 0 where nothing is drawn."""

    @property
    def mask(self) -> Array:
        return np.asarray(self.face >= 0)

    @property
    def depth(self) -> Array:
        return np.asarray(1 / np.maximum(self.nearness, 1e-6))

    def bodies(self, mesh: Mesh) -> Array:
        """The body that each pixel sees, or -1."""
        return np.asarray(np.append(mesh.face_body, -1)[self.face])


def rasterize(mesh: Mesh, camera_from_body: Array, camera: Camera) -> Raster:
    """Draw the front faces of a mesh whose bodies stand at poses (bodies, 4, 4)."""
    return fill(project(mesh.vertices, mesh.body, camera_from_body, camera), mesh.faces, camera.size)


def project(points: Array, body: Array, camera_from_body: Array, camera: Camera) -> Array:
    """(points, 3): x, y and nearness, which are all 0 for a point that is too near."""
    lens = np.array([*camera.focal_px, *camera.centre_px, camera.distortion, camera.max_radius2])
    return _project(points, body, np.ascontiguousarray(camera_from_body), lens)


def fill(screen: Array, faces: Array, size: tuple[int, int]) -> Raster:
    """Draw faces from projected vertices (vertices, 3): x, y and a positive nearness that is linear in them."""
    raster = Raster(np.full(size[::-1], -1, np.int32), np.zeros(size[::-1], np.float32))
    _fill(screen, faces, raster.face, raster.nearness)
    return raster


@numba.njit(cache=True, nogil=True, fastmath=True)
def _project(vertices: Array, body: Array, poses: Array, lens: Array) -> Array:
    fx, fy, cx, cy, distortion, max_radius2 = lens
    screen = np.zeros((len(vertices), 3))
    for index in range(len(vertices)):
        m, a, b, c = body[index], vertices[index, 0], vertices[index, 1], vertices[index, 2]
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


@numba.njit(cache=True, nogil=True, fastmath=True)
def _fill(screen: Array, faces: Array, face_buffer: Array, nearness: Array) -> None:
    height, width = face_buffer.shape
    for index in range(len(faces)):
        i, j, k = faces[index, 0], faces[index, 1], faces[index, 2]
        ax, ay, bx, by, cx, cy = screen[i, 0], screen[i, 1], screen[j, 0], screen[j, 1], screen[k, 0], screen[k, 1]
        area = (cx - ax) * (by - ay) - (bx - ax) * (cy - ay)  # positive for a front face, since y points down
        if area <= 1e-9 or min(screen[i, 2], screen[j, 2], screen[k, 2]) <= 0:
            continue
        left, right = int(np.ceil(max(min(ax, bx, cx), 0))), int(np.floor(min(max(ax, bx, cx), width - 1)))
        top, bottom = int(np.ceil(max(min(ay, by, cy), 0))), int(np.floor(min(max(ay, by, cy), height - 1)))
        if left > right or top > bottom:
            continue
        # The weights of corners b and c, as linear functions of the offset from corner a.
        b_x, b_y, c_x, c_y = (ay - cy) / area, (cx - ax) / area, (by - ay) / area, (ax - bx) / area
        near_a, near_b, near_c = screen[i, 2], screen[j, 2] - screen[i, 2], screen[k, 2] - screen[i, 2]
        for y in range(top, bottom + 1):
            entered = False
            for x in range(left, right + 1):
                b, c = b_x * (x - ax) + b_y * (y - ay), c_x * (x - ax) + c_y * (y - ay)
                if min(b, c, 1 - b - c) >= -1e-9:
                    entered = True
                    near = near_a + b * near_b + c * near_c
                    if near > nearness[y, x]:
                        nearness[y, x] = near
                        face_buffer[y, x] = index
                elif entered:
                    break
