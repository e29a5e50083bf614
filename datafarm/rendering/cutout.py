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

REACH, NEAR, FAR = 0.04, 0.02, 0.4
"""As shares of the picture's width: how far past the model's outline a cut-out may go; the shift at which one counts
for half; and that at which the model, drawn, counts as much."""
LIGHT_SIDE, DARK = 40, 20
"""Light is compared at this many cells across, and with these levels added, since ratios of dark pixels are noise."""
MAP_SIDE = 320
"""Where the links carry each pixel is worked out at this width."""
UNMOVED, UNSEEN = 1e-4, 0.005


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


def light_on(layer: Array, size: tuple[int, ...]) -> Array:
    """The brightness of a drawn RGBA layer, smoothed, and continued past its outline."""
    height, width = layer.shape[:2]
    small = cv2.resize(layer, (LIGHT_SIDE, -(-LIGHT_SIDE * height // width)), interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1)
    light: Array = DARK + small[..., :3].mean(axis=2) * 255 / (small[..., 3] + 1e-3)
    return cv2.resize(light, size)


def misfits(cutouts: Cutouts, mesh: Mesh, camera: Camera) -> tuple[Array, Array]:
    """Points (n, 3) on links (n,) at which the real hand has a gap that the model lacks, or the reverse."""
    lens, found = Lens(camera.resized(MAP_SIDE, round(MAP_SIDE * camera.size[1] / camera.size[0]))), []
    for poses, picture, known in zip(cutouts.poses, cutouts.pictures, cutouts.known, strict=True):
        relief, (real, sure) = (
            Relief.of(mesh, poses, lens),
            (cv2.resize(each, lens.camera.size) > 127 for each in (picture[..., 3], known)),
        )
        apart = (sure & (real != (relief.gap_px == 0))).view(np.uint8)
        apart = cv2.morphologyEx(apart, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
        links = relief.body[apart]
        found.append((transform(inverse(poses)[links], lens.rays[apart] / relief.nearness[apart, None]), links))
    points, links = map(np.concatenate, zip(*found, strict=True))
    return points, links


class Hand:
    """Carries the cut-outs along with the model's links, and into the light that falls on them."""

    def __init__(self, cutouts: Cutouts, mesh: Mesh, camera: Camera) -> None:
        height, width = cutouts.known.shape[1:]
        scale = min(MAP_SIDE / width, 1)
        self._lens, self._size = Lens(camera.resized(round(scale * width), round(scale * height))), (width, height)
        self._mesh, self._links = mesh, np.unique(mesh.body)
        self._reliefs = [Relief.of(mesh, poses, self._lens) for poses in cutouts.poses]
        self._known = [cv2.resize(known / np.float32(255), self._lens.camera.size) for known in cutouts.known]
        alphas = cutouts.pictures[..., 3:].astype(np.float32)
        self._unlit = np.concatenate([cutouts.pictures[..., :3] * alphas / 255 / cutouts.lights[..., None], alphas], -1)
        self._relief: Relief | None = None

    def pose(self, camera_from_link: Array) -> bool:
        """Whether it has moved, as its camera sees it."""
        if self._relief and np.abs(self._relief.poses - camera_from_link)[self._links].max() < UNMOVED:
            return False
        self._relief, width = Relief.of(self._mesh, camera_from_link, self._lens), self._lens.camera.size[0]
        theres, shifts, shown = map(np.stack, zip(*map(self._relief.found_in, self._reliefs), strict=True))
        shown *= np.stack([sampled(known, there) for known, there in zip(self._known, theres, strict=True)])
        share = (shown * closeness(shifts / width / FAR)).max(axis=0) * (self._relief.gap_px < REACH * width)
        votes = np.square(np.square(np.square(shown))) / (1 + np.square(shifts / width / NEAR))
        self._cut: Array = np.zeros_like(self._unlit[0])
        for picture, there, vote in zip(self._unlit, theres, votes * share / (votes.sum(axis=0) + 1e-20), strict=True):
            if vote.max() > UNSEEN:
                way = cv2.resize((there - self._lens.pixels) * (self._size[0] / width), self._size)
                how = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
                cv2.accumulateProduct(sampled(picture, way, how), _fourfold(cv2.resize(vote, self._size)), self._cut)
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
