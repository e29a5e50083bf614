"""The hand in its own camera. From so close no model is true enough, so the real one is cut out of the recording."""

from dataclasses import dataclass

import cv2
import numpy as np

from datafarm.geometry.mesh import Mesh
from datafarm.records import Array
from datafarm.rendering.backdrops import sampled
from datafarm.rendering.relief import Lens, Relief

REACH, NEAR, FAR = 0.03, 0.02, 0.4
"""As shares of the picture's width: how far past the model's outline a cut-out may go; the shift at which one counts
for half; and that at which the model, drawn, counts as much."""
LIGHT_SIDE, DARK = 40, 20
"""Light is compared at this many cells across, and with these levels added, since ratios of dark pixels are noise."""
UNMOVED = 1e-4


@dataclass(frozen=True)
class Cutouts:
    """At a few openings of the fingers."""

    poses: Array
    """`camera_from_link`, (openings, links, 4, 4)."""
    pictures: Array
    """(openings, height, width, 4): RGBA, with the colours continued past the outline."""
    lights: Array
    """(openings, height, width): the `light_on` the model, as it would be drawn in each picture's place."""
    known: Array
    """(openings, height, width): how well the recording shows each pixel, from 0 to 255."""


def light_on(layer: Array) -> Array:
    """The brightness of a drawn RGBA layer, smoothed, and continued past its outline."""
    height, width = layer.shape[:2]
    small = cv2.resize(layer, (LIGHT_SIDE, -(-LIGHT_SIDE * height // width)), interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1)
    light: Array = DARK + small[..., :3].mean(axis=2) * 255 / (small[..., 3] + 1e-3)
    return cv2.resize(light, (width, height))


class Hand:
    """Carries the cut-outs along with the model's links, and into the light that falls on them."""

    def __init__(self, cutouts: Cutouts, mesh: Mesh, lens: Lens) -> None:
        self._mesh, self._lens, self._links = mesh, lens, np.unique(mesh.body)
        self._reliefs = [Relief.of(mesh, poses, lens) for poses in cutouts.poses]
        self._pictures: list[Array] = []
        for picture, light in zip(cutouts.pictures, cutouts.lights, strict=True):
            alpha = picture[..., 3:].astype(np.float32)
            unlit = np.dstack([picture[..., :3] * alpha / 255 / light[..., None], alpha]).astype(np.float32)
            self._pictures.append(cv2.resize(unlit, lens.camera.size, interpolation=cv2.INTER_CUBIC))
        self._known = [cv2.resize(known / np.float32(255), lens.camera.size) for known in cutouts.known]
        self.relief: Relief | None = None

    def pose(self, camera_from_link: Array) -> bool:
        """Whether it has moved, as its camera sees it."""
        if self.relief and np.abs(self.relief.poses - camera_from_link)[self._links].max() < UNMOVED:
            return False
        self.relief, width = Relief.of(self._mesh, camera_from_link, self._lens), self._lens.camera.size[0]
        total, (votes, share) = np.zeros_like(self._pictures[0]), np.zeros((2, *self.relief.gap_px.shape), np.float32)
        for relief, picture, known in zip(self._reliefs, self._pictures, self._known, strict=True):
            there, shift_px, shown = self.relief.found_in(relief)
            shown *= sampled(known, there)
            vote = shown**8 / (1 + np.square(shift_px / width / NEAR))
            share = np.maximum(share, shown * closeness(shift_px / width / FAR))
            total += vote[..., None] * sampled(picture, there, cv2.INTER_CUBIC)
            votes += vote
        share *= self.relief.gap_px < REACH * width
        self._cut, self._modelled = total * (share / (votes + 1e-20))[..., None], 1 - share[..., None]
        return True

    def over(self, layer: Array, nearness: Array, drawn: Array) -> Array:
        """Laid into an RGBA layer with this nearness, which may be finer. `drawn` is the model's hand, alone."""
        assert self.relief
        light = light_on(drawn)
        hand = self._cut * cv2.merge([light, light, light, np.ones_like(light)]) + self._modelled * drawn
        own = cv2.resize(self.relief.nearness, nearness.shape[::-1], interpolation=cv2.INTER_NEAREST)
        hand *= cv2.resize((own > nearness).astype(np.float32), light.shape[::-1])[..., None]
        return np.asarray(np.clip(hand + layer * (1 - hand[..., 3:] / 255) + 0.5, 0, 255), np.uint8)


def closeness(shift: Array) -> Array:
    """From 1, through a half at 1, to 0."""
    return np.asarray(1 / (1 + np.square(np.square(shift))), np.float32)
