"""Draws one simulated state after another, in every camera."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import Mesh, join, shape_mesh
from datafarm.geometry.poses import inverse, transform
from datafarm.geometry.raster import rasterize
from datafarm.geometry.shapes import DISH_WALL_M
from datafarm.records import Array
from datafarm.rendering.backdrops import STEP_PX, Dome, Panorama, grid, sampled, stretched
from datafarm.rendering.light import dimmed
from datafarm.rendering.looks import Settings
from datafarm.rendering.shading import SAMPLES, SEE_THROUGH, compose, face_records, paint
from datafarm.rendering.shadows import Window, blocked
from datafarm.rendering.skin import STILL, Skin
from datafarm.rig import Rig
from datafarm.robots.robot import load_robot
from datafarm.simulation.rollout import Prop, Rollout

PLANE_CELLS, PROP_CELLS = 320, 96
SHADOW_REACH = 0.8
"""Shadows fade out this share of the robot's reach from the middle of the workspace."""
ARM, PROP = 0, 1
ADAPTATION_S = 0.15
GAINS = (0.5, 2.0)


@dataclass(frozen=True)
class Shot:
    """One camera's view of an episode."""

    skin: Skin
    """With the props, as the bodies that follow the robot's links."""
    backdrop: Panorama | Array
    """A plate shows the `STILL` body itself."""


class Ground:
    """The surface as one camera sees it, for laying shadows on."""

    def __init__(self, dome: Dome, camera: Camera, reach_m: float) -> None:
        self.dome, self.size, self.radius_m = dome, camera.size, SHADOW_REACH * reach_m
        self.rays = camera.rays(grid(camera.size))

    def look(self, base_from_camera: Array) -> None:
        self.points = self.dome.seen(self.rays, base_from_camera)
        offsets = self.points - self.dome.focus
        level = np.clip(offsets[..., :2], -self.radius_m, self.radius_m).reshape(-1, 2)
        low, high = np.array([(axis.min(), axis.max()) for axis in level.T]).T
        centre = np.append((low + high) / 2, 0) + self.dome.focus
        self.window = Window(centre, 1.1 * max(*(high - low), 0.02), PLANE_CELLS)
        cells = self.window.cells(self.points).astype(np.float32)
        self._cells = cv2.resize(cells, None, fx=STEP_PX / 2, fy=STEP_PX / 2)  # every other pixel is enough

    def shadow(self, dark: Array) -> Array:
        """The factor on each cell of the window, faded out towards where no shadow is drawn."""
        spots = np.linspace(-0.5, 0.5, PLANE_CELLS, dtype=np.float32) * np.float32(self.window.width_m)
        x, y = (self.window.centre - self.dome.focus)[:2].astype(np.float32)
        across, down = (np.clip(5 - 5 / self.radius_m * np.abs(line), 0, 1) for line in (x + spots, y - spots))
        return dimmed(dark * across * down[:, None])

    def on_pixels(self, shadow: Array) -> Array:
        full = cv2.resize(sampled(shadow, self._cells), None, fx=2, fy=2)
        return full[STEP_PX : STEP_PX + self.size[1], STEP_PX : STEP_PX + self.size[0]].copy()


class Easel:
    """What stays the same in one camera through an episode."""

    def __init__(self, rig: Rig, key: str, shot: Shot, settings: Settings, rng: np.random.Generator) -> None:
        self.robot, self.camera = load_robot(rig.robot), rig.cameras[key]
        self.shot, self.response, self.rng = shot, settings.responses[key], rng
        width, height = self.camera.size
        self.fine = self.camera.resized(SAMPLES * width, SAMPLES * height)
        self.rays = np.ascontiguousarray(stretched(self.fine.rays(grid(self.fine.size))[..., :2], self.fine.size))
        self.records = face_records(shot.skin)
        self.finishes = np.full(max(shot.skin.mesh.body.max() + 1, len(self.robot.links)), PROP)
        self.finishes[: len(self.robot.links)] = ARM
        self.finishes[STILL] = ARM if isinstance(shot.backdrop, Panorama) else SEE_THROUGH
        dome = settings.dome.but(floor_m=rig.surface.height_m)
        self.ground = Ground(dome, self.camera, self.robot.description.reach_m)
        self.backdrop: Array | None = None
        self.noise = self.response.noise * rng.standard_normal(2 * width * height, np.float32)
        self.keep, self.brightness = float(np.exp(-1 / (rig.fps * ADAPTATION_S))), 0.0

    def aim(self, link_poses: Array) -> None:
        if self.backdrop is None or not self.camera.fixed:
            self.base_from_camera = self.robot.camera_poses(self.camera, link_poses)
            self.ground.look(self.base_from_camera)
            behind = self.shot.backdrop
            self.backdrop = (
                behind.view(self.ground.points, self.camera.size) if isinstance(behind, Panorama) else behind
            )

    def draw(self, poses: Array, windows: Mapping[int, tuple[Window, Array]], tables: Array) -> Array:
        """`windows` holds the shadow that falls on a body, as factors; that of `STILL` is the surface's."""
        assert self.backdrop is not None
        bodies = np.zeros((len(poses), 6, 4))
        bodies[:, :3] = poses[:, :3]
        shadows, top = np.ones((sum(window.side for window, _ in windows.values()), PLANE_CELLS, 1), np.float32), 0
        for body, (window, shadow) in windows.items():
            shadows[top : top + window.side, : window.side, 0] = shadow
            bodies[body, 3:5, :3] = window.cell_from_base + np.array([[0, 0, 0], [0, 0, top]])
            bodies[body, 5, :2] = top, top + window.side - 1
            top += window.side
        skin, response, eye = self.shot.skin, self.response, np.ascontiguousarray(self.base_from_camera)
        found = rasterize(skin.mesh, inverse(eye) @ poses, self.fine)
        layer = paint(
            found.face,
            found.nearness,
            self.rays,
            self.records,
            skin.detail,
            bodies,
            self.finishes,
            tables,
            shadows,
            eye,
        )
        if response.blur_px:  # the backdrop's real pixels have this blur already
            layer = cv2.GaussianBlur(layer, (0, 0), response.blur_px)
        shadow = self.ground.on_pixels(windows[STILL][1])
        noise = self.noise[self.rng.integers(shadow.size) :][: shadow.size].reshape(shadow.shape)
        tint = np.array(response.shadow_tint, np.float32)
        gains = self._gain(layer, self.backdrop, shadow) * np.array(response.tint, np.float32)
        return compose(layer, self.backdrop, shadow, tint, gains, noise)

    def _gain(self, layer: Array, backdrop: Array, shadow: Array) -> float:
        front = layer[::8, ::8].astype(np.float32)
        behind = (1 - front[..., 3:] / 255) * backdrop[::8, ::8] * shadow[::8, ::8, None]
        now = max(float((front[..., :3] + behind).mean()), 1.0)
        self.brightness = now + self.keep * (self.brightness - now) if self.brightness else now
        return float(np.clip(self.response.gain * (128 / self.brightness) ** self.response.adaptation, *GAINS))


def casters(arm: Mesh, props: Sequence[Prop], links: int) -> Mesh:
    return join([arm, *(shape_mesh(prop.shape, links + index, edge_m=0.15) for index, prop in enumerate(props))])


def film(
    rig: Rig, settings: Settings, arm_caster: Mesh, shots: Mapping[str, Shot], rollout: Rollout
) -> Iterator[dict[str, Array]]:
    """The pictures of a rollout in the cameras of `rig`, which is the episode's own."""
    rng = np.random.default_rng([rollout.seed, 0xF17])
    easels = {key: Easel(rig, key, shot, settings, rng) for key, shot in shots.items()}
    tables = np.vstack([settings.light.table(settings.arm), settings.light.table(settings.props)])
    links, lamps = rollout.link_poses.shape[1], settings.light.lamps
    caster = casters(arm_caster, rollout.props, links)
    wholes = np.array([prop.family for prop in rollout.props])
    for link_poses, prop_poses in zip(rollout.link_poses, rollout.prop_poses, strict=True):
        poses = np.concatenate([link_poses, prop_poses])
        vertices = transform(poses[caster.body], caster.vertices)
        windows = {}
        for index, prop in enumerate(rollout.props):
            window = lit_level(prop, prop_poses[index])
            # A part that lies flat on another is within the depth at which that one would still shade it.
            under = (wholes == wholes[index]) & (prop_poses[:, 2, 3] <= prop_poses[index, 2, 3])
            above = caster.faces[~np.append(np.zeros(links, bool), under)[caster.face_body]]
            windows[links + index] = window, dimmed(blocked(vertices, above, lamps, window))
        pictures = {}
        for key, easel in easels.items():
            easel.aim(link_poses)
            window = easel.ground.window
            windows[STILL] = window, easel.ground.shadow(blocked(vertices, caster.faces, lamps, window))
            pictures[key] = easel.draw(poses, windows, tables)
        yield pictures


def lit_level(prop: Prop, base_from_prop: Array) -> Window:
    """The plane on which shadows are taken to fall on a prop: its top, or a dish's floor."""
    half_height = np.abs(base_from_prop[2, :3]) @ prop.shape.size_m / 2
    rise = DISH_WALL_M - half_height if prop.shape.hollow else half_height
    return Window(base_from_prop[:3, 3] + [0, 0, rise], 1.3 * float(np.linalg.norm(prop.shape.size_m)), PROP_CELLS)
