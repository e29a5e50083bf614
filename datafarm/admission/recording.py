"""Measures whether a recording shows enough to ground a rig on."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from datafarm.errors import InputError
from datafarm.recording.clips import Clip
from datafarm.recording.columns import columns
from datafarm.recording.episode import ACTION, STATE, Recording
from datafarm.robots.description import Description

SAMPLES_ACROSS = 80
BLANK_CONTRAST = 3  # standard deviation of grey levels
CHANGE_LEVELS = 20


def measure_recording(recording: Recording, robot: Description) -> pd.DataFrame:
    """One row per camera. What holds for the whole recording is repeated in each."""
    whole = {"duration_s": len(recording.state) / recording.fps, "arm_travel_deg": _arm_travel_deg(recording, robot)}
    with ThreadPoolExecutor() as threads:
        rows = threads.map(lambda key: _video(recording.clips[key], recording.features[key]["shape"]), recording.clips)
    return pd.DataFrame([{"camera": key, **row, **whole} for key, row in zip(recording.clips, rows, strict=True)])


def _arm_travel_deg(recording: Recording, robot: Description) -> float:
    """The range of the arm joint that moves most, in whichever of the robot's units makes it largest."""
    arms = np.reshape(np.array(columns(robot, STATE, recording.features[STATE])), (robot.arms, -1))[:, :-1]
    columns(robot, ACTION, recording.features[ACTION])
    low, high = np.quantile(recording.state[:, arms], [0.02, 0.98], axis=0)
    largest = np.abs(recording.state).max()
    scales = np.abs([units.scale[:-1] for units in robot.units.values() if units.holds(largest)] or [(0.0,)])
    return float(np.degrees((high - low)[:, None] * scales).max())


def _video(clip: Clip, shape: list[int]) -> dict[str, float]:
    times, pictures, sizes = [], [], set()
    for row, frame in clip.timed():
        times.append(row)
        sizes.add((frame.height, frame.width))
        pictures.append(frame.to_ndarray(format="gray", width=SAMPLES_ACROSS, height=SAMPLES_ACROSS))
    if not pictures:
        raise InputError(f"The video {clip.path} ends before the episode starts. Copy the dataset again.")
    grey = np.array(pictures)
    return {
        "frames_off": abs(clip.length - len(times)) or int((np.abs(times - np.arange(clip.length)) >= 0.5).sum()),
        "size_matches": sizes in ({tuple(shape[:2])}, {tuple(shape[1:])}),
        "blank_share": float(np.mean([picture.std() < BLANK_CONTRAST for picture in grey])),
        "changing_share": float((np.ptp(grey, axis=0) > CHANGE_LEVELS).mean()),
    }
