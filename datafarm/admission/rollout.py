"""Measures a rollout, before anything is spent on rendering it."""

from itertools import groupby

import numpy as np
import pandas as pd

from datafarm.authoring.attempt import Attempt
from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of
from datafarm.simulation.driver import pace_m_s
from datafarm.simulation.layout import Region

IDLE_RAD_S = 0.01
MOVING_M_S = 0.005


def measure_rollout(rig: Rig, attempt: Attempt) -> pd.DataFrame:
    """One row, for the rollout gate."""
    return pd.DataFrame([{"seed": attempt.rollout.seed, "failure": attempt.failure, **measurements(rig, attempt)}])


def measurements(rig: Rig, attempt: Attempt) -> dict[str, float]:
    rollout = attempt.rollout
    rig, robot = rig.varied(rollout.seed), robot_of(rig)
    idle = np.abs(np.diff(rollout.action, axis=0) / robot.per_radian).max(axis=1) * rig.fps < IDLE_RAD_S
    velocity = np.diff(robot.all_tool_poses(rollout.link_poses)[..., :3, 3], axis=0) * rig.fps
    speeds = np.linalg.norm(velocity, axis=-1).max(axis=1, initial=0)
    moving = speeds[speeds > MOVING_M_S]
    recorded_start = np.clip(rig.motion.start, *robot.limits.T)
    wholes = [prop.whole is None for prop in rollout.props]
    region, ends = Region(rig), rollout.prop_poses[[0, -1]][:, wholes, :3, 3].reshape(-1, 3)
    return {
        "judged": attempt.judged,
        "solved_at_start": attempt.solved_at_start,
        "completed": not attempt.failure,
        **attempt.audit.model_dump(),
        "duration_s": len(rollout.action) / rig.fps,
        "idle_stretch_s": max((len(list(run)) for still, run in groupby(idle) if still), default=0) / rig.fps,
        "idle_share": float(idle.sum() / max(len(idle), 1)),
        "pace_ratio": float(np.quantile(moving, 0.75)) / pace_m_s(rig) if len(moving) else 0.0,
        "tool_acceleration_m_s2": float(np.linalg.norm(np.diff(velocity, axis=0), axis=-1).max(initial=0)) * rig.fps,
        "start_error_rad": float(np.abs((rollout.state[0] - recorded_start) / robot.per_radian).max()),
        **_lag(rig, rollout.action[:, ~robot.grips], rollout.state[:, ~robot.grips]),
        "props_out_of_view": int((~region.seen(ends)).sum()),
        "props_off_surface": int((~region.on_surface(ends)).sum()),
    }


def _lag(rig: Rig, action: Array, state: Array) -> dict[str, float]:
    """The delay of the actions that best explains the states, and how far they then differ."""
    frames, expected = np.arange(len(action)), max(rig.motion.lag_s * rig.fps, 1)
    delays = np.arange(0, 2 * expected + 2, 0.25)
    given = np.vstack([state[:1], action]).T  # before the first action, the arm was held where it starts
    known = np.append(-1, frames)
    errors = [np.column_stack([np.interp(frames - delay, known, joint) for joint in given]) - state for delay in delays]
    best = int(np.argmin([np.square(error).sum() for error in errors]))
    return {
        "lag_frames": float(delays[best]),
        "lag_error_frames": float(abs(delays[best] - expected)),
        "tracking_error_rad": float(np.abs(errors[best]).max()),
    }
