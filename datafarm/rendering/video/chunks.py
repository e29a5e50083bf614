"""Cuts an episode into overlapping chunks that are made independently, and joins them again."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from datafarm.records import Array
from datafarm.rendering.video.settings import FRAME_STEP

type Frame = dict[str, Array]

MOST_OVERLAP = 16
GAINS = (0.5, 2.0)


def model_length(frames: int) -> int:
    """The least that the model can make and that holds this many."""
    return frames + (1 - frames) % FRAME_STEP


def spans(frames: int, longest: int) -> list[slice]:
    """As few as can be, of one length."""
    if frames <= longest:
        return [slice(0, frames)]
    overlap = min(MOST_OVERLAP, longest // 4)
    count = -(-(frames - overlap) // (longest - overlap))
    length = model_length(-(-(frames + (count - 1) * overlap) // count))
    return [
        slice(start, start + length) for start in np.linspace(0, frames - length, count).round().astype(int).tolist()
    ]


def stitched(chunks: Iterable[tuple[slice, list[Frame]]]) -> Iterator[Frame]:
    """Each frame once. A chunk takes the exposure of those before it, and takes over where it differs least."""
    first, pending = 0, list[Frame]()
    for span, frames in chunks:
        if pending:
            skipped, done = max(first - span.start, 0), max(span.start - first, 0)
            old, frames = pending[done:], frames[skipped:]
            frames = _exposed_as(old, frames)
            cut = int(np.argmin([_difference(*pair) for pair in zip(old, frames, strict=False)]))
            yield from pending[: done + cut]
            first, frames = first + done + cut, frames[cut:]
        pending = frames
    yield from pending


def _exposed_as(old: list[Frame], new: list[Frame]) -> list[Frame]:
    """`old` shows the same states as the first of `new`."""
    gains = {}
    for key in old[0]:
        wanted, found = (np.mean([cv2.mean(f[key])[:3] for f in each], axis=0) + 1 for each in (old, new[: len(old)]))
        gains[key] = np.diag(np.clip(wanted / found, *GAINS))
    return [{key: cv2.transform(picture, gains[key]) for key, picture in frame.items()} for frame in new]


def _difference(one: Frame, other: Frame) -> float:
    return sum(cv2.norm(one[key], other[key], cv2.NORM_L1) / one[key].size for key in one)
