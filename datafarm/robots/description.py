"""The contents of a robot's YAML file."""

from functools import cache
from importlib import metadata
from pathlib import Path

import mujoco_menagerie
import yaml
from pydantic import Field

from datafarm.errors import DataFarmError, InputError
from datafarm.records import ASSETS, Record, Vector3


class ModelFile(Record):
    """An MJCF file, in a Menagerie model's folder or in an installed Python distribution."""

    menagerie: str | None = None
    distribution: str | None = None
    file: str

    def locate(self) -> Path:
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
    fingertips: dict[str, Vector3]
    """For each of the two fingers' links, a point on the gripping face near its tip."""


class Tool(Record):
    """The frame in which things are held: z points out between the fingers, and they close along y."""

    link: str
    position: Vector3
    z_axis: Vector3
    y_axis: Vector3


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
    robot_types: tuple[str, ...]
    model: ModelFile
    attachment: Attachment | None = None
    arm_joints: tuple[str, ...]
    gripper: Gripper
    tool: Tool
    wrist_link: str
    """The link that would carry a wrist camera."""
    reach_m: float
    zero_error_deg: float
    """How far a joint's zero typically lies from the model's."""
    quarter_turn_joints: tuple[str, ...] = ()
    """Joints whose zero differs between arms by any number of quarter turns."""
    units: dict[str, Units]


@cache
def descriptions() -> dict[str, Description]:
    files = sorted((ASSETS / "robots").glob("*.yaml"))
    return {file.stem: Description(name=file.stem, **yaml.safe_load(file.read_bytes())) for file in files}


def describe(name: str | None) -> Description:
    """The robot with this name or LeRobot `robot_type`."""
    for description in descriptions().values():
        if (name or "").strip().lower() in (description.name, *description.robot_types):
            return description
    problem = f"Unknown robot {name!r}" if name else "The recording does not say which robot it is"
    raise InputError(f"{problem}. The robots are {' and '.join(descriptions())}; --robot takes those names.")
