"""Which of a recording's cameras are farmed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from datafarm.errors import InputError
from datafarm.recording.clips import Clip
from datafarm.recording.episode import Recording

SIDE_PX, DEAD_LEVELS = 40, 8


def with_live_cameras(recording: Recording, named: Sequence[str] | None) -> Recording:
    """Those named, by their keys or the keys' last words. Without names, all but the dead, unless all are."""
    keys = list(recording.clips)
    if named:
        found = {
            name: [key for key in keys if name.lower() in (key.lower(), key.lower().split(".")[-1])] for name in named
        }
        if unknown := [name for name, matches in found.items() if len(matches) != 1]:
            raise InputError(f"The request's cameras names {unknown[0]!r}. The recording's are {', '.join(keys)}.")
        kept = {matches[0] for matches in found.values()}
    else:
        kept = {key for key in keys if not _is_dead(recording.clips[key])} or set(keys)
    dropped = [key for key in keys if key not in kept]
    return replace(
        recording,
        clips={key: clip for key, clip in recording.clips.items() if key in kept},
        features={key: feature for key, feature in recording.features.items() if key not in dropped},
        left_out=(*recording.left_out, *dropped),
    )


def _is_dead(clip: Clip) -> bool:
    """Whether it shows one picture from start to end, be that black or a frozen frame."""
    first = None
    for _, frame in clip.timed():
        grey = frame.to_ndarray(format="gray", width=SIDE_PX, height=SIDE_PX, interpolation="AREA").astype(int)
        first = grey if first is None else first
        if np.abs(grey - first).max() > DEAD_LEVELS:
            return False
    return first is not None
