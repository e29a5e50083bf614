"""Single frames in which the things still stand untouched, for segmenting."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import join, shape_mesh
from datafarm.geometry.poses import inverse, on_level, transform
from datafarm.geometry.raster import rasterize
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.footage import evenly
from datafarm.grounding.segmenter import Segmenter
from datafarm.grounding.view import View
from datafarm.records import Array
from datafarm.rig import Thing
from datafarm.robots.surface import gripper_mesh, robot_mesh

SIDE_PX = 640
AMPLE_CLEARANCE_M, ENOUGH_CLEARANCE_M = 0.1, 0.04


@dataclass(frozen=True, eq=False)
class Shot:
    view: View
    frame: int
    camera: Camera
    """At the size of `picture`."""
    base_from_camera: Array
    arm: Array
    """The pixels that the arm's model covers."""

    @cached_property
    def picture(self) -> Array:
        frame: Array = self.view.footage.frames[self.frame]
        return cv2.resize(frame, self.camera.size, interpolation=cv2.INTER_CUBIC)

    @cached_property
    def segmenter(self) -> Segmenter:
        return Segmenter(self.picture)

    @cached_property
    def clearance_px(self) -> Array:
        """Each pixel's distance from the arm and the picture's border."""
        return cv2.distanceTransform(np.pad(~self.arm, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]

    @property
    def origin(self) -> Array:
        return self.base_from_camera[:3, 3]

    def project(self, points: Array) -> Array:
        return self.camera.project(transform(inverse(self.base_from_camera), points))

    def metres_per_px(self, points: Array) -> Array:
        depth = (points - self.origin) @ self.base_from_camera[:3, 2]
        return np.asarray(depth / self.camera.focal_px[0])

    def rays(self, pixels: Array) -> Array:
        rays = self.camera.rays(pixels) @ self.base_from_camera[:3, :3].T
        return np.asarray(rays / np.linalg.norm(rays, axis=-1, keepdims=True))

    def on_plane(self, pixels: Array, height_m: float) -> Array:
        return on_level(self.origin, self.rays(pixels), height_m)

    def look_up(self, image: Array, points: Array) -> Array:
        """An image's values where these points show, and zero for those outside the picture."""
        seen = transform(inverse(self.base_from_camera), points)
        pixels = np.clip(self.camera.project(seen).round(), 0, np.array(self.camera.size) - 1).astype(int)
        return np.asarray(image[pixels[..., 1], pixels[..., 0]] * self.camera.sees(seen))

    def clearance_m(self, points: Array) -> Array:
        return np.asarray(self.look_up(self.clearance_px, points) * self.metres_per_px(points))


def take_shot(cameras: Cameras, view: View, frame: int) -> Shot:
    robot = cameras.arm.robot
    camera = view.camera(cameras.values).resized(*view.footage.size_at(SIDE_PX))
    poses = view.camera_from_links(cameras.arm, cameras.values, np.array([frame]))[0]
    arm = rasterize(robot_mesh(robot) if view.fixed else gripper_mesh(robot), poses, camera).mask
    return Shot(view, frame, camera, inverse(poses[0]), arm)


def seen_in(shot: Shot, things: Sequence[Thing], poses: Array | None = None) -> Array:
    """The index of the thing that each pixel shows, or -1."""
    if not things:
        return np.full(shot.arm.shape, -1)
    mesh = join([shape_mesh(thing.shape, index) for index, thing in enumerate(things)])
    poses = np.array([thing.base_from_thing for thing in things]) if poses is None else poses
    return rasterize(mesh, inverse(shot.base_from_camera) @ poses, shot.camera).bodies(mesh)


def choose_shots(cameras: Cameras, view: View, targets: Array, last_rows: tuple[int, int]) -> list[Shot]:
    """The earliest frames with a clear view of each target (the pick, then the place), from before its last row."""
    frames = np.arange(len(view.footage.rows))
    early, late = (evenly(frames[view.footage.rows <= row], 12) for row in last_rows)
    shots = [take_shot(cameras, view, frame) for frame in [*early, *late[late > early[-1]]]]
    clearance = np.minimum([shot.clearance_m(targets) for shot in shots], AMPLE_CLEARANCE_M)
    clearance[len(early) :, 0] = 0
    wanted = np.maximum(
        0.7 * clearance[: len(early)].max(axis=0), np.minimum(clearance.max(axis=0), ENOUGH_CLEARANCE_M)
    )
    good = clearance >= wanted
    both = good.all(axis=1)
    return [shots[index] for index in ([both.argmax()] if both.any() else np.unique(good.argmax(axis=0)))]
