"""What the recording's numbers might mean: which joint each is, in which units, and from which zero."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from datafarm.errors import InputError
from datafarm.grounding.arm import Arm
from datafarm.recording.columns import arm_columns, part_of, sides
from datafarm.recording.episode import STATE, Recording
from datafarm.recording.info import names_of
from datafarm.records import Array
from datafarm.robots.motors import calibrated_units
from datafarm.robots.robot import Robot
from datafarm.robots.units import JointMap

LEAST_TICKS = 500
LEAST_TRAVEL_RAD = np.radians(10)
LEAST_GRIP = 0.1
"""As a share of the gripper's range."""
LIMIT_SLACK = 0.15
"""A real joint may pass the model's limits by this share of its range."""


def readings_by_arm(robot: Robot, recording: Recording, units: str | None, motors: str | None) -> list[list[Arm]]:
    if len(robot.arms) == 1:
        return [readings(robot, recording, units, motors)]
    if motors:
        raise InputError("motor_calibration is for one arm. With two, record in degrees, and leave it out.")
    feature = recording.features[STATE]
    halves = (
        replace(recording, state=recording.state[:, own], features={STATE: part_of(feature, own)})
        for own in sides(robot.description, STATE, feature)
    )
    return [readings(robot.single, half, units) for half in halves]


def readings(robot: Robot, recording: Recording, units: str | None, motors: str | None = None) -> list[Arm]:
    """Every reading of one arm's state that keeps the joints near their limits. Only the pictures can choose."""
    description = robot.description
    systems = calibrated_units(description, Path(motors)) if motors else description.units
    if units is not None and units not in systems:
        raise InputError(f"Unknown units {units!r}. For {description.name}, --units is one of {', '.join(systems)}.")
    raw = [name for name, system in systems.items() if system.calibrated]
    if raw and (units in raw or np.median(recording.state) > LEAST_TICKS):
        raise InputError(
            "The recording's values are raw ticks, which need the arm's calibration file from LeRobot. "
            "Give its path as motor_calibration in a request.yaml."
        )
    systems = {name: system for name, system in systems.items() if name not in raw}
    order, names = (
        arm_columns(description, STATE, recording.features[STATE]),
        names_of(recording.features[STATE].get("names")),
    )
    loose = [description.arm_joints.index(name) for name in description.quarter_turn_joints]
    arms = []
    for name, system in systems.items():
        named = not system.prefix or any(each.startswith(system.prefix) for each in names)
        if not (units == name or (units is None and named)) or not system.holds(np.abs(recording.state).max()):
            continue
        for turns in product((0, 1, -1, 2, -2), repeat=len(loose)):
            offset = np.array(system.offset)
            offset[loose] += np.array(turns) * np.pi / 2
            joint_map = JointMap(columns=order, scale=system.scale, offset=tuple(offset))
            if within_limits(robot, joint_map.to_joints(recording.state)):
                arms.append(Arm(robot, name, joint_map, recording.state, recording.fps))
    if not arms:
        raise InputError(
            f"The recording's joint values (from {recording.state.min():.4g} to {recording.state.max():.4g}) are "
            f"beyond what {description.name} can reach in {units or ' or '.join(systems)}. "
            "Check --robot and --units."
        )
    # Radians also pass for a few degrees, and metres for a share, in which the arm or the fingers would hardly move.
    travels = [np.ptp(arm.nominal.to_joints(recording.state), axis=0) for arm in arms]
    moving = [
        (travel[:-1].max() > LEAST_TRAVEL_RAD, travel[-1] > LEAST_GRIP * np.ptp(robot.limits[-1])) for travel in travels
    ]
    return [arm for arm, moves in zip(arms, moving, strict=True) if moves == max(moving)]


def within_limits(robot: Robot, joints: Array) -> bool:
    low, high = robot.limits.T
    return bool((np.abs(joints - (low + high) / 2) <= (high - low) * (0.5 + LIMIT_SLACK)).all())
