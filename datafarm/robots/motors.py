"""LeRobot's calibration file of an arm with Feetech motors, which says what its ticks and -100..100 mean."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from datafarm.errors import InputError
from datafarm.robots.description import Description, Units

MOST_BYTES = 100_000


class _Motor(BaseModel):
    drive_mode: bool = False
    range_min: int
    range_max: int


def calibrated_units(description: Description, file: Path) -> dict[str, Units]:
    """A joint's zero is the middle of the range that was swept, and the gripper is closed at the start of its own."""
    systems = description.units
    if not {"degrees", "normalized", "ticks"} <= set(systems):
        raise InputError(f"motor_calibration is for arms with Feetech motors, and {description.name} is not one.")
    motors = _motors(file, [*description.arm_joints, "gripper"])
    low, high = np.array([(motor.range_min, motor.range_max) for motor in motors], float).T
    sign, closed = np.array([-1 if motor.drive_mode else 1 for motor in motors]), description.gripper.closed
    ticks = sign * systems["ticks"].scale
    spans, zeros = np.abs(ticks) * (high - low), np.append((low + high)[:-1] / 2, (high if sign[-1] < 0 else low)[-1])
    offset = np.append(np.zeros(len(motors) - 1), closed)
    return systems | {
        "degrees": systems["degrees"].but(scale=(*systems["degrees"].scale[:-1], spans[-1] / 100)),
        "normalized": systems["normalized"].but(scale=(*spans[:-1] / 200, spans[-1] / 100)),
        "ticks": systems["ticks"].but(scale=tuple(ticks), offset=tuple(offset - ticks * zeros), calibrated=False),
    }


def _motors(file: Path, names: list[str]) -> list[_Motor]:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as text:
            motors = TypeAdapter(dict[str, _Motor]).validate_json(text.read(MOST_BYTES))
    except OSError as error:
        raise InputError(f"The motor_calibration {file} cannot be read: {error.strerror}. Check its path.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{file} is not LeRobot's calibration of an arm ({'.'.join(map(str, problem['loc']))}: {problem['msg']})."
        ) from error
    if wrong := [name for name in names if name not in motors or motors[name].range_min >= motors[name].range_max]:
        raise InputError(
            f"{file} has no range for {', '.join(wrong)}. Give the follower's file, from lerobot-calibrate."
        )
    return [motors[name] for name in names]
