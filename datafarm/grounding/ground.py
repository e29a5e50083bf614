"""Grounding, from start to end."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from datafarm.admission.verdict import Gate
from datafarm.authoring.sentence import MAX_CHARACTERS, read_closing
from datafarm.errors import GateRefusal, InputError
from datafarm.grounding.arm import Arm
from datafarm.grounding.camera_store import load_cameras, save_cameras
from datafarm.grounding.cameras import Cameras, add_wrist, fit_fixed, watch
from datafarm.grounding.cloth import cloth_noun
from datafarm.grounding.hints import Hints
from datafarm.grounding.holds import Hold, find_carries, find_holds, holding
from datafarm.grounding.motion import fit_lag
from datafarm.grounding.moves import save_stills
from datafarm.grounding.overlay import Overlay, write_guesses
from datafarm.grounding.pair import carrier, fit_pair, paired
from datafarm.grounding.precision import Precision
from datafarm.grounding.quality import measure_cameras
from datafarm.grounding.result import rig_of
from datafarm.grounding.reuse import SPREAD_FILE, reused_cameras, with_episodes
from datafarm.grounding.scene import GRIP_HEIGHT_M, Scene, ground_scene
from datafarm.grounding.segmenter import load_segmenter
from datafarm.grounding.solids import SURFACE
from datafarm.grounding.things import work_area
from datafarm.grounding.values import readings_by_arm
from datafarm.recording.cameras import camera_key
from datafarm.recording.episode import Recording
from datafarm.rig import CAMERAS_FILE, Rig
from datafarm.robots.catalogue import choose_robot
from datafarm.robots.robot import Robot, load_robot

type Progress = Callable[[str], None]


def ground(
    recording: Recording,
    hints: Hints,
    folder: Path,
    gate: Gate,
    progress: Progress,
    more: Sequence[Recording] = (),
    needs_things: bool = True,
) -> Rig:
    """Write `grounding.json`, the sightings, an overlay video per camera and the picture of guesses into `folder`.

    Unless it `needs_things`, a scene that is refused is left out of the rig, which then holds the cameras alone.
    """
    with ThreadPoolExecutor(2) as pool:
        pool.submit(load_segmenter)
        cameras = known_cameras(recording, hints, folder, gate, progress)
        holds = _holds(cameras.arm, recording.task, hints)
        if hints.surface_height_m is not None:
            cameras = replace(cameras, values=cameras.values | {SURFACE: np.array([hints.surface_height_m])})
        if more:
            progress("adding the other episodes")
            cameras = with_episodes(cameras, list(more), gate)
        try:
            scene = ground_scene(cameras, holds, hints, recording.task, gate, progress)
        except (InputError, GateRefusal) as refusal:
            if needs_things or hints.of_things:
                raise
            scene = Scene.bare(cameras, str(refusal))
        precision = Precision(scene.cameras)
        gate("grounding_precision", precision.table).require()
        rig = rig_of(recording, scene, precision, holds, hints)
        progress("drawing the overlays")
        (folder / "overlays").mkdir(parents=True, exist_ok=True)
        overlays = {view.key: Overlay(scene.cameras, view, rig, scene.sightings) for view in cameras.views}
        list(pool.map(lambda key: overlays[key].write_video(folder / "overlays" / f"{key}.mp4"), overlays))
    write_guesses(list(overlays.values()), folder / "guesses.png")
    precision.spread.save(folder / SPREAD_FILE)
    save_stills(cameras, folder)
    scene.sightings.save(folder)
    rig.save(folder)
    return rig


def known_cameras(recording: Recording, hints: Hints, folder: Path, gate: Gate, progress: Progress) -> Cameras:
    """Those that `folder` holds. If it holds none, they are found and kept there."""
    if (folder / CAMERAS_FILE).exists():
        return load_cameras(recording, folder)
    if hints.rig:
        progress("checking that the cameras have not moved")
        cameras = reused_cameras(Path(hints.rig), recording, gate)
        fit_lag(cameras.arm, recording)
    else:
        robot = load_robot(choose_robot(hints.robot, recording.robot_type))
        arms = readings_by_arm(robot, recording, hints.units, hints.motor_calibration)
        with ThreadPoolExecutor(2) as pool:
            cameras = ground_cameras(recording, robot, arms, hints, gate, progress, pool)
    save_cameras(cameras, folder)
    return load_cameras(recording, folder)


def _holds(arm: Arm, task: str, hints: Hints) -> list[Hold]:
    """Fingers that press a lid shut may be half closed, and hold nothing. Those that meet may hold a cloth."""
    links = arm.link_poses(arm.uncorrected, np.arange(len(arm.state)))
    if cloth_noun(task, hints):
        return find_carries(arm.robot, links)
    return [] if read_closing(task[:MAX_CHARACTERS]) else find_holds(arm.robot, links)


def ground_cameras(
    recording: Recording,
    robot: Robot,
    arms: list[list[Arm]],
    hints: Hints,
    gate: Gate,
    progress: Progress,
    pool: Executor,
) -> Cameras:
    """`arms` holds each one's readings."""
    guessed = arms[0][0] if len(arms) == 1 else paired(robot, recording, [each[0] for each in arms], hints)
    fit_lag(guessed, recording)
    holds = _holds(guessed, recording.task, hints)
    progress("finding the fixed cameras")
    lenses = {camera_key(name, recording.clips, "intrinsics"): lens for name, lens in hints.intrinsics.items()}
    watched = list(pool.map(lambda key: watch(guessed, key, recording.clips[key], lenses.get(key)), recording.clips))
    flows = {view.key: flow for view, flow in watched}
    fixed = [view for view, _ in watched if view.fixed]
    if len(arms) == 1:
        cameras, units_clear = fit_fixed(arms[0], fixed, flows, pool)
    else:
        cameras, units_clear = fit_pair(guessed, recording, arms, fixed, hints, pool)
    gate("grounding", measure_cameras(cameras, fixed, flows)).require()
    if not units_clear:
        raise InputError(
            f"The pictures fit the joint values as {' and as '.join(sorted({arm.units for arm in arms[0]}))} about "
            "equally well. Say which they are with --units."
        )
    height_m = work_area(cameras, holds).pick[2] - GRIP_HEIGHT_M
    height_m = height_m if hints.surface_height_m is None else hints.surface_height_m
    cameras = replace(cameras, values=cameras.values | {SURFACE: np.array([height_m])})
    for view in (view for view, _ in watched if not view.fixed):
        progress(f"finding {view.key} on the wrist")
        number = carrier(cameras, view)
        free = np.flatnonzero(~holding([h for h in holds if h.arm == number], view.footage.rows, 0.3 * recording.fps))
        cameras = add_wrist(cameras, view, number, free, height_m).refined(height_m, [], [], [], [3])
        gate("grounding_wrist", measure_cameras(cameras, [cameras.views[-1]], flows)).require()
    return cameras
