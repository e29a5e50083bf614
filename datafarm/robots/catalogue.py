"""Finds a robot's description: a built-in one by its name, or the user's own by its file."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from datafarm.errors import InputError
from datafarm.records import ASSETS
from datafarm.robots.description import Description

MOST_BYTES = 100_000
MARK = "#"
"""In a reference to the user's file, the digest follows this."""


@cache
def descriptions() -> dict[str, Description]:
    return {file.stem: _read(file) for file in sorted((ASSETS / "robots").glob("*.yaml"))}


def is_robot_file(name: str | None) -> bool:
    return (name or "").lower().endswith((".yaml", ".yml"))


def describe(name: str | None) -> Description:
    """The robot with this name, LeRobot `robot_type` or `reference`, or in this file."""
    if is_robot_file(name):
        return _read(Path(str(name)))
    if is_robot_file(file := (name or "").rpartition(MARK)[0]):
        if reference(file) != name:
            raise InputError(f"{file} or its model has changed since the rig was grounded. Run `datafarm adapt` again.")
        return _read(Path(file))
    for description in descriptions().values():
        if (name or "").strip().lower() in (description.name, *description.robot_types):
            return description
    problem = f"Unknown robot {name!r}" if name else "The recording does not say which robot it is"
    raise InputError(
        f"{problem}. The robots are {', '.join(descriptions())}; --robot takes those names, or a robot's YAML file."
    )


def choose_robot(asked: str | None, robot_type: str | None) -> str:
    """A `reference`. Only the user can name a file: a recording cannot."""
    if not asked and robot_type and (is_robot_file(robot_type) or MARK in robot_type):
        raise InputError(f"Unknown robot {robot_type!r}. Name the robot, or its YAML file, with --robot.")
    return reference(asked or robot_type)


def reference(name: str | None) -> str:
    """What a rig keeps of its robot. For the user's own, it changes with the file and the model's XML."""
    description = describe(name)
    if not is_robot_file(name):
        return description.name
    models = [description.model, *([description.attachment.model] if description.attachment else [])]
    contents = [file.read_bytes() for file in (Path(str(name)), *(model.locate() for model in models))]
    return f"{name}{MARK}{hashlib.sha256(b''.join(contents)).hexdigest()[:12]}"


def _read(file: Path) -> Description:
    try:
        if file.stat().st_size > MOST_BYTES:
            raise InputError(f"{file} is larger than {MOST_BYTES // 1000} kB, the limit for a robot's file.")
        content = yaml.safe_load(file.read_bytes())
        if not isinstance(content, dict):
            raise InputError(f"{file} must hold lines such as `key: value`.")
        return Description.model_validate(_inherited(content) | {"name": file.stem} | content, context=file.parent)
    except OSError as error:
        raise InputError(f"The robot's file {file} cannot be read: {error.strerror}. Check its path.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{part}: " for part in problem["loc"])
        raise InputError(f"{file} is wrong. {where}{problem['msg'].removeprefix('Value error, ')}.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid YAML in UTF-8: {' '.join(str(error).split())}") from error


def _inherited(content: dict[str, Any]) -> dict[str, Any]:
    """Takes `like` out of a file's keys, and gives those of the built-in robot that it names."""
    if (like := content.pop("like", None)) is None:
        return {}
    files = {file.stem: file for file in sorted((ASSETS / "robots").glob("*.yaml"))}
    if str(like) not in files:
        raise InputError(f"A robot can be `like` one of {', '.join(files)}, and not {str(like)[:80]!r}.")
    return _read(files[like]).model_dump(exclude={"robot_types"})
