"""Measurements of one decoded frame against its labels."""

import cv2
import numpy as np

from datafarm.admission.render_truth import UNSURE
from datafarm.records import Array

SEARCH_PX, ON_PX = 5, 1
"""An outline point is met if the strongest edge within `SEARCH_PX` across it lies within `ON_PX`."""
EDGE_LEVELS = 6
MOST_POINTS = 200
CHANGE_LEVELS = 6
LEAST_PX = 12
LIGHTNESS_WEIGHT = 0.13


def largest_channel(picture: Array) -> Array:
    return np.asarray(np.maximum(np.maximum(picture[..., 0], picture[..., 1]), picture[..., 2]))


def outline(picture: Array, labels: Array, label: int) -> tuple[int, int]:
    """How many points of a label's outline lie on an edge of the picture, and how many were tried."""
    mask = (labels == label).astype(np.uint8)
    rim = (mask > cv2.erode(mask, np.ones((3, 3)))) & (
        cv2.dilate((labels == UNSURE).astype(np.uint8), np.ones((5, 5))) == 0
    )
    points = np.argwhere(rim[SEARCH_PX:-SEARCH_PX, SEARCH_PX:-SEARCH_PX]) + SEARCH_PX
    y, x = points[:: len(points) // MOST_POINTS + 1].T
    soft = cv2.blur(mask * 255, (3, 3)).astype(np.float32)
    outwards = np.column_stack([soft[y, x - 1] - soft[y, x + 1], soft[y - 1, x] - soft[y + 1, x]])
    length = np.linalg.norm(outwards, axis=1, keepdims=True)
    if not (wide := length[:, 0] > 60).any():
        return 0, 0
    offsets = np.arange(-SEARCH_PX, SEARCH_PX + 2)
    across = np.column_stack([x, y])[wide, None] + offsets[:, None] * (outwards[wide] / length[wide])[:, None]
    colours = cv2.remap(
        picture, across.astype(np.float32), np.empty(0), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    steps = largest_channel(np.abs(np.diff(colours.astype(np.int16), axis=1)))
    met = (np.abs(steps.argmax(axis=1) - SEARCH_PX) <= ON_PX) & (steps.max(axis=1) >= EDGE_LEVELS)
    return int(met.sum()), len(met)


def colour_error(picture: Array, labels: Array, label: int, colours: Array) -> float:
    """How far a label's inside is from the nearest of these colours, allowing for shade; NaN if little is in view."""
    inside = picture[cv2.erode((labels == label).astype(np.uint8), np.ones((3, 3))) > 0]
    if len(inside) < LEAST_PX:
        return np.nan
    # Pixel by pixel, since the median of a thing of several colours is none of them.
    seen, wanted = inside[:: len(inside) // 300 + 1, None] + 15.0, colours + 15.0
    hue = np.linalg.norm(seen / seen.sum(axis=2, keepdims=True) - wanted / wanted.sum(axis=1, keepdims=True), axis=2)
    errors = np.hypot(hue, LIGHTNESS_WEIGHT * np.log(seen.sum(axis=2) / wanted.sum(axis=1)))
    return float(np.median(errors.min(axis=1)))


def moved(before: Array, after: Array) -> Array:
    """The flat indices of the pixels whose label changes between two frames."""
    return np.flatnonzero((before != after) & (before != UNSURE) & (after != UNSURE))
