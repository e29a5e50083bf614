"""The hand in its own camera. From so close no model is true enough, so the real one is cut out of the recording."""

from dataclasses import dataclass

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import Mesh
from datafarm.geometry.poses import inverse, transform
from datafarm.records import Array
from datafarm.rendering.relief import Lens, Relief

REACH, FAR = 0.04, 0.4
"""As shares of the picture's width: how far past the model's outline the cut-out may go, and the shift at which the
model, drawn, counts as much."""
LIGHT_SIDE, DARK = 40, 20
"""Light is compared at this many cells across, and with these levels added, since ratios of dark pixels are noise."""
MAP_SIDE = 320
"""Where the links carry each pixel is worked out at this width. At half of it, sliding fingers seem torn."""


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
    lens = map_lens(camera)
    real, sure = (cv2.resize(each, lens.camera.size) > 127 for each in (cutout.picture[..., 3], cutout.known))
    relief = Relief.of(mesh, cutout.poses, lens)
    apart = (sure & (real != (relief.gap_px == 0))).view(np.uint8)
    apart = cv2.morphologyEx(apart, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
    links = relief.body[apart]
    return transform(inverse(cutout.poses)[links], lens.rays[apart] / relief.nearness[apart, None]), links


def map_lens(camera: Camera) -> Lens:
    scale = min(MAP_SIDE / camera.size[0], 1)
    return Lens(camera.resized(*(round(scale * side) for side in camera.size)))


def closeness(shift: Array) -> Array:
    """From 1, through a half at 1, to 0."""
    return np.asarray(1 / (1 + np.square(np.square(shift))), np.float32)
