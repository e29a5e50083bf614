"""Compares two pictures of the same things, allowing for exposure, shadows and a little misalignment.

Tones are logarithms: lightness, then red and blue against green. So exposure and white balance only add to them.
"""

import cv2
import numba
import numpy as np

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


def offset(seen: Array, expected: Array, usable: Array) -> Array:
    """The change of exposure and balance, (3,)."""
    some = usable[::6, ::6]
    gaps = (seen[::6, ::6] - expected[::6, ::6])[some]
    return np.asarray(np.median(gaps, axis=0) if len(gaps) >= LEAST_PX / 36 else np.zeros(3), np.float32)


def worst_patch(surprises: Array, fixed: bool = True) -> Array:
    """(2,): of hue and of edges. Specks and thin lines count for little. To a wrist camera, things are larger."""
    side = 5 if fixed else 7
    return np.array([cv2.minMaxLoc(each)[1] for each in cv2.split(cv2.blur(surprises, (side, side)))])


@numba.njit(cache=True, nogil=True, fastmath=True)
def surprise(seen: Array, expected: Array, shift: Array, radii: Array) -> Array:
    """(height, width, 2): how unlike any within its radius a pixel's hue is, and its lightness at a sharp edge.

    A radius of 0 leaves the pixel out.
    """
    height, width = radii.shape
    found, beyond = np.zeros((height, width, 2), np.float32), np.zeros(3, np.float32)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            radius = int(np.int64(radii[y, x]))
            if not radius:
                continue
            for c in range(3):
                value = seen[y, x, c] - shift[c]
                sign = 1 if value > expected[y, x, c] else -1
                gap = sign * (value - expected[y, x, c])
                for row in range(max(y - radius, 0), min(y + radius + 1, height), 1 + radius // 4):
                    if gap < NEGLIGIBLE:
                        break
                    for column in range(max(x - radius, 0), min(x + radius + 1, width), 1 + radius // 4):
                        gap = min(gap, sign * (value - expected[row, column, c]))
                beyond[c] = gap if gap >= NEGLIGIBLE else 0
            found[y, x, 0] = max(max(beyond[1], beyond[2]) - SHADOW_HUE * beyond[0], 0)
            if beyond[0]:
                across = seen[y, x + 1, 0] - seen[y, x - 1, 0] - expected[y, x + 1, 0] + expected[y, x - 1, 0]
                down = seen[y + 1, x, 0] - seen[y - 1, x, 0] - expected[y + 1, x, 0] + expected[y - 1, x, 0]
                found[y, x, 1] = min(beyond[0], np.sqrt(across * across + down * down))
    return found
