"""Draws one camera's pictures of an episode."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from datafarm.geometry.mesh import Mesh
from datafarm.geometry.poses import inverse, transform
from datafarm.geometry.raster import Raster, rasterize
from datafarm.records import Array
from datafarm.rendering.backdrops import Panorama, grid, stretched
from datafarm.rendering.cutout import Cutout, Hand
from datafarm.rendering.ground import PLANE_CELLS, Ground
from datafarm.rendering.looks import Settings
from datafarm.rendering.relief import Lens, Relief
from datafarm.rendering.shading import NORMALS, SAMPLES, SEE_THROUGH, compose, face_records, paint
from datafarm.rendering.shadows import Window
from datafarm.rendering.skin import STILL, Skin
from datafarm.rendering.streaks import streaked
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of

ARM, PROP = 0, 1
ADAPTATION_S = 0.15
GAINS = (0.5, 2.0)
MOTION_SIDE = 120

type Shadows = Mapping[int, tuple[Window, Array]]
"""The shadow that falls on a body, as factors. That of `STILL` is the surface's."""


@dataclass(frozen=True)
class Shot:
    """One camera's view of an episode."""

    skin: Skin
    """With the props, as the bodies that follow the robot's links."""
    backdrop: Panorama | Array
    """A plate shows the `STILL` body itself."""
    cutout: Cutout | None = None
    screens: Mesh | None = None
    """Those of the skin, on which the surface's shadows do not fall."""


class Easel:
    def __init__(self, rig: Rig, key: str, shot: Shot, settings: Settings, rng: np.random.Generator) -> None:
        self.robot, self.camera = robot_of(rig), rig.cameras[key]
        self.shot, self.response, self.rng = shot, settings.responses[key], rng
        width, height = self.camera.size
        self.fine = self.camera.resized(SAMPLES * width, SAMPLES * height)
        self.coarse = Lens(self.camera.resized(MOTION_SIDE, -(-MOTION_SIDE * height // width)))
        self.rays = np.ascontiguousarray(stretched(self.fine.rays(grid(self.fine.size))[..., :2], self.fine.size))
        self.tables = np.vstack([settings.light.table(settings.arm), settings.light.table(settings.props)])
        self.finishes = np.full(max(shot.skin.mesh.body.max() + 1, len(self.robot.links)), PROP)
        self.finishes[: len(self.robot.links)] = ARM
        self.finishes[STILL] = ARM if isinstance(shot.backdrop, Panorama) else SEE_THROUGH
        dome = settings.dome.but(floor_m=rig.surface.height_m)
        self.ground = Ground(dome, self.camera, self.robot.description.reach_m)
        self.backdrop: Array | None = None
        self.noise = self.response.noise * rng.standard_normal(2 * width * height, np.float32)
        self.keep, self.brightness = float(np.exp(-1 / (rig.fps * ADAPTATION_S))), 0.0
        self.open_share = self.response.shutter_s * rig.fps

        eye = inverse(self.camera.mount_from_camera)[None]
        self.screened = rasterize(shot.screens, eye, self.camera).mask if shot.screens else None
        self.skin, self.hand = shot.skin, None
        if shot.cutout:
            hand = self.robot.hand_with(self.camera).tolist()
            self.skin = shot.skin.of_bodies({body: body for body in range(len(self.finishes)) if body not in hand})
            self.hand_skin = shot.skin.of_bodies({body: body for body in hand})
            self.hand_records = face_records(self.hand_skin)
            self.hand = Hand(shot.cutout, self.hand_skin.mesh, self.camera)
        self.records = face_records(self.skin)
        self.bending = np.flatnonzero(np.ptp(self.skin.mesh.body[self.skin.mesh.faces], axis=1))
        """The faces whose corners are on different bodies."""

    def aim(self, link_poses: Array) -> None:
        if self.backdrop is None or not self.camera.fixed:
            self.base_from_camera = np.ascontiguousarray(self.robot.camera_poses(self.camera, link_poses))
            self.ground.look(self.base_from_camera)
            behind = self.shot.backdrop
            self.backdrop = (
                behind.view(self.ground.points, self.camera.size) if isinstance(behind, Panorama) else behind
            )

    def layer(self, poses: Array, shadows: Shadows, owners: Array | slice = slice(None)) -> tuple[Array, Raster]:
        """The skin as RGBA, with its raster."""
        found = rasterize(self.skin.mesh, inverse(self.base_from_camera) @ poses, self.fine)
        if len(self.bending):
            turns = poses[self.skin.mesh.body[self.skin.mesh.faces[self.bending]], :3, :3]
            normals = np.einsum("fcij,fcj->fci", turns, self.skin.normals[self.bending]) @ turns[:, 0]
            self.records[self.bending, NORMALS] = normals.reshape(-1, 9)
        return self._painted(found, self.records, poses, shadows, owners), found

    def draw(self, poses: Array, neighbour: Array, shadows: Shadows, owners: Array) -> Array:
        """`neighbour` holds the poses a frame away. Each body takes the shadow of its owner."""
        assert self.backdrop is not None
        (layer, found), backdrop, response = self.layer(poses, shadows, owners), self.backdrop, self.response
        if response.blur_px:  # the backdrop's real pixels have this blur already
            layer = cv2.GaussianBlur(layer, (0, 0), response.blur_px)
        if self.open_share:
            layer, backdrop = self._streaked(layer, backdrop, poses, neighbour)
        if self.hand:
            links = inverse(self.base_from_camera) @ poses[: len(self.robot.links)]
            if self.hand.pose(links):
                self.hand_found = rasterize(self.hand_skin.mesh, links, self.fine)
            layer = self.hand.over(layer, found.nearness, self._painted(self.hand_found, self.hand_records, poses, {}))
        shadow = self.ground.on_pixels(shadows[STILL][1])
        if self.screened is not None:
            shadow[self.screened] = 1
        noise = self.noise[self.rng.integers(shadow.size) :][: shadow.size].reshape(shadow.shape)
        tint = np.array(response.shadow_tint, np.float32)
        gains = self._gain(layer, backdrop, shadow) * np.array(response.tint, np.float32)
        return compose(layer, backdrop, shadow, tint, gains, noise)

    def _painted(
        self, found: Raster, records: Array, poses: Array, shadows: Shadows, owners: Array | slice = slice(None)
    ) -> Array:
        bodies = np.zeros((len(poses), 6, 4))
        bodies[:, :3] = poses[:, :3]
        factors, top = np.ones((sum(window.side for window, _ in shadows.values()), PLANE_CELLS, 1), np.float32), 0
        for body, (window, shadow) in shadows.items():
            factors[top : top + window.side, : window.side, 0] = shadow
            bodies[body, 3:5, :3] = window.cell_from_base + np.array([[0, 0, 0], [0, 0, top]])
            bodies[body, 5, :2] = top, top + window.side - 1
            top += window.side
        bodies[:, 3:] = bodies[owners, 3:]
        scene = bodies, self.finishes, self.tables, factors, self.base_from_camera
        return paint(found.face, found.nearness, self.rays, records, self.skin.detail, *scene)

    def _streaked(self, layer: Array, backdrop: Array, poses: Array, neighbour: Array) -> tuple[Array, Array]:
        lens, scale = self.coarse, self.open_share / MOTION_SIDE
        then = inverse(self.robot.camera_poses(self.camera, neighbour))
        relief = Relief.of(self.skin.mesh, inverse(self.base_from_camera) @ poses, lens)
        layer = streaked(layer, scale * (relief.moved(then @ neighbour) - lens.pixels))
        if self.camera.fixed:
            return layer, backdrop
        behind = lens.camera.project(transform(then, self.ground.dome.seen(lens.rays, self.base_from_camera)))
        return layer, streaked(backdrop, scale * (behind - lens.pixels))

    def _gain(self, layer: Array, backdrop: Array, shadow: Array) -> float:
        front = layer[::8, ::8].astype(np.float32)
        behind = (1 - front[..., 3:] / 255) * backdrop[::8, ::8] * shadow[::8, ::8, None]
        now = max(float((front[..., :3] + behind).mean()), 1.0)
        self.brightness = now + self.keep * (self.brightness - now) if self.brightness else now
        return float(np.clip(self.response.gain * (128 / self.brightness) ** self.response.adaptation, *GAINS))
