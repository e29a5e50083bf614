"""Masks of whatever might be a thing on the surface."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from datafarm.grounding.footage import lab
from datafarm.grounding.shots import Shot
from datafarm.records import Array

PROMPTS = 16
SMALLEST_M, LARGEST_M = 0.012, 0.3
"""Across."""
LEAST_CONFIDENCE, LEAST_SOLIDITY, LEAST_CONTRAST = 0.6, 0.7, 6.0
LIGHTNESS_GAIN = np.array([0.5, 1, 1], np.float32)
"""Shade and shadow change lightness without being things."""


@dataclass(frozen=True, eq=False)
class Blob:
    shot: Shot
    mask: Array

    @cached_property
    def hull(self) -> Array:
        return cv2.convexHull(cv2.findNonZero(self.mask.astype(np.uint8)))[:, 0]

    @cached_property
    def cut_off(self) -> Array:
        """Which corners of its hull touch the arm or the picture's border, so that the thing may run on."""
        return np.asarray(self.shot.clearance_px[self.hull[:, 1], self.hull[:, 0]] < 8)

    @cached_property
    def centre(self) -> Array:
        return np.asarray((self.hull.min(axis=0) + self.hull.max(axis=0)) / 2)

    @cached_property
    def radius_px(self) -> float:
        return cv2.minEnclosingCircle(self.hull)[1]

    @cached_property
    def colour(self) -> Array:
        """RGB, of its better lit part."""
        depth = ndimage.distance_transform_cdt(self.mask)
        pixels = self.shot.picture[depth >= 0.2 * depth.max()]
        brightness = pixels.sum(axis=1)
        return np.asarray(np.median(pixels[brightness >= np.quantile(brightness, 0.3)], axis=0))

    @cached_property
    def tint(self) -> Array:
        return np.asarray(lab(self.colour[None, None])[0, 0] * LIGHTNESS_GAIN)

    def overlap(self, other: "Blob") -> float:
        """As a share of the smaller one."""
        return np.count_nonzero(self.mask & other.mask) / min(map(np.count_nonzero, (self.mask, other.mask)))


def blob_at(shot: Shot, pixel: Array, height_m: float) -> Blob | None:
    """The whole thing at this pixel, if it has a thing's size and is neither the arm nor the surface."""
    scale = shot.metres_per_px(shot.on_plane(pixel, height_m))
    candidates = []
    for mask, confidence in shot.segmenter.masks(pixel[None]):
        pieces, count = ndimage.label(mask)
        if count == 0 or confidence < LEAST_CONFIDENCE:
            continue
        blob = Blob(shot, ndimage.binary_fill_holes(pieces == np.bincount(pieces.ravel())[1:].argmax() + 1))
        area = np.count_nonzero(blob.mask)
        solid = area >= LEAST_SOLIDITY * cv2.contourArea(blob.hull)
        if solid and SMALLEST_M < 2 * blob.radius_px * scale < LARGEST_M and shot.arm[blob.mask].mean() < 0.3:
            # Among masks that it is about equally sure of, the larger is the whole and the smaller a face.
            candidates.append((confidence + 0.08 * np.log(area), blob))
    return max(candidates, key=lambda pair: pair[0])[1] if candidates else None


def find_blobs(shot: Shot, targets: Array, radius_m: float, height_m: float) -> list[Blob]:
    """Prompts at the targets, then at what stands out from its surroundings within `radius_m` of their middle."""
    pixels = [*shot.project(targets[shot.clearance_m(targets) > 0]), *_peaks(shot, targets, radius_m, height_m)]
    blobs: list[Blob] = []
    prompts = 0
    for pixel in pixels:
        x, y = pixel.round().astype(int)
        if prompts < PROMPTS and not any(blob.mask[y, x] for blob in blobs):
            prompts += 1
            if (found := blob_at(shot, pixel, height_m)) and all(_differs(found, blob) for blob in blobs):
                blobs.append(found)
    return blobs


def _differs(one: Blob, other: Blob) -> bool:
    return bool(np.count_nonzero(one.mask & other.mask) < 0.8 * np.count_nonzero(one.mask | other.mask))


def _peaks(shot: Shot, targets: Array, radius_m: float, height_m: float) -> Array:
    """Strongest first, with those near a target favoured."""
    step = 4
    small = cv2.resize(shot.picture, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    centres = shot.camera.pixels()[: len(small), : small.shape[1]] * step + (step - 1) / 2
    places = shot.on_plane(centres, height_m)[..., :2]
    near = np.linalg.norm(places - targets[:, :2].mean(axis=0), axis=-1) < radius_m
    clear = cv2.resize(shot.clearance_px, small.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 5
    span_px = int(np.clip(0.15 / abs(shot.metres_per_px(targets)).mean() / step, 5, 60)) | 1
    difference = (lab(small) - lab(cv2.medianBlur(small, span_px))) * LIGHTNESS_GAIN
    contrast = cv2.GaussianBlur(np.linalg.norm(difference, axis=-1), (0, 0), 1.2)
    peaks = near & clear & (contrast > LEAST_CONTRAST) & (contrast == ndimage.maximum_filter(contrast, 5))
    distance = np.linalg.norm(places[peaks][:, None] - targets[:, :2], axis=-1).min(axis=1)
    return np.asarray(centres[peaks][np.argsort(-contrast[peaks] / (distance + 0.05))])
