"""The `sim` renderer: plain materials under random light. It uses nothing of the recording but the rig's geometry."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from datafarm.appearance.record import ORIGINAL, Appearance
from datafarm.geometry.mesh import Mesh
from datafarm.records import Array
from datafarm.rendering.backdrops import Dome, Panorama
from datafarm.rendering.easel import Shot
from datafarm.rendering.light import Lamp, Light
from datafarm.rendering.looks import Response, Settings, load_screens
from datafarm.rendering.shadows import arm_caster
from datafarm.rendering.skin import Skin, joined, near_lens, prop_mesh, rig_mesh
from datafarm.rendering.stage import film, in_pieces
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of
from datafarm.simulation.rollout import Rollout

PANORAMA_SIDE = 512
TABLE_MARGIN = 0.3
"""The table reaches this share of the robot's reach past the known surface."""
CLEAR_CONTRAST = 45
"""Levels of 255, in some channel, between the table and anything that moves over it."""


class SimRenderer:
    def __init__(self, rig_folder: Path) -> None:
        self.rig = Rig.load(rig_folder)
        robot, mesh = robot_of(self.rig), rig_mesh(self.rig)
        self.dome, self.caster = Dome.over(self.rig), arm_caster(mesh, robot)
        self.skins = {
            key: Skin.plain(mesh.select(~near_lens(mesh, robot, camera))) for key, camera in self.rig.cameras.items()
        }
        for key, screens in load_screens(rig_folder).items():
            self.skins[key] = joined([self.skins[key], Skin.plain(screens)])
        points = self.dome.points(np.indices((PANORAMA_SIDE, PANORAMA_SIDE)).T, PANORAMA_SIDE)
        outline, margin_m = np.array(self.rig.surface.outline), TABLE_MARGIN * robot.description.reach_m
        inside = (points[..., :2] > outline.min(axis=0) - margin_m) & (points[..., :2] < outline.max(axis=0) + margin_m)
        level = points[..., 2] < self.dome.floor_m + 1e-6
        self.regions = level.astype(int) + (level & inside.all(axis=-1))  # wall, floor, table

    def frames(self, rollout: Rollout, appearance: Appearance = ORIGINAL) -> Iterator[dict[str, Array]]:
        assert appearance.original, "a request for this renderer names no appearance"
        rng = np.random.default_rng([rollout.seed, 0x513])
        links = rollout.link_poses.shape[1]
        light = self._light(rng)
        props = [
            prop_mesh(prop.shape, links + index, prop.colour * rng.uniform(0.92, 1.08, 3))
            for index, prop in enumerate(rollout.props)
        ]
        panorama = Panorama(self.dome, self._room_colours(rng, props)[self.regions])
        tint = rng.uniform(0.8, 1.1) * rng.uniform(0.92, 1.08, 3)
        shots = {}
        for key in self.rig.cameras:
            skin = self.skins[key]
            mesh = replace(skin.mesh, part_colours=skin.mesh.part_colours * tint)
            shots[key] = Shot(in_pieces(joined([replace(skin, mesh=mesh), *map(Skin.plain, props)]), rollout), panorama)
        finish = light.plain_finish(gloss=rng.uniform(0, 40))
        responses = {key: Response(gain=rng.uniform(0.85, 1.1), noise=rng.uniform(0, 2)) for key in shots}
        settings = Settings(dome=self.dome, light=light, arm=finish, props=finish, responses=responses)
        return film(self.rig.varied(rollout.seed), settings, self.caster, shots, rollout)

    def _light(self, rng: np.random.Generator) -> Light:
        turn, tilt = rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 0.8)
        towards = np.array([np.cos(turn) * np.sin(tilt), np.sin(turn) * np.sin(tilt), np.cos(tilt)])
        key, sky = (tuple(self.dome.focus + 2 * self.dome.radius_m * way) for way in (towards, np.eye(3)[2]))
        lamps = (
            Lamp(position=key, softness=rng.uniform(0.01, 0.15), share=rng.uniform(0.25, 0.55)),
            Lamp(position=sky, softness=0.5, share=0.25),
        )
        return Light(focus=self.dome.focus, lamps=lamps)

    def _room_colours(self, rng: np.random.Generator, props: list[Mesh]) -> Array:
        """For wall, floor and table: muted, and as far as chance allows unlike the arm and the props."""
        drawn = rng.uniform(60, 200, (40, 1)) + rng.uniform(-35, 35, (40, 3))
        taken = np.vstack([self.caster.part_colours, *(prop.part_colours for prop in props)])
        contrast = np.abs(drawn[:, None] - taken).max(axis=2).min(axis=1)
        return np.asarray(drawn[np.argsort(-np.minimum(contrast, CLEAR_CONTRAST), kind="stable")[2::-1]], np.uint8)
