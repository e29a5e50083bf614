"""Fills what no frame showed with patches copied from nearby, so that grain and edges run on through the hole."""

import cv2
import numpy as np

from datafarm.records import Array
from datafarm.rendering.fitting.pictures import spread

PATCH_PX = 12
"""Half a patch's side, at most, at the scale at which patches are compared."""
GUESS_WEIGHT = 0.25
"""Of the smooth guess inside the hole, against real pixels. It keeps patches that hold some other object out."""


def patched(picture: Array, hole: Array, source: Array, guess: Array | None = None) -> Array:
    """`source` marks the pixels that may be copied. Where there are too few, the hole is left at a smooth `guess`."""
    guess = spread(picture, source & ~hole) if guess is None else guess
    result = np.where(hole[..., None], guess, picture).astype(np.float32)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(hole.astype(np.uint8))
    for label in range(1, count):
        left, top, width, height, area = boxes[label]
        if area > 30:
            margin = max(width, height, 30)
            near = np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]
            _fill(result[near], labels[near] == label, (source & ~hole)[near])
    return result


def _fill(picture: Array, hole: Array, source: Array) -> None:
    depth = cv2.distanceTransform(hole.astype(np.uint8), cv2.DIST_L2, 3)
    half = int(np.clip(0.45 * depth.max(), 4, min(hole.shape) / 6))
    step, side = -(-half // PATCH_PX), 2 * half + 1
    if side > min(hole.shape):
        return
    ramp = np.minimum(np.arange(1, side + 1), np.arange(side, 0, -1)) / (half + 1)
    feather = np.minimum(2 * np.minimum.outer(ramp, ramp), 1).astype(np.float32)
    small = cv2.blur(picture, (step, step))[::step, ::step].copy()
    reach = cv2.dilate((~source).astype(np.uint8), np.ones((side, side), np.uint8), anchor=(0, 0), borderValue=(1,))
    barred = reach[::step, ::step] > 0
    if barred.all():
        return
    todo, smooth = hole.copy(), picture.copy()
    while todo.any():
        y, x = np.unravel_index(np.where(todo, depth, np.inf).argmin(), hole.shape)
        top, left = np.clip([y - half, x - half], 0, np.array(hole.shape) - side)
        here = np.s_[top : top + side, left : left + side]
        weight = np.where(todo[here], GUESS_WEIGHT, source[here] | hole[here]).astype(np.float32)
        costs = cv2.matchTemplate(small, picture[here][::step, ::step], cv2.TM_SQDIFF, mask=weight[::step, ::step])
        costs[barred[: costs.shape[0], : costs.shape[1]]] = np.inf
        row, column = step * np.array(np.unravel_index(costs.argmin(), costs.shape))
        patch = smooth[row : row + side, column : column + side]
        patch = patch + np.median((picture[here] - patch)[weight > 0], axis=0)
        blend = np.where(todo[here], 1, feather * hole[here] * 0.7)[..., None]
        picture[here] += blend * (patch - picture[here])
        core = half * 2 // 3
        todo[max(y - core, 0) : y + core + 1, max(x - core, 0) : x + core + 1] = False
