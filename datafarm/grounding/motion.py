"""How the real robot moves, and how its actions relate to its states."""

import numpy as np

from datafarm.errors import InputError
from datafarm.grounding.arm import Arm
from datafarm.grounding.holds import Hold, holding
from datafarm.grounding.solver import Values
from datafarm.recording.columns import columns
from datafarm.recording.episode import ACTION, Recording
from datafarm.records import FITTED, MEASURED, Array
from datafarm.rig import Motion
from datafarm.robots.units import JointMap

LONGEST_LAG_S = 0.6
SPEED_SPAN_S = 0.2
STRAY_SHARE, GRIPPER_PLAY = 0.5, 0.03
PLAY_RAD, LARGEST_OFFSET_RAD = 0.04, 0.6
"""How far a joint that barely moves may miss its target, and how far apart a leader's and a follower's zeros may be."""


def fit_lag(arm: Arm, recording: Recording) -> tuple[float, Array]:
    """`best_lag`, for an action that the state does follow."""
    (lag_s, lead), state = best_lag(arm, recording), arm.nominal.to_joints(recording.state)
    if strays := _strays(arm, state, state + lead):
        if len(arm.robot.arms) == 2 and not _strays(arm, state, np.roll(state + lead, state.shape[1] // 2, axis=1)):
            raise InputError(
                "The arms are swapped: each one's state follows the other's action. Exchange the ports of the two "
                "leaders or of the two followers, and record again."
            )
        raise InputError(
            f"The recording's state does not follow its action in {', '.join(strays)}. The action must be joint "
            "targets, with the state's units and signs. Velocities, end-effector poses and steps cannot be farmed."
        )
    return lag_s, lead


def best_lag(arm: Arm, recording: Recording) -> tuple[float, Array]:
    """The seconds by which the state trails the action, and what is then left of action less state, (rows, joints)."""
    order = columns(arm.robot.description, ACTION, recording.features[ACTION])
    state, action = arm.nominal.to_joints(recording.state), arm.nominal.but(columns=order).to_joints(recording.action)
    times = np.arange(len(state)) / recording.fps

    def lead(lag_s: float) -> Array:
        return np.asarray(np.column_stack([np.interp(times - lag_s, times, column) for column in action.T]) - state)

    lags_s = np.arange(0, LONGEST_LAG_S, 0.005)
    lag_s = float(min(lags_s, key=lambda lag_s: lead(float(lag_s))[:, ~arm.robot.grips].var(axis=0).sum()))
    return lag_s, lead(lag_s)


def _strays(arm: Arm, state: Array, action: Array) -> list[str]:
    """The joints whose delayed action is not their state, give or take an offset."""
    misses, spread = action - state, np.maximum(state.std(axis=0), action.std(axis=0))
    stray = misses.std(axis=0) > np.maximum(STRAY_SHARE * spread, PLAY_RAD)
    stray |= np.abs(np.median(misses, axis=0)) > LARGEST_OFFSET_RAD
    # The gripper stops at what it holds, however far its target goes on.
    for grip in np.flatnonzero(arm.robot.grips):
        travel, commanded, whole = np.ptp(state[:, grip]), np.ptp(action[:, grip]), np.ptp(arm.robot.limits[grip])
        same_way = np.cov(state[:, grip], action[:, grip])[0, 1] >= 0
        stray[grip] = travel > GRIPPER_PLAY * whole and not (
            same_way and STRAY_SHARE * travel <= commanded <= 1.5 * whole
        )
    names = [limb.prefix + name for limb in arm.robot.arms for name in (*arm.robot.description.arm_joints, "gripper")]
    return [name for name, lost in zip(names, stray, strict=True) if lost]


def measure_motion(arm: Arm, values: Values, recording: Recording, holds: list[Hold]) -> tuple[Motion, JointMap]:
    """Also the action's map: the state's, less the offset that this rig keeps between the two."""
    rows, state_map, gripper = np.arange(len(arm.state)), arm.joint_map(values), arm.robot.description.gripper
    joints, held = arm.joints(values, rows), holding(holds, rows)
    lag_s, lead = fit_lag(arm, recording)
    offset = np.median(lead[~held], axis=0)
    closing = np.sign(gripper.closed - gripper.open)
    span = max(round(SPEED_SPAN_S * recording.fps), 1)
    tools = arm.robot.all_tool_poses(arm.link_poses(values, rows))[..., :3, 3]
    # The arm that did the work stands for both.
    row, number = (holds[0].first, holds[0].arm) if holds else np.unravel_index(tools[..., 2].argmin(), tools.shape[:2])
    tool, grip = tools[:, number], np.flatnonzero(arm.robot.grips)[number]
    own = holding([hold for hold in holds if hold.arm == number], rows)
    finger_steps = np.abs(joints[span:, grip] - joints[:-span, grip])
    motion = Motion(
        start=tuple(joints[0]),
        grasp=tuple(joints[row, arm.robot.arms[number].joints]) * len(arm.robot.arms),
        tool_speed_m_s=_brisk(np.linalg.norm(tool[span:] - tool[:-span], axis=1)) * recording.fps / span,
        lag_s=lag_s,
        gripper_open=joints[(closing * joints[:, grip]).argmin(), grip],
        gripper_speed=_brisk(finger_steps) * recording.fps / span if holds else abs(gripper.closed - gripper.open),
        squeeze=max(closing * (np.median(lead[own, grip]) - offset[grip]), 0) if holds else 0,
        labels={name: MEASURED for name in Motion.model_fields if name != "labels"} | {"lag_s": FITTED},
    )
    order = columns(arm.robot.description, ACTION, recording.features[ACTION])
    return motion, state_map.shifted(-offset).but(columns=order)


def _brisk(steps: Array) -> float:
    """The upper quartile of the steps that are not pauses."""
    return float(np.quantile(steps[steps >= 0.1 * steps.max()], 0.75))
