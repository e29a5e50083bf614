"""Which of a recording's cameras are farmed."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from datafarm.errors import InputError
from datafarm.recording.clips import Clip
from datafarm.recording.episode import Recording

SIDE_PX, DEAD_LEVELS = 40, 8


def with_live_cameras(recording: Recording, named: Sequence[str] | None) -> Recording:
    """Those named. Without names, all but the dead, unless all are."""
    keys = list(recording.clips)
    if named:
        kept = {camera_key(name, keys, "cameras") for name in named}
    else:
        kept = {key for key in keys if not _is_dead(recording.clips[key])} or set(keys)
    dropped = [key for key in keys if key not in kept]
    return replace(
        recording,
        clips={key: clip for key, clip in recording.clips.items() if key in kept},
        features={key: feature for key, feature in recording.features.items() if key not in dropped},
        left_out=(*recording.left_out, *dropped),
    )


def camera_key(name: str, keys: Collection[str], option: str) -> str:
    """A request names a camera by its key, or by the key's last word."""
    matches = [key for key in keys if name.lower() in (key.lower(), key.lower().split(".")[-1])]
    if len(matches) != 1:
        raise InputError(f"The request's {option} names {name!r}. The recording's cameras are {', '.join(keys)}.")
    return matches[0]


def _is_dead(clip: Clip) -> bool:
    """Whether it shows one picture from start to end, be that black or a frozen frame."""
    first = None
    for _, frame in clip.timed():
        grey = frame.to_ndarray(format="gray", width=SIDE_PX, height=SIDE_PX, interpolation="AREA").astype(int)
        first = grey if first is None else first
        if np.abs(grey - first).max() > DEAD_LEVELS:
            return False
    return first is not None
