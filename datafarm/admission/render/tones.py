"""Compares two pictures of the same things, allowing for exposure, shadows and a little misalignment.

Tones are logarithms: lightness, then red and blue against green. So exposure and white balance only add to them.
"""

import cv2
import numpy as np

from datafarm.kernels import inlined, kernel
from datafarm.records import Array

BLACK_LEVELS = 24
"""Added before the logarithm, or noise would rule the dark."""
LOGS = np.log(np.arange(256, dtype=np.float32) + BLACK_LEVELS)
AXES = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0, -1, 1]], np.float32)
SHADOW_HUE = 0.5
"""A change of lightness excuses this much change of hue: shadows are tinted, and pull colours towards black."""
NEGLIGIBLE = 0.04
LEAST_PX = 100


def tones(picture: Array) -> Array:
    return cv2.transform(cv2.GaussianBlur(cv2.LUT(picture, LOGS), (3, 3), 0), AXES)


def colours_of(toned: Array) -> Array:
    return np.asarray(np.exp(toned @ np.linalg.inv(AXES).T) - BLACK_LEVELS)


def grown(mask: Array, radius: int) -> Array:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((2 * radius + 1,) * 2, np.uint8)).view(bool))


def warped(image: Array, where: Array, how: int = cv2.INTER_LINEAR) -> Array:
    return cv2.remap(image, where, np.empty(0), how, borderMode=cv2.BORDER_REPLICATE)


@kernel
def offset(seen: Array, expected: Array, usable: Array) -> Array:
    """The change of exposure and balance, (3,)."""
    gaps, count = np.empty((3, usable[::6, ::6].size), np.float32), 0
    for y in range(0, usable.shape[0], 6):
        for x in range(0, usable.shape[1], 6):
            for c in range(3):
                gaps[c, count] = seen[y, x, c] - expected[y, x, c]
            count += usable[y, x]
    shift = np.zeros(3, np.float32)
    for c in range(3 * (count >= LEAST_PX / 36)):
        shift[c] = np.median(gaps[c, :count])
    return shift


def worst_patch(surprises: Array, fixed: bool = True) -> Array:
    """The highest mean of a patch in each plane. Specks and thin lines count for little.

    To a wrist camera, things are larger.
    """
    side = 5 if fixed else 7
    mean = np.full(side, 1 / side, np.float32)
    return np.array([cv2.sepFilter2D(plane, -1, mean, mean).max() for plane in surprises], float)


@kernel
def surprise(seen: Array, expected: Array, shift: Array, radii: Array) -> Array:
    """(2, height, width): how unlike any within its radius a pixel's hue is, and its lightness at a sharp edge.

    A radius of 0 leaves the pixel out.
    """
    height, width = radii.shape
    found, differs = np.zeros((2, height, width), np.float32), np.zeros(width, np.bool_)
    ours, theirs, least = seen.reshape(-1), expected.reshape(-1), np.float32(NEGLIGIBLE)
    for y in range(1, height - 1):
        for x in range(width):
            most = np.float32(0)
            for c in range(3):
                at = np.uint64(3 * (y * width + x) + c)
                most = max(most, abs(ours[at] - shift[c] - theirs[at]))
            differs[x] = (most >= least) & (radii[y, x] > 0)
        for x in range(1, width - 1):
            if not differs[x]:
                continue
            radius = np.int64(radii[y, x])
            light = _beyond(seen[y, x, 0] - shift[0], expected, y, x, 0, radius)
            red = _beyond(seen[y, x, 1] - shift[1], expected, y, x, 1, radius)
            blue = _beyond(seen[y, x, 2] - shift[2], expected, y, x, 2, radius)
            found[0, y, x] = max(max(red, blue) - SHADOW_HUE * light, 0)
            if light:
                across = seen[y, x + 1, 0] - seen[y, x - 1, 0] - expected[y, x + 1, 0] + expected[y, x - 1, 0]
                down = seen[y + 1, x, 0] - seen[y - 1, x, 0] - expected[y + 1, x, 0] + expected[y - 1, x, 0]
                found[1, y, x] = min(light, np.sqrt(across * across + down * down))
    return found


@inlined
def _beyond(value: np.float32, expected: Array, y: int, x: int, c: int, radius: int) -> np.float32:
    """How far a value lies past all those near it."""
    sign, step = np.float32(1 if value > expected[y, x, c] else -1), 1 + radius // 4
    gap = sign * (value - expected[y, x, c])
    for row in range(max(y - radius, 0), min(y + radius + 1, expected.shape[0]), step):
        if gap < NEGLIGIBLE:
            break
        for column in range(max(x - radius, 0), min(x + radius + 1, expected.shape[1]), step):
            gap = min(gap, sign * (value - expected[np.uint32(row), np.uint32(column), c]))
    return np.float32(gap if gap >= NEGLIGIBLE else 0)
