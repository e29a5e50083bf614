"""Does the real arm do what it is told, when it is told, and do its cameras keep up?"""

from itertools import pairwise

import cv2
import numpy as np

from datafarm.doctor.chart import Chart, bars, traces
from datafarm.grounding.arm import Arm
from datafarm.grounding.motion import best_lag
from datafarm.recording.clips import Clip
from datafarm.recording.columns import columns
from datafarm.recording.episode import ACTION, Recording
from datafarm.records import Array
from datafarm.rig import Rig

MOST_OFFSET_DEG, MOST_MISS_DEG = 3.0, 2.0
MOST_SERVO_LAG_S, MOST_LAG_CHANGE_S, MOST_VIDEO_LAG_FRAMES = 0.3, 0.05, 1.5
MOST_DROPPED = 0.03
BRISK_M_S, REPEAT_LEVELS = 0.03, 0.15
"""A frame repeats the last if it changes by less than this share of what its neighbours do, while the hand moves."""


def check_control(chart: Chart, rig: Rig, arm: Arm, recording: Recording) -> None:
    names, turning = arm.robot.turning_names, ~arm.robot.grips
    state = np.degrees(arm.nominal.to_joints(recording.state))[:, turning]
    order = columns(arm.robot.description, ACTION, recording.features[ACTION])
    action = np.degrees(arm.nominal.but(columns=order).to_joints(recording.action))[:, turning]
    lag_s, lead = best_lag(arm, recording)
    driven, usual = np.array([column is not None for column in order]), np.median(lead, axis=0)
    offsets, misses = np.degrees(usual * driven)[turning], np.degrees(lead - usual)[:, turning]
    farmed = np.degrees(np.subtract(rig.state_map.offset, rig.action_map.offset) * driven)[turning]

    apart = [
        f"{name} by {offset:+.1f}" for name, offset in zip(names, offsets, strict=True) if abs(offset) > MOST_OFFSET_DEG
    ]
    changed = np.abs(offsets - farmed).max() > MOST_OFFSET_DEG
    chart.note(
        "control",
        "action against state",
        not (apart or changed),
        f"The action is offset from the state in {', '.join(apart)} degrees."
        if apart
        else f"Action and state agree to {np.abs(offsets).max():.1f} degrees.",
        "The farmed actions have another offset than this recording's. Ground the workspace on it, and farm again."
        if changed
        else "The farmed actions keep this offset, so run the policy with the driver and calibration that recorded it. "
        "If it differs from run to run, calibrate leader and follower in the same pose, and record again.",
        {f"{name}_offset_deg": offset for name, offset in zip(names, offsets, strict=True)},
        traces(
            recording.fps, {n: {"state": state[:, j], "action": action[:, j]} for j, n in enumerate(names)}, "degrees"
        ),
    )

    errors = np.sqrt((misses**2).mean(axis=0))
    chart.note(
        "control",
        "tracking",
        errors.max() <= MOST_MISS_DEG,
        f"Lag and offset aside, {names[errors.argmax()]} misses its target most, by {errors.max():.1f} degrees RMS.",
        "The simulated servos follow more closely than that. Check the joint for play, load and a cap on its speed, "
        "or move the leader more slowly.",
        {f"{name}_rms_deg": error for name, error in zip(names, errors, strict=True)},
        traces(recording.fps, {name: {"target less state": misses[:, j]} for j, name in enumerate(names)}, "degrees"),
    )
    _check_lag(chart, rig, lag_s)
    _check_frames(chart, arm, recording, list(rig.cameras))


def _check_lag(chart: Chart, rig: Rig, lag_s: float) -> None:
    servos_ok = lag_s <= MOST_SERVO_LAG_S and abs(lag_s - rig.motion.lag_s) <= MOST_LAG_CHANGE_S
    rows = [("state behind action", 1000 * lag_s, servos_ok)]
    for key, camera in rig.cameras.items():
        rows.append((f"{key} behind state", 1000 * camera.lag_s, abs(camera.lag_s) * rig.fps <= MOST_VIDEO_LAG_FRAMES))
    slowest = max((camera.lag_s for camera in rig.cameras.values()), key=abs)
    chart.note(
        "control",
        "lag",
        all(ok for _, _, ok in rows),
        f"The state trails the action by {1000 * lag_s:.0f} ms (the rig's: {1000 * rig.motion.lag_s:.0f} ms), "
        f"and the rig's videos trailed the state by up to {1000 * slowest:.0f} ms.",
        "Farmed video has no lag, so a policy will see later pictures than it learned from. Lower the cameras' size "
        "or buffering, or give each its own USB port."
        if servos_ok
        else "Check the servos' gains and the control rate. If they were changed, ground a new recording.",
        {"servo_lag_s": lag_s, "video_lag_s": slowest},
        bars(rows, "milliseconds", []),
    )


def _check_frames(chart: Chart, arm: Arm, recording: Recording, keys: list[str]) -> None:
    steps = np.diff(arm.travel(np.arange(len(recording.state)))) * recording.fps
    changes = {key: _changes(recording.clips[key], len(steps)) for key in keys}
    around = np.minimum(np.append(0, steps[:-1]), np.append(steps[1:], 0))
    # A state that is read twice stands still between two brisk steps.
    dropped = {"the state": (steps == 0) & (around > BRISK_M_S)}
    for key, change in changes.items():
        beside = np.maximum(np.append(0, change[:-1]), np.append(change[1:], 0))
        dropped[key] = np.isnan(change) | (change <= REPEAT_LEVELS * beside) & (np.minimum(steps, around) > BRISK_M_S)
    shares = {
        name: float(lost.sum() / max((around > BRISK_M_S).sum(), lost.sum(), 1)) for name, lost in dropped.items()
    }
    worst = max(shares, key=shares.__getitem__)
    panels = {key: {"change": change, "dropped": dropped[key] * np.nanmax(change)} for key, change in changes.items()}
    chart.note(
        "control",
        "dropped frames",
        shares[worst] <= MOST_DROPPED,
        f"{dropped[worst].sum()} frames of {worst} are missing or repeated, {shares[worst]:.0%} of those in motion."
        if shares[worst]
        else "No frame is missing or repeated while the arm moves.",
        "The robot's loop does not keep its rate, and a policy will not either. Lower the fps or the picture sizes.",
        shares,
        traces(recording.fps, panels | {"the hand's speed, in cm/s": {"": 100 * steps}}, "grey levels"),
    )


def _changes(clip: Clip, count: int) -> Array:
    """From each frame to the next, in its most changed spots. Not a number where the video lacks a frame."""
    small = (
        (round(row), frame.to_ndarray(format="gray", width=80, height=60, interpolation="AREA"))
        for row, frame in clip.timed()
    )
    changes = np.full(count, np.nan)
    for (_, before), (row, after) in pairwise(small):
        changes[np.clip(row - 1, 0, count - 1)] = np.sort(cv2.absdiff(before, after), axis=None)[-48:].mean()
    return changes
