"""Draws one camera's pictures of an episode."""

from dataclasses import dataclass

import cv2
import numpy as np

from datafarm.geometry.mesh import Mesh
from datafarm.geometry.poses import inverse, transform
from datafarm.geometry.raster import rasterize, within
from datafarm.kernels import kernel
from datafarm.records import Array
from datafarm.rendering.backdrops import Panorama
from datafarm.rendering.cutout import Cutout
from datafarm.rendering.ground import Ground
from datafarm.rendering.hand import Hand
from datafarm.rendering.looks import Settings
from datafarm.rendering.relief import Lens, Relief
from datafarm.rendering.shading import SEE_THROUGH, Painter, Shadows
from datafarm.rendering.skin import STILL, Skin
from datafarm.rendering.streaks import streaked
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of

ARM, PROP = 0, 1
ADAPTATION_S = 0.15
GAINS = (0.5, 2.0)
MOTION_SIDE = 120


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
        self.coarse = Lens(self.camera.resized(MOTION_SIDE, -(-MOTION_SIDE * height // width)))
        tables = np.vstack([settings.light.table(settings.arm), settings.light.table(settings.props)])
        finishes = np.full(max(shot.skin.mesh.body.max() + 1, len(self.robot.links)), PROP)
        finishes[: len(self.robot.links)] = ARM
        finishes[STILL] = ARM if isinstance(shot.backdrop, Panorama) else SEE_THROUGH
        dome = settings.dome.but(floor_m=rig.surface.height_m)
        self.ground = Ground(dome, self.camera, self.robot.description.reach_m)
        self.backdrop: Array | None = None
        self.noise = self.response.noise * rng.standard_normal(2 * width * height, np.float32)
        self.keep, self.brightness = float(np.exp(-1 / (rig.fps * ADAPTATION_S))), 0.0
        self.open_share = self.response.shutter_s * rig.fps

        eye = inverse(self.camera.mount_from_camera)[None]
        self.screened = rasterize(shot.screens, eye, self.camera).mask if shot.screens else None
        skin, self.hand = shot.skin, None
        if shot.cutout:
            hand = self.robot.hand_with(self.camera).tolist()
            skin = shot.skin.of_bodies({body: body for body in range(len(finishes)) if body not in hand})
            hand_skin = shot.skin.of_bodies({body: body for body in hand})
            self.hand = Hand(shot.cutout, hand_skin, self.camera, finishes, tables)
        self.painter = Painter(skin, self.camera, finishes, tables)

    def aim(self, link_poses: Array) -> None:
        if self.backdrop is None or not self.camera.fixed:
            self.base_from_camera = np.ascontiguousarray(self.robot.camera_poses(self.camera, link_poses))
            self.ground.look(self.base_from_camera)
            behind = self.shot.backdrop
            self.backdrop = (
                behind.view(self.ground.points, self.camera.size) if isinstance(behind, Panorama) else behind
            )

    def layer(self, poses: Array, shadows: Shadows, owners: Array | None = None) -> Array:
        """The skin as RGBA."""
        self.painter.pose(inverse(self.base_from_camera) @ poses)
        return self.painter.paint(poses, self.base_from_camera, shadows, owners)

    def draw(self, poses: Array, neighbour: Array, shadows: Shadows, owners: Array) -> Array:
        """`neighbour` holds the poses a frame away. The shadow of `STILL` is the surface's."""
        layer, backdrop, response = self.layer(poses, shadows, owners), self.backdrop, self.response
        assert backdrop is not None and self.painter.found
        if response.blur_px:  # the backdrop's real pixels have this blur already
            drawn = within(self.painter.samples.box, 2 + int(4 * response.blur_px))
            layer[drawn] = cv2.GaussianBlur(layer[drawn], (0, 0), response.blur_px)
        if self.open_share:
            layer, backdrop = self._streaked(layer, backdrop, poses, neighbour)
        if self.hand:
            self.hand.pose(inverse(self.base_from_camera) @ poses[: len(self.robot.links)])
            self.hand.lay(layer, self.painter.found, poses, self.base_from_camera)
        shadow = self.ground.on_pixels(shadows[STILL][1])
        if self.screened is not None:
            shadow[self.screened] = 1
        noise = self.noise[self.rng.integers(shadow.size) :][: shadow.size].reshape(shadow.shape)
        tint = np.array(response.shadow_tint, np.float32)
        gains = self._gain(layer, backdrop, shadow) * np.array(response.tint, np.float32)
        return _compose(layer, backdrop, shadow, tint, gains, noise)

    def _streaked(self, layer: Array, backdrop: Array, poses: Array, neighbour: Array) -> tuple[Array, Array]:
        lens, scale = self.coarse, self.open_share / MOTION_SIDE
        then = inverse(self.robot.camera_poses(self.camera, neighbour))
        relief = Relief.of(self.painter.skin.mesh, inverse(self.base_from_camera) @ poses, lens)
        layer = streaked(layer, scale * (relief.moved(then @ neighbour) - lens.pixels))
        if self.camera.fixed:
            return layer, backdrop
        behind = lens.camera.project(transform(then, self.ground.dome.seen(lens.rays, self.base_from_camera)))
        return layer, streaked(backdrop, scale * (behind - lens.pixels))

    def _gain(self, layer: Array, backdrop: Array, shadow: Array) -> float:
        if not self.response.adaptation:
            return float(np.clip(self.response.gain, *GAINS))
        front = layer[::8, ::8].astype(np.float32)
        behind = (1 - front[..., 3:] / 255) * backdrop[::8, ::8] * shadow[::8, ::8, None]
        now = max(float((front[..., :3] + behind).mean()), 1.0)
        self.brightness = now + self.keep * (self.brightness - now) if self.brightness else now
        return float(np.clip(self.response.gain * (128 / self.brightness) ** self.response.adaptation, *GAINS))


@kernel
def _compose(layer: Array, backdrop: Array, shadow: Array, tint: Array, gains: Array, noise: Array) -> Array:
    """The finished RGB picture. `tint` is how much of the shadow each channel takes; `noise` has a value per pixel."""
    picture = np.empty(backdrop.shape, np.uint8)
    one, per_level, top, factors = np.float32(1), np.float32(1 / 255), np.float32(255), (gains[0], gains[1], gains[2])
    front, behind, out = layer.reshape(-1), backdrop.reshape(-1), picture.reshape(-1)
    lit, grain, tints = shadow.reshape(-1), noise.reshape(-1), (tint[0], tint[1], tint[2])
    for at in range(len(lit)):  # flat, so that the compiler can do many pixels at once
        clear, lost = one - np.float32(front[4 * at + 3]) * per_level, one - lit[at]
        for channel in range(3):
            shown = np.float32(behind[3 * at + channel]) * clear * (one - tints[channel] * lost)
            value = factors[channel] * (np.float32(front[4 * at + channel]) + shown) + grain[at] + np.float32(0.5)
            out[3 * at + channel] = np.int32(min(max(value, np.float32(0)), top))
    return picture
