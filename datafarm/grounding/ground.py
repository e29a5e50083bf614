"""Grounding, from start to end."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from datafarm.admission.verdict import Gate
from datafarm.errors import InputError
from datafarm.grounding.arm import Arm
from datafarm.grounding.camera_store import load_cameras, save_cameras
from datafarm.grounding.cameras import Cameras, add_wrist, fit_fixed, watch
from datafarm.grounding.described import coloured, described_things
from datafarm.grounding.hints import Hints
from datafarm.grounding.history import follow_things
from datafarm.grounding.holds import Hold, find_holds, holding
from datafarm.grounding.motion import fit_lag, measure_motion
from datafarm.grounding.naming import FRICTION, list_guesses, name_things
from datafarm.grounding.overlay import Overlay, write_guesses
from datafarm.grounding.quality import measure_cameras, measure_grip, measure_surface, measure_things
from datafarm.grounding.roles import Roles, assign_roles
from datafarm.grounding.segmenter import load_segmenter
from datafarm.grounding.sightings import Sightings
from datafarm.grounding.solids import SURFACE
from datafarm.grounding.solver import prior, solve
from datafarm.grounding.surface import surface_outline
from datafarm.grounding.thing_outline import ThingOutline
from datafarm.grounding.things import find_things, first_shots, pointed_blob, work_area
from datafarm.grounding.values import readings
from datafarm.recording.episode import Recording
from datafarm.records import FITTED, MEASURED, Vector2, assumed
from datafarm.rig import CAMERAS_FILE, Rig, Surface, Thing
from datafarm.robots.robot import load_robot

type Progress = Callable[[str], None]

GRIP_HEIGHT_M = 0.015
"""A first guess at the tool's height above the surface as it picks the object."""
GOOD_SHAPE = 0.8
"""Other things help to place the cameras only if their shape overlaps their masks this well."""


def ground(recording: Recording, hints: Hints, folder: Path, gate: Gate, progress: Progress) -> Rig:
    """Write `grounding.json`, the sightings, an overlay video per camera and the picture of guesses into `folder`."""
    with ThreadPoolExecutor(2) as pool:
        pool.submit(load_segmenter)
        cameras = known_cameras(recording, hints, folder, gate, progress, needs_things=True)
        holds = _holds(cameras.arm)
        if hints.surface_height_m is not None:
            cameras = replace(cameras, values=cameras.values | {SURFACE: np.array([hints.surface_height_m])})
        cameras, things, sightings, outline = ground_things(recording, cameras, holds, hints, gate, progress)
        rig = _rig(recording, cameras, things, holds, outline, hints)
        progress("drawing the overlays")
        (folder / "overlays").mkdir(parents=True, exist_ok=True)
        overlays = {view.key: Overlay(cameras, view, rig, sightings) for view in cameras.views}
        list(pool.map(lambda key: overlays[key].write_video(folder / "overlays" / f"{key}.mp4"), overlays))
    write_guesses(list(overlays.values()), folder / "guesses.png")
    sightings.save(folder)
    rig.save(folder)
    return rig


def known_cameras(
    recording: Recording, hints: Hints, folder: Path, gate: Gate, progress: Progress, needs_things: bool = False
) -> Cameras:
    """Those that `folder` holds. If it holds none, they are found and kept there."""
    arms = readings(load_robot(hints.robot or recording.robot_type), recording, hints.units, hints.motor_calibration)
    fit_lag(arms[0], recording)
    if needs_things and not (_holds(arms[0]) or hints.things or hints.object.at):
        raise InputError(
            "The gripper never carries anything and lets go of it in this recording, so the object cannot be found. "
            "Point at it with object.at or describe it under `things` in a request.yaml, or let a --model do that."
        )
    if not (folder / CAMERAS_FILE).exists():
        with ThreadPoolExecutor(2) as pool:
            save_cameras(ground_cameras(recording, arms, _holds(arms[0]), hints, gate, progress, pool), folder)
    return load_cameras(recording, folder)


def _holds(arm: Arm) -> list[Hold]:
    return find_holds(arm.robot, arm.link_poses(arm.uncorrected, np.arange(len(arm.state))))


def ground_cameras(
    recording: Recording,
    arms: list[Arm],
    holds: list[Hold],
    hints: Hints,
    gate: Gate,
    progress: Progress,
    pool: Executor,
) -> Cameras:
    progress("finding the fixed cameras")
    watched = list(pool.map(lambda key: watch(arms[0], key, recording.clips[key]), recording.clips))
    flows = {view.key: flow for view, flow in watched}
    fixed = [view for view, _ in watched if view.fixed]
    cameras, units_clear = fit_fixed(arms, fixed, flows, pool)
    gate("grounding", measure_cameras(cameras, fixed, flows)).require()
    if not units_clear:
        raise InputError(
            f"The pictures fit the joint values as {' and as '.join(sorted({arm.units for arm in arms}))} about "
            "equally well. Say which they are with --units."
        )
    height_m = work_area(cameras, holds).pick[2] - GRIP_HEIGHT_M
    height_m = height_m if hints.surface_height_m is None else hints.surface_height_m
    cameras = replace(cameras, values=cameras.values | {SURFACE: np.array([height_m])})
    for view in (view for view, _ in watched if not view.fixed):
        progress(f"finding {view.key} on the wrist")
        free = np.flatnonzero(~holding(holds, view.footage.rows, 0.3 * recording.fps))
        cameras = add_wrist(cameras, view, free, height_m).refined(height_m, [], [], [], [3])
        gate("grounding_wrist", measure_cameras(cameras, [view], flows)).require()
    return cameras


def ground_things(
    recording: Recording, cameras: Cameras, holds: list[Hold], hints: Hints, gate: Gate, progress: Progress
) -> tuple[Cameras, list[Thing], Sightings, tuple[Vector2, ...]]:
    progress("finding the objects")
    area = work_area(cameras, holds)
    shots = first_shots(cameras, holds, area)
    pointers = {"object": hints.object.at, "goal": hints.goal.at}
    pointers |= {f"things.{index}": thing.at for index, thing in enumerate(hints.things)}
    pointed = {key: pointed_blob(cameras, shots, key, at) for key, at in pointers.items() if at}
    findings = find_things(cameras, shots, area, list(pointed.values()), described_things(hints, _height_m(cameras)))
    roles, values = assign_roles(findings, cameras.values, holds, area, hints, pointed, recording.task)
    progress("fitting cameras and objects together")
    cameras = _fit_together(replace(cameras, values=values), roles, holds, hints)
    things, sightings = _things(cameras, roles, holds, hints)
    outline = hints.surface_outline or surface_outline(shots, things, roles, _height_m(cameras), area)
    if roles.handled:
        gate("grounding_things", measure_things(cameras, roles.handled, things)).require()
    for thing in (thing for thing in things if thing.role == "object" and holds):
        pick = work_area(cameras, holds).pick
        gate("grounding_grip", measure_grip(thing, holds[0], pick, _height_m(cameras))).require()
    gate("grounding_surface", measure_surface(outline)).require()
    return cameras, coloured(cameras, things, sightings), sightings, outline


def _height_m(cameras: Cameras) -> float:
    return float(cameras.values[SURFACE][0])


def _things(cameras: Cameras, roles: Roles, holds: list[Hold], hints: Hints) -> tuple[list[Thing], Sightings]:
    """The solids, in their order, and then what the request describes."""
    things = [*name_things(roles, cameras.values, hints), *described_things(hints, _height_m(cameras))]
    moved = [index for index, solid in enumerate(roles.solids) if solid.block in roles.moved]
    return things, follow_things(cameras, things, moved, holds, hints)


def _fit_together(cameras: Cameras, roles: Roles, holds: list[Hold], hints: Hints) -> Cameras:
    arm, height_m = cameras.arm, cameras.values[SURFACE][0]
    free = [solid.block for solid in roles.solids] + ([SURFACE] if hints.surface_height_m is None else [])
    terms = [term for solid in roles.solids for term in solid.terms(arm)]
    terms.append(prior(SURFACE, np.array([height_m]), np.array([GRIP_HEIGHT_M])))
    cameras = replace(cameras, values=solve(cameras.values, terms, free, steps=8))
    cameras = cameras.refined(height_m, [], terms, free, [4])
    trusted = [solid not in roles.others or solid.overlap(cameras) > GOOD_SHAPE for solid in roles.solids]
    # What the gripper holds hides part of the rest.
    exact = _things(cameras, roles, holds, hints)[1].exact[:, : len(trusted)]
    usable = exact & np.array(trusted, bool) & ~holding(holds, np.arange(len(arm.state)))[:, None]
    usable[0, : len(roles.handled)] = True
    outlines = [ThingOutline(arm, view, roles.solids, usable) for view in cameras.views if usable.any()]
    return cameras.refined(height_m, list(outlines), terms, free, [5, 3, 2])


def _rig(
    recording: Recording,
    cameras: Cameras,
    things: list[Thing],
    holds: list[Hold],
    outline: tuple[Vector2, ...],
    hints: Hints,
) -> Rig:
    arm, values = cameras.arm, cameras.values
    motion, action_map = measure_motion(arm, values, recording, holds)
    lens = dict.fromkeys(["mount", "position", "rotation", "focal_px", "centre_px", "distortion", "lag_s"], FITTED)
    views = {view.key: view for view in cameras.views}
    mapped = {"columns": MEASURED, "scale": FITTED, "offset": FITTED}
    rig = Rig(
        robot=arm.robot.description.name,
        robot_type=recording.robot_type,
        units=arm.units,
        fps=recording.fps,
        task=recording.task,
        features=recording.features,
        left_out=recording.left_out,
        state_map=arm.joint_map(values).but(labels=mapped),
        action_map=action_map.but(labels=mapped),
        cameras={
            key: views[key].camera(values).resized(*views[key].footage.full_size).but(labels=lens | {"size": MEASURED})
            for key in recording.clips
        },
        surface=Surface(
            height_m=values[SURFACE][0],
            outline=outline,
            friction=np.mean(FRICTION),
            labels={
                "height_m": FITTED if hints.surface_height_m is None else MEASURED,
                "outline": MEASURED if hints.surface_outline else FITTED,
                "friction": assumed(*FRICTION),
            },
        ),
        things=things,
        motion=motion,
        labels={"fps": MEASURED, "units": MEASURED if hints.units else FITTED},
    )
    return rig.but(guesses=list_guesses(rig))
