"""The hand in its own camera. From so close no model is true enough, so the real one is cut out of the recording."""

from dataclasses import dataclass

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import Mesh
from datafarm.geometry.poses import inverse, transform
from datafarm.records import Array
from datafarm.rendering.backdrops import sampled
from datafarm.rendering.relief import Lens, Relief

REACH, FAR = 0.04, 0.4
"""As shares of the picture's width: how far past the model's outline the cut-out may go, and the shift at which the
model, drawn, counts as much."""
LIGHT_SIDE, DARK = 40, 20
"""Light is compared at this many cells across, and with these levels added, since ratios of dark pixels are noise."""
MAP_SIDE = 320
"""Where the links carry each pixel is worked out at this width."""
UNMOVED = 1e-4


@dataclass(frozen=True)
class Cutout:
    """At one opening. Fading from one to another would move the fingers otherwise than the state does."""

    poses: Array
    """`camera_from_link`."""
    picture: Array
    """RGBA, with the colours continued past the outline."""
    light: Array
    """The `light_on` the model, as it would be drawn in the picture's place."""
    known: Array
    """How well the recording shows each pixel, from 0 to 255."""


def light_on(layer: Array, size: tuple[int, ...]) -> Array:
    """The brightness of a drawn RGBA layer, smoothed, and continued past its outline."""
    height, width = layer.shape[:2]
    small = cv2.resize(layer, (LIGHT_SIDE, -(-LIGHT_SIDE * height // width)), interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1)
    light: Array = DARK + small[..., :3].mean(axis=2) * 255 / (small[..., 3] + 1e-3)
    return cv2.resize(light, size)


def misfits(cutout: Cutout, mesh: Mesh, camera: Camera) -> tuple[Array, Array]:
    """Points (n, 3) on links (n,) at which the real hand has a gap that the model lacks, or the reverse."""
    lens = _map_lens(camera)
    real, sure = (cv2.resize(each, lens.camera.size) > 127 for each in (cutout.picture[..., 3], cutout.known))
    relief = Relief.of(mesh, cutout.poses, lens)
    apart = (sure & (real != (relief.gap_px == 0))).view(np.uint8)
    apart = cv2.morphologyEx(apart, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
    links = relief.body[apart]
    return transform(inverse(cutout.poses)[links], lens.rays[apart] / relief.nearness[apart, None]), links


def _map_lens(camera: Camera) -> Lens:
    scale = min(MAP_SIDE / camera.size[0], 1)
    return Lens(camera.resized(*(round(scale * side) for side in camera.size)))


class Hand:
    """Carries the cut-out along with the model's links, and into the light that falls on them."""

    def __init__(self, cutout: Cutout, mesh: Mesh, camera: Camera) -> None:
        self._lens, self._size = _map_lens(camera), cutout.known.shape[::-1]
        self._mesh, self._links = mesh, np.unique(mesh.body)
        self._as_cut = Relief.of(mesh, cutout.poses, self._lens)
        self._known = cv2.resize(cutout.known / np.float32(255), self._lens.camera.size)
        alpha = cutout.picture[..., 3:].astype(np.float32)
        self._unlit = np.dstack([cutout.picture[..., :3] * alpha / 255 / cutout.light[..., None], alpha])
        self._relief: Relief | None = None

    def pose(self, camera_from_link: Array) -> bool:
        """Whether it has moved, as its camera sees it."""
        if self._relief and np.abs(self._relief.poses - camera_from_link)[self._links].max() < UNMOVED:
            return False
        self._relief, width = Relief.of(self._mesh, camera_from_link, self._lens), self._lens.camera.size[0]
        there, shift_px, share = self._relief.found_in(self._as_cut)
        share *= sampled(self._known, there) * closeness(shift_px / width / FAR) * (self._relief.gap_px < REACH * width)
        way = cv2.resize((there - self._lens.pixels) * (self._size[0] / width), self._size)
        carried = sampled(self._unlit, way, cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP)
        self._cut = carried * _fourfold(cv2.resize(share, self._size))
        self._modelled = cv2.convertScaleAbs(1 - share, alpha=255)
        return True

    def over(self, layer: Array, nearness: Array, drawn: Array) -> Array:
        """Laid into an RGBA layer with this nearness, which may be finer. `drawn` is the model's hand, alone."""
        assert self._relief
        size, light = layer.shape[1::-1], light_on(drawn, self._size)
        cut = cv2.multiply(self._cut, cv2.merge([light, light, light, np.ones_like(light)]), dtype=cv2.CV_8U)
        hand = cv2.add(cv2.resize(cut, size), _dimmed(drawn, cv2.resize(self._modelled, size)))
        in_front = cv2.compare(cv2.resize(self._relief.nearness, nearness.shape[::-1]), nearness, cv2.CMP_GT)
        hand = _dimmed(hand, cv2.resize(in_front, size))
        return cv2.add(hand, _dimmed(layer, 255 - hand[..., 3]))


def _fourfold(plane: Array) -> Array:
    return cv2.merge([plane] * 4)


def _dimmed(layer: Array, share: Array) -> Array:
    """By a share in levels of 255."""
    return cv2.multiply(layer, _fourfold(share), scale=1 / 255)


def closeness(shift: Array) -> Array:
    """From 1, through a half at 1, to 0."""
    return np.asarray(1 / (1 + np.square(np.square(shift))), np.float32)
