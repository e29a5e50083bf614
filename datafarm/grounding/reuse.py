"""A rig that is already grounded, laid over another recording of it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from datafarm.admission.verdict import Gate
from datafarm.errors import InputError
from datafarm.grounding.arm import Arm
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.flow import measure_flow
from datafarm.grounding.footage import load_footage
from datafarm.grounding.moves import load_stills, measure_moves, stills_of
from datafarm.grounding.quality import measure_cameras
from datafarm.grounding.solids import SURFACE
from datafarm.grounding.solver import Spread
from datafarm.grounding.tracks import follow_corners, scene_tracks
from datafarm.grounding.view import View, block_of
from datafarm.recording.columns import columns
from datafarm.recording.episode import STATE, Recording
from datafarm.records import Array
from datafarm.rig import RIG_FILE, Rig
from datafarm.robots.robot import robot_of

SPREAD_FILE = "spread.npz"


def cameras_of(rig: Rig, recording: Recording) -> Cameras:
    if missing := [key for key in rig.cameras if key not in recording.clips]:
        raise InputError(f"The recording lacks the rig's {missing[0]}. Its cameras are {', '.join(recording.clips)}.")
    robot = robot_of(rig)
    nominal = rig.state_map.but(columns=columns(robot.description, STATE, recording.features[STATE]), labels={})
    arm = Arm(robot, rig.units, nominal, recording.state, recording.fps)
    views = tuple(View(key, load_footage(recording.clips[key]), camera.mount) for key, camera in rig.cameras.items())
    for view in views:
        if (size := view.footage.full_size) != (known := rig.cameras[view.key].size):
            raise InputError(
                f"{view.key} is {size[0]}x{size[1]} in the recording, and {known[0]}x{known[1]} in the rig."
            )
    values = {view.block: block_of(rig.cameras[view.key]) for view in views}
    return _tracked(Cameras(arm, views, values | arm.uncorrected | {SURFACE: np.array([rig.surface.height_m])}, {}))


def reused_cameras(work: Path, recording: Recording, gate: Gate) -> Cameras:
    """Those of another workspace, with all that it knew of them, if they still fit this recording."""
    folder = work / "rig"
    if not ((folder / RIG_FILE).is_file() and (folder / SPREAD_FILE).is_file()):
        raise InputError(f"{work} holds no rig whose cameras can be reused. Ground it anew, or leave out --rig.")
    cameras = cameras_of(Rig.load(folder), recording)
    if extra := [key for key in recording.clips if key not in [view.key for view in cameras.views]]:
        raise InputError(f"The rig in {work} lacks {extra[0]}. List the others under `cameras`, or leave out --rig.")
    _require_unmoved(cameras, load_stills(folder), gate)
    known = Spread.load(folder / SPREAD_FILE).of(cameras.blocks), cameras.values
    return replace(cameras, known=known).refined(cameras.values[SURFACE][0], [], [], [], [3, 2])


def with_episodes(cameras: Cameras, more: list[Recording], gate: Gate) -> Cameras:
    """Fitted to other episodes of the same dataset too."""
    others = []
    for recording in more:
        views = tuple(replace(view, footage=load_footage(recording.clips[view.key])) for view in cameras.views)
        others.append(_tracked(Cameras(replace(cameras.arm, state=recording.state), views, cameras.values, {})))
        _require_unmoved(others[-1], stills_of(cameras), gate)
    return replace(cameras, others=tuple(others)).refined(cameras.values[SURFACE][0], [], [], [], [4, 3])


def _tracked(cameras: Cameras) -> Cameras:
    arm, riding = cameras.arm, [view for view in cameras.views if not view.fixed]
    tracks = {view.key: scene_tracks(arm, view, follow_corners(arm, view), cameras.values) for view in riding}
    return replace(cameras, tracks=tracks)


def _require_unmoved(cameras: Cameras, stills: dict[str, Array], gate: Gate) -> None:
    fixed = [view for view in cameras.views if view.fixed]
    # A wrist camera has no background to compare, nor has a bare room. The arm alone then decides.
    gate("grounding_reuse", measure_moves(cameras, stills).fillna({"scene_shift_px": 0})).require()
    flows = {view.key: measure_flow(cameras.arm, view.footage) for view in fixed}
    gate("grounding", measure_cameras(cameras, fixed, flows)).require()
