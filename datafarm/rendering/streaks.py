"""Motion blur."""

import cv2
import numpy as np

from datafarm.records import Array

SHORTEST_PX, MOST_TAPS = 0.8, 9
LONGEST = 0.03
"""As a share of the picture's width. The render gate must still find the outlines."""


def streaked(picture: Array, paths: Array) -> Array:
    """The mean along each pixel's path, centred on it. `paths` (rows, columns, 2) may be coarser, and is in widths."""
    height, width = picture.shape[:2]
    lengths = np.linalg.norm(paths, axis=2, keepdims=True)
    longest_px = width * min(float(lengths.max()), LONGEST)
    if longest_px < SHORTEST_PX:
        return picture
    paths = cv2.resize((width * paths * LONGEST / np.maximum(lengths, LONGEST)).astype(np.float32), (width, height))
    taps, total = min(int(longest_px) + 2, MOST_TAPS), np.zeros(picture.shape, np.float32)
    how = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    for share in (np.arange(taps) + 0.5) / taps - 0.5:
        where = paths * np.float32(share)
        cv2.accumulate(cv2.remap(picture, where, np.empty(0), how, borderMode=cv2.BORDER_REPLICATE), total)
    return cv2.convertScaleAbs(total, alpha=1 / taps)
