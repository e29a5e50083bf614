"""How the real robot moves, and how its actions relate to its states."""

import numpy as np

from datafarm.errors import InputError
from datafarm.grounding.arm import Arm
from datafarm.grounding.holds import Hold, holding
from datafarm.grounding.solver import Values
from datafarm.grounding.values import columns
from datafarm.recording.episode import ACTION, Recording
from datafarm.records import FITTED, MEASURED, Array
from datafarm.rig import Motion
from datafarm.robots.units import JointMap

LONGEST_LAG_S = 0.6
SPEED_SPAN_S = 0.2


def fit_lag(arm: Arm, recording: Recording) -> tuple[float, Array]:
    """The seconds by which the state trails the action, and what is then left of action less state, (rows, joints)."""
    order = columns(arm.robot, ACTION, recording.features[ACTION])
    state, action = arm.nominal.to_joints(recording.state), arm.nominal.but(columns=order).to_joints(recording.action)
    times = np.arange(len(state)) / recording.fps

    def lead(lag_s: float) -> Array:
        return np.asarray(np.column_stack([np.interp(times - lag_s, times, column) for column in action.T]) - state)

    lags_s = np.arange(0, LONGEST_LAG_S, 0.005)
    lag_s = float(min(lags_s, key=lambda lag_s: lead(float(lag_s))[:, :-1].var(axis=0).sum()))
    if lead(lag_s)[:, :-1].var(axis=0).sum() > 0.25 * state[:, :-1].var(axis=0).sum():
        raise InputError(
            "The recording's state does not follow its action, so the action cannot be joint targets in the state's "
            "units. Velocities, end-effector poses and steps cannot be farmed: record joint positions."
        )
    return lag_s, lead(lag_s)


def measure_motion(arm: Arm, values: Values, recording: Recording, holds: list[Hold]) -> tuple[Motion, JointMap]:
    """Also the action's map: the state's, less the offset that this rig keeps between the two."""
    rows, state_map, gripper = np.arange(len(arm.state)), arm.joint_map(values), arm.robot.description.gripper
    joints, held = arm.joints(values, rows), holding(holds, rows)
    lag_s, lead = fit_lag(arm, recording)
    offset = np.median(lead[~held], axis=0)
    closing = np.sign(gripper.closed - gripper.open)
    span = max(round(SPEED_SPAN_S * recording.fps), 1)
    tool = arm.robot.tool_poses(arm.link_poses(values, rows))[:, :3, 3]
    motion = Motion(
        start=tuple(joints[0]),
        grasp=tuple(joints[holds[0].first]),
        tool_speed_m_s=_brisk(np.linalg.norm(tool[span:] - tool[:-span], axis=1)) * recording.fps / span,
        lag_s=lag_s,
        gripper_open=joints[(closing * joints[:, -1]).argmin(), -1],
        gripper_speed=_brisk(np.abs(joints[span:, -1] - joints[:-span, -1])) * recording.fps / span,
        squeeze=max(closing * (np.median(lead[held, -1]) - offset[-1]), 0),
        labels={name: MEASURED for name in Motion.model_fields if name != "labels"} | {"lag_s": FITTED},
    )
    order = columns(arm.robot, ACTION, recording.features[ACTION])
    return motion, state_map.shifted(-offset).but(columns=order)


def _brisk(steps: Array) -> float:
    """The upper quartile of the steps that are not pauses."""
    return float(np.quantile(steps[steps >= 0.1 * steps.max()], 0.75))
