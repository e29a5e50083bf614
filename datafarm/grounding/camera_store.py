"""Keeps the fitted cameras, so that grounding again with other hints need not search for them again."""

from dataclasses import astuple, fields
from pathlib import Path

import numpy as np

from datafarm.grounding.arm import Arm
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.footage import load_footage
from datafarm.grounding.tracks import Tracks
from datafarm.grounding.view import View
from datafarm.recording.episode import Recording
from datafarm.records import Record
from datafarm.rig import CAMERAS_FILE
from datafarm.robots.robot import load_robot
from datafarm.robots.units import JointMap


class _Header(Record):
    robot: str
    units: str
    nominal: JointMap
    mounts: dict[str, str]
    values: dict[str, list[float]]
    tracked: list[str]


def save_cameras(cameras: Cameras, folder: Path) -> None:
    header = _Header(
        robot=cameras.arm.robot.description.name,
        units=cameras.arm.units,
        nominal=cameras.arm.nominal,
        mounts={view.key: view.mount for view in cameras.views},
        values={block: values.tolist() for block, values in cameras.values.items()},
        tracked=list(cameras.tracks),
    )
    with (partial := folder / "cameras.partial").open("wb") as file:
        arrays = (array for tracks in cameras.tracks.values() for array in astuple(tracks))
        np.savez_compressed(file, *arrays, header=header.model_dump_json())
    partial.replace(folder / CAMERAS_FILE)


def load_cameras(recording: Recording, folder: Path) -> Cameras:
    with np.load(folder / CAMERAS_FILE) as stored:
        header = _Header.model_validate_json(stored["header"].item())
        arrays = (stored[f"arr_{index}"] for index in range(len(stored) - 1))
        tracks = {key: Tracks(*(next(arrays) for _ in fields(Tracks))) for key in header.tracked}
    arm = Arm(load_robot(header.robot), header.units, header.nominal, recording.state, recording.fps)
    views = tuple(View(key, load_footage(recording.clips[key]), mount) for key, mount in header.mounts.items())
    return Cameras(arm, views, {block: np.array(values) for block, values in header.values.items()}, tracks)
