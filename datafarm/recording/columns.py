"""Which of a feature's values is which joint."""

import re
from typing import Any

from datafarm.errors import InputError
from datafarm.recording.episode import ACTION
from datafarm.recording.info import names_of
from datafarm.robots.description import SIDES, Description


def columns(robot: Description, key: str, feature: dict[str, Any]) -> tuple[int | None, ...]:
    """Each joint's column, arm by arm."""
    if robot.arms == 1:
        return arm_columns(robot, key, feature)
    found: list[int | None] = []
    for own in sides(robot, key, feature):
        found += [None if at is None else own[at] for at in arm_columns(robot, key, part_of(feature, own))]
    return tuple(found)


def sides(robot: Description, key: str, feature: dict[str, Any]) -> tuple[list[int], list[int]]:
    """The left arm's columns and the right's: by their names, or else the first half and the second."""
    count, wanted = feature["shape"][0], 2 * (len(robot.arm_joints) + 1)
    if count != wanted:
        raise InputError(
            f"{key} has {count} values, but {robot.name} has {wanted}: the joints and the gripper of each of two arms. "
            "If the recording is of another robot, name it with --robot."
        )
    names = names_of(feature.get("names"))
    left, right = ([at for at, name in enumerate(names) if side in name] for side in SIDES)
    if not (left or right) or len(names) != count:
        return list(range(count // 2)), list(range(count // 2, count))
    if len(left) != len(right) or sorted(left + right) != list(range(count)):
        raise InputError(f"Of the names of {key}, {len(left)} say left and {len(right)} right. Half must say each.")
    return left, right


def part_of(feature: dict[str, Any], own: list[int]) -> dict[str, Any]:
    names = names_of(feature.get("names"))
    return feature | {
        "shape": [len(own)],
        "names": [names[at] for at in own] if len(names) == feature["shape"][0] else None,
    }


def arm_columns(robot: Description, key: str, feature: dict[str, Any]) -> tuple[int | None, ...]:
    """Of one arm, with the gripper last: by its name, or else by its number, or else in the model's order."""
    wanted, count = [*robot.arm_joints, "gripper"], feature["shape"][0]
    names = names_of(feature.get("names"))
    names = [re.sub(r"[\W_]+", "", name) for name in names] if len(names) == count else []
    leader = {re.sub(r"[\W_]+", "", alias.lower()): joint for alias, joint in robot.aliases.items()} | {
        "gripper": "gripper"
    }
    led = {joint: at for at, name in enumerate(names) for alias, joint in leader.items() if alias in name}
    if key == ACTION and len(set(led.values())) == len(leader) == count:
        return tuple(map(led.get, wanted))
    if count != len(wanted):
        cause = "If the recording is of another robot, name it with --robot."
        if any(re.search("vel|effort|torque|current", name) for name in names):
            cause = "Some are not positions. Record joint positions only."
        elif count == 2 * len(wanted):
            cause = "It is of two arms. Name a robot that has two with --robot, such as so101_dual or piper_dual."
        raise InputError(f"{key} has {count} values, but {robot.name} has {len(wanted)} ({', '.join(wanted)}). {cause}")
    # Whether numbers count from 0 or from 1, only their order is used.
    patterns = [r"gripper|jaw" if joint == "gripper" else re.sub(r"[\W_]+", "", joint.lower()) for joint in wanted]
    found = [[at for at, name in enumerate(names) if re.search(pattern, name)] for pattern in patterns]
    named = {joint: at[0] for joint, at in enumerate(found) if len(at) == 1 and not wanted[joint][-1].isdigit()}
    rest = [column for column in range(count) if column not in named.values()]
    numbers = {column: re.findall(r"\d+", names[column])[-1:] for column in rest if names}
    if names and all(numbers.values()):
        rest.sort(key=lambda column: int(numbers[column][0]))
    return tuple(named[joint] if joint in named else rest.pop(0) for joint in range(count))
