"""Keeps the fitted cameras, so that grounding again with other hints need not search for them again."""

from dataclasses import astuple, fields, replace
from itertools import count
from pathlib import Path

import numpy as np
from pydantic import Field

from datafarm.grounding.arm import Arm
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.footage import load_footage
from datafarm.grounding.hints import Lens
from datafarm.grounding.solver import Spread, Values, slots_of
from datafarm.grounding.tracks import Tracks
from datafarm.grounding.view import View
from datafarm.recording.episode import Recording
from datafarm.records import Record
from datafarm.rig import CAMERAS_FILE, Base
from datafarm.robots.robot import load_robot
from datafarm.robots.units import JointMap


class _Header(Record):
    robot: str
    units: str
    nominal: JointMap
    mounts: dict[str, str]
    values: dict[str, list[float]]
    tracked: list[str]
    lenses: dict[str, Lens] = Field(default_factory=dict)
    known: dict[str, list[float]] | None = None
    right_base: Base | None = None
    base_given: bool = False


def save_cameras(cameras: Cameras, folder: Path) -> None:
    header = _Header(
        robot=cameras.arm.robot.reference,
        units=cameras.arm.units,
        nominal=cameras.arm.nominal,
        mounts={view.key: view.mount for view in cameras.views},
        values={block: values.tolist() for block, values in cameras.values.items()},
        right_base=cameras.arm.right_base(cameras.arm.uncorrected),
        base_given=cameras.arm.base_given,
        tracked=list(cameras.tracks),
        lenses={view.key: view.lens for view in cameras.views if view.lens},
        known={block: mean.tolist() for block, mean in cameras.known[1].items()} if cameras.known else None,
    )
    known = cameras.known[0].matrix if cameras.known else np.empty(0)
    with (partial := folder / "cameras.partial").open("wb") as file:
        arrays = (array for tracks in cameras.tracks.values() for array in astuple(tracks))
        np.savez_compressed(file, *arrays, known=known, header=header.model_dump_json())
    partial.replace(folder / CAMERAS_FILE)


def load_cameras(recording: Recording, folder: Path) -> Cameras:
    with np.load(folder / CAMERAS_FILE) as stored:
        header = _Header.model_validate_json(stored["header"].item())
        arrays = (stored[f"arr_{index}"] for index in count())
        tracks = {key: Tracks(*(next(arrays) for _ in fields(Tracks))) for key in header.tracked}
        matrix = stored.get("known")
    robot = load_robot(header.robot, header.right_base)
    arm = Arm(robot, header.units, header.nominal, recording.state, recording.fps, header.base_given)
    views = tuple(
        View(key, load_footage(recording.clips[key]), mount, header.lenses.get(key))
        for key, mount in header.mounts.items()
    )
    cameras = Cameras(arm, views, arm.uncorrected | _arrays(header.values), tracks)
    if header.known is None:
        return cameras
    slots = slots_of({block: len(header.known[block]) for block in cameras.blocks})
    return replace(cameras, known=(Spread(slots, matrix), _arrays(header.known)))


def _arrays(lists: dict[str, list[float]]) -> Values:
    return {block: np.array(values) for block, values in lists.items()}
