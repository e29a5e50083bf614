"""Gives a rig's looks another appearance: a cover on the surface in every backdrop, and another light."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from datafarm.appearance.record import Appearance, Cover, Side
from datafarm.errors import InputError
from datafarm.records import Array
from datafarm.rendering.light import UP, Lamp, Light
from datafarm.rendering.looks import Looks, Settings
from datafarm.rendering.materials import tile
from datafarm.rendering.skin import unit
from datafarm.rendering.tabletop import Tabletop, load_tabletops
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of

TILE = (0.7, 1.6)
"""A material's tile is between these shares of the robot's reach across."""
MOST_HALVINGS = 6
SLANT_RAD = np.radians(42)


class Dresser:
    def __init__(self, rig: Rig, looks: Looks, rig_folder: Path, pictures: Path) -> None:
        self._rig, self._looks, self._folder, self._pictures = rig, looks, rig_folder, pictures

    def dressed(self, appearance: Appearance, seed: int) -> Looks:
        """The seed decides a material's grain, and how it lies."""
        looks, rng = self._looks, np.random.default_rng([seed, 0xC107])
        settings = self._lit_from(appearance.side) if appearance.side else looks.settings
        responses = {key: response.but(tint=appearance.tint) for key, response in settings.responses.items()}
        backdrops = self._covered(appearance.cover, rng) if appearance.cover else looks.backdrops
        return replace(looks, settings=settings.but(responses=responses), backdrops=backdrops)

    @cached_property
    def _patches(self) -> dict[str, tuple[tuple[slice, slice], Tabletop, Array]]:
        """By camera: the box of its backdrop that holds the surface, and there the tabletop and the pixels' x and y."""
        patches, dome = {}, self._looks.settings.dome
        for key, top in load_tabletops(self._folder).items():
            left, upper, width, height = cv2.boundingRect(top.share[..., 0].copy())
            box = np.s_[upper : upper + max(height, 2), left : left + max(width, 2)]
            points = dome.behind(self._rig.cameras[key], top.share.shape[1::-1])[box] - dome.focus
            patches[key] = box, Tabletop(top.share[box], top.bare[box], top.white[box]), points[..., :2].astype("f4")
        return patches

    def _covered(self, cover: Cover, rng: np.random.Generator) -> dict[str, Array]:
        if cover.picture:
            texture, turn = self._picture(cover.picture), np.arctan2(*self._ahead[1::-1]) - np.pi / 2
            width_m = float(np.ptp(self._rig.surface.outline, axis=0).max())
        else:
            texture, turn = tile(cover, rng), rng.uniform(0, np.pi)
            width_m = rng.uniform(*TILE) * robot_of(self._rig).description.reach_m
        scale, cos, sin = max(texture.shape) / width_m, np.cos(turn), np.sin(turn)
        matrix = np.column_stack([scale * np.array([[cos, sin], [sin, -cos]]), np.divide(texture.shape[1::-1], 2)])
        pyramid = [texture]
        for _ in range(MOST_HALVINGS):
            pyramid.append(cv2.pyrDown(pyramid[-1]))
        backdrops = {key: picture.copy() for key, picture in self._looks.backdrops.items()}
        for key, (box, top, points) in self._patches.items():
            cloth = _filtered(pyramid, cv2.transform(points, matrix), top.share[..., 0] > 0) * top.white / 255
            share, real = top.share / np.float32(255), backdrops[key][box]
            # At an edge only the surface's part of a pixel is exchanged, or things would keep a halo of it.
            mixed = real + share * (cloth - top.bare)
            backdrops[key][box] = np.clip(mixed + share**4 * (cloth - mixed) + 0.5, 0, 255)
        return backdrops

    def _picture(self, name: str) -> Array:
        try:
            with Image.open(self._pictures / name) as picture:
                return np.array(picture, np.float32)
        except OSError as error:
            raise InputError(f"{self._pictures / name} cannot be read. Give its --appearance again.") from error

    @cached_property
    def _ahead(self) -> Array:
        """The level direction in which the first fixed camera looks."""
        axes = next(camera for camera in self._rig.cameras.values() if camera.fixed).mount_from_camera[:3, :3]
        return unit(np.cross(UP, axes[:, 0]))

    def _lit_from(self, side: Side) -> Settings:
        settings, ahead = self._looks.settings, self._ahead
        left, focus, far_m = np.cross(UP, ahead), np.array(settings.light.focus), 2 * settings.dome.radius_m
        towards = {"left": left, "right": -left, "front": -ahead, "back": ahead, "above": 0.1 * ahead}[side]
        lamps = (
            Lamp(position=tuple(focus + far_m * UP), softness=0.5, share=0.25),
            Lamp(position=tuple(focus + far_m * unit(UP + np.tan(SLANT_RAD) * towards)), softness=0.08, share=0.42),
        )
        light = Light(focus=settings.light.focus, lamps=lamps)
        arm, props = (light.plain_finish(finish.gloss) for finish in (settings.arm, settings.props))
        return settings.but(light=light, arm=arm, props=props)


def _filtered(pyramid: list[Array], texels: Array, wanted: Array) -> Array:
    """The mirrored texture at these texels, each from the levels that are as coarse as its pixel."""
    across, down = (np.hypot(*np.gradient(texels, axis=axis).transpose(2, 0, 1)) for axis in (1, 0))
    level = np.clip(np.log2(np.maximum(across, down) + 1e-6) - 0.3, 0, len(pyramid) - 1)
    total = np.zeros((*level.shape, 3), np.float32)
    for number, picture in enumerate(pyramid):
        weight = np.maximum(1 - np.abs(level - number), 0) * wanted
        if weight.any():
            where = (texels + 0.5) / 2**number - 0.5
            total += weight[..., None] * cv2.remap(
                picture, where, np.empty(0), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
            )
    return total
