"""Measures an episode's video files against its simulated states, for the render gate.

It shares only geometry with the renderers, so it can judge videos from any source.
"""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd

from datafarm.admission.render_frames import CHANGE_LEVELS, colour_error, largest_channel, moved, outline
from datafarm.admission.render_truth import ARM, FIRST_PROP, label_maps, prop_colours, wholes
from datafarm.geometry.camera import Camera
from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.simulation.rollout import Rollout

WIDTH_PX = 320
"""Wider pictures are scaled down to this, so that bounds in pixels mean the same on every rig."""
WINDOW_S = 0.5
"""A camera's figure is that of its worst stretch of this length."""
MOTION_S = 0.1
LAGS = np.arange(-3, 4)
BLANK_LEVELS = 2.0
FROZEN_SHARE, FROZEN_PX = 0.03, 60
LEAST_POINTS = 60


def measure_render(rig: Rig, rollout: Rollout, folder: Path) -> pd.DataFrame:
    """A row for each camera, from `folder/<camera key>.mp4`. What cannot be measured is left empty."""
    rig, rows = rig.varied(rollout.seed), []
    unseen = set(range(len(wholes(rollout))))
    for key, camera in rig.cameras.items():
        video = _Video(folder / f"{key}.mp4", camera, rig.fps)
        maps, colours = label_maps(rig, video.scaled, rollout), [prop_colours(rig, key, prop) for prop in rollout.props]
        wanted = [np.vstack([colours[part] for part in parts]) for parts in wholes(rollout)]
        row, seen = _compare(video.pictures(), maps, wanted, len(rollout.state), rig.fps)
        unseen -= seen
        counts = {"frames_off": video.count - len(rollout.state), "frames_off_time": video.off_time}
        rows.append({"camera": key, "readable": video.readable, "size_right": video.size_right, **counts, **row})
    return pd.DataFrame(rows).assign(props_unseen=len(unseen))


class _Video:
    """Decodes a file, and notes what is wrong with it as a file."""

    def __init__(self, path: Path, camera: Camera, fps: float) -> None:
        self.path, self.size, self.fps = path.resolve(), camera.size, fps
        scale = min(1, WIDTH_PX / camera.size[0])
        self.scaled = camera.resized(round(scale * camera.size[0]), round(scale * camera.size[1]))
        self.readable, self.size_right, self.count, self.off_time = True, True, 0, 0

    def pictures(self) -> Iterator[Array]:
        try:
            with av.open(str(self.path)) as container:
                for frame in container.decode(video=0):
                    self.size_right &= (frame.width, frame.height) == self.size
                    self.off_time += frame.pts is None or abs(frame.time - self.count / self.fps) > 1e-4
                    self.count += 1
                    yield cv2.resize(frame.to_ndarray(format="rgb24"), self.scaled.size, interpolation=cv2.INTER_AREA)
        except (av.FFmpegError, IndexError):
            self.readable = False


def _compare(
    pictures: Iterator[Array], maps: Iterator[Array], wanted: list[Array], frames: int, fps: float
) -> tuple[dict[str, float], set[int]]:
    """The measurements of one camera, and the props whose colour and outline it could measure."""
    props = len(wanted)
    outlines, colours = np.zeros((frames, 1 + props, 2)), np.full((frames, props), np.nan)
    motion, by_lag, blank = np.zeros((frames, 2)), np.zeros(len(LAGS)), 0
    changes: deque[Array] = deque(maxlen=len(LAGS))
    movements: deque[Array] = deque(maxlen=len(LAGS))
    previous = None
    # From one frame to the next, a slow outline changes its label before it changes its colour by much.
    before: deque[tuple[Array, Array]] = deque(maxlen=max(round(MOTION_S * fps), 1))
    travel = np.zeros((frames, 2))
    for index, (labels, picture) in enumerate(zip(maps, pictures, strict=False)):
        blank += cv2.meanStdDev(picture)[1].max() < BLANK_LEVELS
        outlines[index] = [outline(picture, labels, label) for label in range(ARM, FIRST_PROP + props)]
        colours[index] = [colour_error(picture, labels, FIRST_PROP + n, each) for n, each in enumerate(wanted)]
        if previous is not None:
            changes.append(largest_channel(cv2.absdiff(picture, previous[1])).ravel())
            movements.append(moved(previous[0], labels))
            motion[index] = (changes[-1][movements[-1]] >= CHANGE_LEVELS).sum(), len(movements[-1])
            if len(changes) == len(LAGS):  # is the picture's change where the middle frame's movement is, or another's?
                by_lag += [change[movements[len(LAGS) // 2]].sum() for change in changes]
            went = moved(before[0][0], labels)
            changed = largest_channel(cv2.absdiff(picture, before[0][1])).ravel()[went] >= CHANGE_LEVELS
            travel[index] = changed.sum(), len(went)
        before.append(previous := (labels, picture))
    deque(pictures, maxlen=0)  # frames past the last state are counted too
    if previous is None:
        return {}, set()

    window = max(round(WINDOW_S * fps), 3)
    errors = pd.DataFrame(colours).rolling(window, min_periods=2).median()
    prop_outlines = [_worst(outlines[:, 1 + n], frames) for n in range(props)]
    row = {
        "blank_frames": blank,
        "frozen_frames": int(((motion[:, 1] >= FROZEN_PX) & (motion[:, 0] < FROZEN_SHARE * motion[:, 1])).sum()),
        "arm_outline": _worst(outlines[:, 0], window),
        "motion": _worst(travel, window),
        "lag_frames": LAGS[by_lag.argmax()] if by_lag.any() else np.nan,
        "prop_outline": np.nanmin([1, *prop_outlines]),
        "prop_colour_error": np.nanmax(errors.to_numpy(), initial=0),
    }
    return row, set(np.flatnonzero(np.isfinite(colours).any(axis=0) & np.isfinite(prop_outlines)).tolist())


def _worst(counts: Array, window: int) -> float:
    """The lowest share in any window that has enough points, from (frames, 2) counts of those met and those tried."""
    met, tried = (np.convolve(column, np.ones(min(window, len(counts))), "valid") for column in counts.T)
    enough = tried >= max(LEAST_POINTS, 0.1 * tried.max())
    return float((met[enough] / tried[enough]).min()) if enough.any() else np.nan
