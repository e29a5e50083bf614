"""The `photo` renderer: the recording's pixels, put back on the simulated geometry."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from datafarm.appearance.record import ORIGINAL, Appearance
from datafarm.records import Array
from datafarm.rendering.backdrops import Panorama, turned_plate
from datafarm.rendering.cutout import misfits
from datafarm.rendering.dressing import Dresser
from datafarm.rendering.easel import Shot
from datafarm.rendering.fabric import terry, two_sided
from datafarm.rendering.looks import Looks
from datafarm.rendering.skin import Skin, joined, prop_mesh
from datafarm.rendering.stage import film, in_pieces
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of
from datafarm.simulation.rollout import Prop, Rollout

TINT_TRUST = 0.4
"""A few vivid things say little of how a camera tints a pale one."""


class PhotoRenderer:
    def __init__(self, rig_folder: Path, pictures: Path = Path()) -> None:
        """`pictures` is the folder of the user's own covers."""
        self.rig, self.looks = Rig.load(rig_folder), Looks.load(rig_folder)
        self._dressed = lru_cache(maxsize=1)(Dresser(self.rig, self.looks, rig_folder, pictures).dressed)

    @cached_property
    def misfits(self) -> dict[str, tuple[Array, Array]]:
        """By wrist camera, where the recording shows the hand to differ from its model."""
        robot, found = robot_of(self.rig), {}
        for key, cutout in self.looks.cutouts.items():
            mesh, camera = self.looks.skins[key].mesh, self.rig.cameras[key]
            found[key] = misfits(cutout, mesh.select(np.isin(mesh.face_body, robot.hand_with(camera))), camera)
        return found

    def frames(self, rollout: Rollout, appearance: Appearance = ORIGINAL) -> Iterator[dict[str, Array]]:
        return photograph(self.rig, self._dressed(appearance, rollout.seed), rollout, self.rig.varied(rollout.seed))


def photograph(rig: Rig, looks: Looks, rollout: Rollout, varied: Rig) -> Iterator[dict[str, Array]]:
    """The rollout in the cameras of `varied`, with the looks that were fitted to `rig`."""
    shots, settings = {}, looks.settings
    for key, camera in varied.cameras.items():
        picture = looks.backdrops[key]
        backdrop = turned_plate(picture, rig.cameras[key], camera) if camera.fixed else Panorama(settings.dome, picture)
        shots[key] = Shot(
            with_props(looks.skins[key], settings.movers, rollout),
            backdrop,
            looks.cutouts.get(key),
            looks.screens.get(key),
        )
    return film(varied, settings, looks.caster, shots, rollout)


def with_props(skin: Skin, movers: tuple[Prop, ...], rollout: Rollout) -> Skin:
    """A prop that the recording shows looks as this camera saw it. Any other is plain, in this camera's balance."""
    links, mesh = rollout.link_poses.shape[1], skin.mesh
    seen = sum(mesh.part_colours[mesh.part[mesh.face_body == links + n][0]] for n in range(len(movers)))
    balance = (seen + 50) / (np.sum([mover.colour for mover in movers], axis=0) + 50)
    balance = balance.mean() * (balance / balance.mean()) ** TINT_TRUST
    numbers, made = {link: link for link in range(links)}, []
    for body, prop in enumerate(rollout.props, links):
        if prop in movers and links + movers.index(prop) not in numbers:
            numbers[links + movers.index(prop)] = body
            skin = two_sided(skin, links + movers.index(prop)) if prop.shape.kind == "cloth" else skin
        else:
            solid = prop_mesh(prop.shape, body, balance * prop.colour)
            made.append(terry(solid) if prop.shape.kind == "cloth" else Skin.plain(solid))
    return in_pieces(joined([skin.of_bodies(numbers), *made]), rollout)
