"""The `photo` renderer: the recording's pixels, put back on the simulated geometry."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from datafarm.records import Array, Vector3
from datafarm.rendering.backdrops import Panorama, turned_plate
from datafarm.rendering.looks import Looks, Response
from datafarm.rendering.skin import prop_mesh
from datafarm.rendering.stage import Shot, film
from datafarm.rig import Rig
from datafarm.simulation.rollout import Prop, Rollout


class PhotoRenderer:
    def __init__(self, rig_folder: Path) -> None:
        self.rig, self.looks = Rig.load(rig_folder), Looks.load(rig_folder)

    def frames(self, rollout: Rollout) -> Iterator[dict[str, Array]]:
        return photograph(self.rig, self.looks, rollout, self.rig.varied(rollout.seed))


def photograph(rig: Rig, looks: Looks, rollout: Rollout, varied: Rig) -> Iterator[dict[str, Array]]:
    """The rollout in the cameras of `varied`, with the looks that were fitted to `rig`."""
    shots, links, dome = {}, rollout.link_poses.shape[1], looks.settings.dome
    for key, camera in varied.cameras.items():
        response, picture = looks.settings.responses[key], looks.backdrops[key]
        props = [prop_mesh(p.shape, links + i, _colour(p, rig, response)) for i, p in enumerate(rollout.props)]
        backdrop = turned_plate(picture, rig.cameras[key], camera) if camera.fixed else Panorama(dome, picture)
        shots[key] = Shot(looks.skins[key].with_plain(props), backdrop)
    return film(varied, looks.settings, looks.caster, shots, rollout)


def _colour(prop: Prop, rig: Rig, response: Response) -> Vector3:
    """As this camera saw the prop's thing. A prop of another colour gets the balance that the camera gave the things."""
    named = {thing.name: thing.colour for thing in rig.things if thing.name in response.colours}
    if named.get(prop.name) == prop.colour:
        return response.colours[prop.name]
    balance = (np.sum([*response.colours.values()], axis=0) + 50) / (np.sum([*named.values()], axis=0) + 50)
    red, green, blue = balance * np.array(prop.colour)
    return red, green, blue
