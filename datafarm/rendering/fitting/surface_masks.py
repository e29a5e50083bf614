"""Which pixels of one plate show the surface."""

import cv2
import numpy as np

from datafarm.grounding.segmenter import Segmenter
from datafarm.records import Array
from datafarm.rendering.fitting.pictures import grown, shrunk, spread

SEGMENTED_PX, PROMPTS = 640, 8
RIM = 0.008
"""As a share of a plate's width: how far off a mask's edge may be."""
AROUND = 0.6
"""A table holds at least this share of the ring around a mat."""
CLEAR_CONTRAST, SMOOTH_LEVELS = 25, 8


def segmenter_of(plate: Array) -> Segmenter:
    scale = SEGMENTED_PX / plate.shape[1]
    return Segmenter(cv2.resize(plate, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC))


def surface_mask(segmenter: Segmenter, known: Array) -> Array:
    """The mask that holds the known surface."""
    sure = shrunk(known, 3 * _rim(known))
    return np.asarray(_segmented(segmenter, sure) | sure) if sure.any() else known


def with_table(segmenter: Segmenter, mat: Array, ring: Array) -> Array:
    """The mat's mask, and that of whatever most of the ring around it lies on."""
    sure = shrunk(ring & ~mat, _rim(mat))
    if not sure.any() or (table := _segmented(segmenter, sure))[sure].mean() < AROUND:
        return mat
    return np.asarray(mat | table | grown(mat, 2 * _rim(mat)) & grown(table, 2 * _rim(mat)))


def _segmented(segmenter: Segmenter, sure: Array) -> Array:
    rows, columns = np.nonzero(sure)
    prompts = [np.argmin((rows - rows.mean()) ** 2 + (columns - columns.mean()) ** 2)]
    while len(prompts) < PROMPTS:
        prompts.append(np.hypot(rows - rows[prompts, None], columns - columns[prompts, None]).min(axis=0).argmax())
    points = SEGMENTED_PX / sure.shape[1] * np.column_stack([columns[prompts], rows[prompts]])
    found = [
        (cv2.resize(mask.astype(np.float32), sure.shape[::-1], interpolation=cv2.INTER_AREA) > 0.5, score)
        for mask, score in segmenter.masks(points)
    ]
    return np.asarray(max(found, key=lambda pair: pair[1] + 2 * pair[0][sure].mean())[0])


def _rim(plate: Array) -> int:
    return max(round(RIM * int(plate.shape[1])), 1)


def flooded(plate: Array, mask: Array, allowed: Array) -> Array:
    smooth = cv2.GaussianBlur(plate, (0, 0), plate.shape[1] / 400)
    flat = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3))).max(axis=2) <= SMOOTH_LEVELS
    parts = cv2.connectedComponents(shrunk(flat & allowed, 1).astype(np.uint8), connectivity=4)[1].astype(int)
    inside = np.bincount(parts.ravel(), mask.ravel()) > np.bincount(parts.ravel()) / 4
    return np.asarray(mask | grown(inside[parts] & (parts > 0), 2))


def matted(plate: Array, mask: Array, standing: Array) -> Array:
    """Near the mask's edge, a pixel's share is how far its colour lies from the outside's towards the inside's."""
    rim, mask = _rim(plate), mask & ~standing
    inner, outer = shrunk(mask, rim), ~grown(mask, rim) | shrunk(standing, max(rim - 1, 1))
    inside, outside = spread(plate, inner), spread(plate, outer)
    contrast = ((inside - outside) ** 2).sum(axis=2)
    by_colour = np.clip(1.5 * ((plate - outside) * (inside - outside)).sum(axis=2) / (contrast + 1), 0, 1)
    trust = np.clip(np.sqrt(contrast) / CLEAR_CONTRAST - 0.5, 0, 1) * (grown(mask, 2 * rim) & ~inner)
    soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.7)
    return np.asarray(soft + trust * (np.maximum(by_colour, cv2.erode(soft, np.ones((3, 3)))) - soft))
