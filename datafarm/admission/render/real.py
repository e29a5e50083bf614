"""The recording's frames, as far as a farmed episode must show the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from datafarm.admission.render.background import Patchy
from datafarm.admission.render.tones import LEAST_PX, grown, offset, tones, warped, worst_patch
from datafarm.admission.render.truth import sights
from datafarm.appearance.record import Appearance
from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import Mesh
from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of
from datafarm.simulation.rollout import Rollout, props_of

MARGIN_PX = 8
"""Around the things of the first frame: for their shadows, and for how roughly their shapes are known."""
ALIKE = 0.1
UNCOMPARED = {"unreal_colour": 0.0, "unreal_edges": 0.0, "likeness": 1.0}


@dataclass(frozen=True)
class Recorded:
    """What the recording shows, beyond the rig's numbers."""

    frames: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    """By camera, from the first on. A camera that has none need not look real."""
    arm: Mesh | None = None
    """The moving links, with what rides on the wrist."""
    tabletops: Mapping[str, Array] = field(default_factory=dict)
    """By camera, the pixels on which a cover may lie."""
    screens: Mapping[str, Mesh] = field(default_factory=dict)
    """By camera, what was seen to hide the arm from it."""
    misfits: Mapping[str, tuple[Array, Array]] = field(default_factory=dict)
    """By wrist camera, points and their links, at which the real hand's outline is not the model's."""


class Real:
    """A fixed camera's real frames, in an episode's light, as its `camera` sees them after its small turn."""

    def __init__(self, rig: Rig, key: str, camera: Camera, recorded: Recorded, appearance: Appearance) -> None:
        fitted = rig.cameras[key].resized(*camera.size)
        rays = camera.rays(camera.pixels()) @ camera.mount_from_camera[:3, :3].T
        where = fitted.project(rays @ fitted.mount_from_camera[:3, :3]).astype(np.float32)
        known = ((where > 0) & (where < np.subtract(camera.size, 1))).all(axis=2) & ~_first_things(
            rig, camera, recorded
        )
        self._frames = []
        for file in recorded.frames[key]:
            with Image.open(file) as picture:
                real = cv2.resize(np.array(picture.convert("RGB")), camera.size, interpolation=cv2.INTER_AREA)
            self._frames.append(Patchy(warped(tones(cv2.transform(real, np.diag(appearance.tint))), where), known))
        top = recorded.tabletops[key] if appearance.cover else np.zeros(known.shape, np.uint8)
        top = warped(cv2.resize(top, camera.size, interpolation=cv2.INTER_AREA), where)
        self._uncovered, self.covered = ~grown(top > 0, 3), ~grown(top < 250, 3)

    def likeness(self, usual: Patchy) -> dict[str, float]:
        """Of an episode's background, where nothing moved in the recording. Any real frame may vouch for a spot."""
        first, *later = self._frames
        moved = np.any([frame.against(first, 1).max(axis=0) > ALIKE for frame in later], axis=0)
        usual = Patchy(usual.tones, usual.known & self._uncovered & ~grown(np.asarray(moved), 1))
        colour, edges = worst_patch(np.min([usual.against(frame, 2) for frame in self._frames], axis=0))
        mine, theirs = (
            np.asarray(cv2.GaussianBlur(each.tones[..., 0], (0, 0), 1.5), float)[usual.known & first.known]
            for each in (usual, first)
        )
        plain = len(theirs) < LEAST_PX or theirs.std() < ALIKE  # then there is no structure to be like
        likeness = 1.0 if plain else np.corrcoef(mine, theirs)[0, 1]
        return {"unreal_colour": colour, "unreal_edges": edges, "likeness": likeness}

    def unchanged(self, usual: Patchy) -> Patchy:
        """The spots of a background that have the hue of the first real frame."""
        first = self._frames[0]
        shift = offset(usual.tones, first.tones, usual.known & first.known & self._uncovered)
        alike = np.abs(usual.tones - shift - first.tones)[..., 1:].max(axis=2) < 2 * ALIKE
        return Patchy(usual.tones, alike & usual.known)


def without_leftovers(plan: Patchy, unchanged: Patchy) -> Patchy:
    """Real clutter that reaches over a cover is no invention, though another camera sees the cover there."""
    covered = unchanged.known.sum() < plan.known.sum() / 2
    return Patchy(plan.tones, plan.known & ~grown(unchanged.known, 2)) if covered else plan


def _first_things(rig: Rig, camera: Camera, recorded: Recorded) -> Array:
    """Where the arm and the things stood as the recording began."""
    movers, start = [thing for thing in rig.things if thing.role != "other"], np.array([rig.motion.start])
    poses = np.reshape([thing.base_from_thing for thing in movers], (1, -1, 4, 4))
    still = Rollout(0, "", start, start, robot_of(rig).link_poses(start), props_of(movers), poses)
    first = next(sights(rig, camera, still, recorded.arm))
    return grown((first.bodies >= 0) | first.riders | first.near_wrist, MARGIN_PX)
