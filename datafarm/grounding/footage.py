"""The recording's frames, thinned and scaled to what grounding needs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import cv2
import numpy as np

from datafarm.recording.clips import Clip
from datafarm.records import Array

MAX_FPS, MAX_FRAMES, MAX_SIDE_PX = 15, 400, 640


@dataclass(frozen=True)
class Footage:
    frames: Array
    """RGB, (frames, height, width, 3)."""
    rows: Array
    """The row of the recording that each frame belongs to."""
    full_size: tuple[int, int]

    @property
    def size(self) -> tuple[int, int]:
        return self.frames.shape[2], self.frames.shape[1]

    @property
    def px(self) -> float:
        """The unit of tolerances in the picture: one pixel of a picture 320 wide."""
        return max(self.size) / 320

    @cached_property
    def median(self) -> Array:
        return median_picture(self.frames)

    def size_at(self, side_px: int) -> tuple[int, int]:
        return _fitted(self.size, side_px)

    def small(self, frame: int, side_px: int) -> Array:
        return np.asarray(cv2.resize(self.frames[frame], self.size_at(side_px), interpolation=cv2.INTER_AREA))


def load_footage(clip: Clip) -> Footage:
    stride = max(round(clip.fps / MAX_FPS), -(-clip.length // MAX_FRAMES), 1)
    frames = []
    for frame in islice(clip.frames(), 0, None, stride):
        full_size = frame.shape[1], frame.shape[0]
        size = _fitted(full_size, min(MAX_SIDE_PX, max(full_size)))
        frames.append(cv2.resize(frame, size, interpolation=cv2.INTER_AREA))
    return Footage(np.stack(frames), np.arange(len(frames)) * stride, full_size)


def median_picture(frames: Array) -> Array:
    return np.asarray(np.median(frames[evenly(np.arange(len(frames)), 21)], axis=0).astype(np.uint8))


def lab(picture: Array) -> Array:
    """CIE Lab, in which distances follow what the eye tells apart."""
    return cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)


def evenly(items: Array, count: int) -> Array:
    """At most `count` of them, from first to last."""
    return np.asarray(items[np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)])


def _fitted(size: tuple[int, int], side_px: int) -> tuple[int, int]:
    return round(size[0] * side_px / max(size)), round(size[1] * side_px / max(size))
