"""The contents of a robot's YAML file."""

from importlib import metadata
from pathlib import Path
from typing import Literal, Self

import mujoco_menagerie
import numpy as np
from pydantic import Field, PositiveFloat, ValidationInfo, field_validator, model_validator

from datafarm.errors import DataFarmError, InputError
from datafarm.records import Record, Vector3

SIDES = ("left", "right")


class ModelFile(Record):
    """An MJCF file: in a Menagerie model's folder, in an installed Python distribution, or else by its path."""

    menagerie: str | None = None
    distribution: str | None = None
    file: str

    @field_validator("file")
    @classmethod
    def _from_the_robots_folder(cls, file: str, info: ValidationInfo) -> str:
        elsewhere = info.data.get("menagerie") or info.data.get("distribution")
        return file if elsewhere or not info.context else str(info.context / Path(file).expanduser())

    def locate(self) -> Path:
        try:
            path = self._path()
        except metadata.PackageNotFoundError as error:
            raise InputError(f"The robot's model is in {self.distribution}, which is not installed.") from error
        if not path.is_file():
            raise InputError(f"The robot's model {path} does not exist. Its path counts from the robot's YAML file.")
        return path

    def _path(self) -> Path:
        if not (self.distribution or self.menagerie):
            return Path(self.file)
        if self.distribution:
            return Path(str(metadata.distribution(self.distribution).locate_file(self.file)))
        try:
            return Path(mujoco_menagerie.get(str(self.menagerie)).path()) / self.file
        except mujoco_menagerie.MenagerieError as error:
            raise DataFarmError(
                f"Could not get the robot model {self.menagerie}: {error}. Connect to the internet once, "
                "or set MENAGERIE_ROOT to a copy of mujoco_menagerie."
            ) from error


class Attachment(Record):
    """A gripper that comes as a model of its own."""

    model: ModelFile
    prefix: str
    link: str
    position: Vector3
    yaw_deg: float


class Gripper(Record):
    joint: str
    open: float
    closed: float
    followers: dict[str, float] = Field(default_factory=dict)
    """The linkage's other joints, each as a multiple of `joint`."""
    fingertips: dict[str, Vector3] = Field(min_length=2, max_length=2)
    """For each of the two fingers' links, a point on the gripping face near its tip."""


class Tool(Record):
    """The frame in which things are held: z points out between the fingers, and they close along y."""

    link: str
    position: Vector3
    z_axis: Vector3
    y_axis: Vector3

    @model_validator(mode="after")
    def _axes_are_square(self) -> Self:
        axes = np.array([self.y_axis, self.z_axis])
        if not np.allclose(axes @ axes.T, np.eye(2), atol=1e-3):
            raise ValueError("z_axis and y_axis must be of length 1, and at right angles")
        return self


class Units(Record):
    """`joint = scale * value + offset`, with the gripper last."""

    scale: tuple[float, ...]
    offset: tuple[float, ...]
    largest: float | None = None
    """No value in these units is larger."""
    gripper_range: tuple[float, float]
    calibrated: bool = False
    """Whether these are ticks, whose zeros only the arm's calibration file gives."""
    prefix: str = ""
    """Unless they are asked for, they are tried only where the values' names start so."""

    def holds(self, value: float) -> bool:
        return self.largest is None or value <= 1.001 * self.largest


class Description(Record):
    name: str
    robot_types: tuple[str, ...] = ()
    arms: Literal[1, 2] = 1
    """The rest describes one of them."""
    model: ModelFile
    attachment: Attachment | None = None
    arm_joints: tuple[str, ...] = Field(min_length=5, max_length=7)
    gripper: Gripper
    tool: Tool
    wrist_link: str
    """The link that would carry a wrist camera."""
    reach_m: float = Field(ge=0.1, le=2)
    zero_error_deg: PositiveFloat = 1
    """How far a joint's zero typically lies from the model's."""
    gain_error: PositiveFloat = 0.002
    """The share by which a joint typically turns further or less far than its values say."""
    quarter_turn_joints: tuple[str, ...] = ()
    """Joints whose zero differs between arms by any number of quarter turns."""
    units: dict[str, Units] = Field(min_length=1)
    aliases: dict[str, str] = Field(default_factory=dict)
    """The arm joint that each of a leader arm's drives. An action with just these holds the other joints still."""

    @model_validator(mode="after")
    def _counts_agree(self) -> Self:
        count = len(self.arm_joints) + 1
        for name, units in self.units.items():
            if {len(units.scale), len(units.offset)} != {count} or not all(units.scale):
                raise ValueError(f"units.{name} needs {count} scales that are not 0, and {count} offsets")
        if not {*self.quarter_turn_joints, *self.aliases.values()} <= set(self.arm_joints):
            raise ValueError("quarter_turn_joints and aliases must be among arm_joints")
        if np.abs([self.tool.position, *self.gripper.fingertips.values()]).max() > self.reach_m:
            raise ValueError("the tool and the fingertips must lie within reach_m of their links. Give them in metres")
        return self
