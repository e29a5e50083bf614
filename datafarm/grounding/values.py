"""What the recording's numbers might mean: which joint each is, in which units, and from which zero."""

import re
from itertools import product
from typing import Any

import numpy as np

from datafarm.errors import InputError
from datafarm.grounding.arm import Arm
from datafarm.recording.episode import STATE, Recording
from datafarm.records import Array
from datafarm.robots.robot import Robot
from datafarm.robots.units import JointMap

LIMIT_SLACK = 0.15
"""A real joint may pass the model's limits by this share of its range."""


def columns(robot: Robot, key: str, feature: dict[str, Any]) -> tuple[int, ...]:
    """Each joint's column: by name where the feature names it. The others fill the rest in the model's order."""
    wanted = [*robot.description.arm_joints, "gripper"]
    if feature["shape"][0] != len(wanted):
        raise InputError(
            f"{key} has {feature['shape'][0]} values, but {robot.description.name} has {len(wanted)} "
            f"({', '.join(wanted)}). If the recording is of another robot, name it with --robot."
        )
    names = feature.get("names")
    names = next(iter(names.values()), None) if isinstance(names, dict) else names  # as in {"motors": [...]}
    names = [str(name).lower() for name in names] if isinstance(names, list) and len(names) == len(wanted) else []
    found = [[at for at, name in enumerate(names) if re.search(rf"{joint}(?!\d)", name)] for joint in wanted]
    named = {joint: places[0] for joint, places in enumerate(found) if len(places) == 1}
    rest = (column for column in range(len(wanted)) if column not in named.values())
    return tuple(named[joint] if joint in named else next(rest) for joint in range(len(wanted)))


def readings(robot: Robot, recording: Recording, units: str | None) -> list[Arm]:
    """Every reading of the state that keeps the joints near their limits. Only the pictures can choose."""
    description = robot.description
    if units is not None and units not in description.units:
        raise InputError(
            f"Unknown units {units!r}. For {description.name}, --units is one of {', '.join(description.units)}."
        )
    order = columns(robot, STATE, recording.features[STATE])
    loose = [description.arm_joints.index(name) for name in description.quarter_turn_joints]
    arms = []
    for name, system in description.units.items():
        if units not in (None, name) or np.abs(recording.state).max() > (system.largest or np.inf) * 1.001:
            continue
        for turns in product((0, 1, -1, 2, -2), repeat=len(loose)):
            offset = np.array(system.offset)
            offset[loose] += np.array(turns) * np.pi / 2
            joint_map = JointMap(columns=order, scale=system.scale, offset=tuple(offset))
            if _within_limits(robot, joint_map.to_joints(recording.state)):
                arms.append(Arm(robot, name, joint_map, recording.state, recording.fps))
    if not arms:
        raise InputError(
            f"The recording's joint values (from {recording.state.min():.4g} to {recording.state.max():.4g}) are "
            f"beyond what {description.name} can reach in {units or ' or '.join(description.units)}. "
            "Check --robot and --units."
        )
    return arms


def _within_limits(robot: Robot, joints: Array) -> bool:
    low, high = robot.limits.T
    return bool((np.abs(joints - (low + high) / 2) <= (high - low) * (0.5 + LIMIT_SLACK)).all())
