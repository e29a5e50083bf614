"""What the user tells grounding, in place of its guesses."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from datafarm.geometry.shapes import ShapeKind
from datafarm.records import Record, Vector2
from datafarm.rig import Mount

type Level = Annotated[int, Field(ge=0, le=255)]
type Extent = Annotated[float, Field(gt=0, le=1)]
type Side = Annotated[float, Field(ge=0.003, le=0.6)]


class Pointer(Record):
    """A pixel on a thing, in the recording's first frame."""

    camera: str
    pixel: tuple[NonNegativeInt, NonNegativeInt]


class ThingHint(Record):
    at: Pointer | None = None
    name: str | None = None
    shape: ShapeKind | None = None
    size_m: tuple[Extent, Extent, Extent] | None = None
    mass_kg: PositiveFloat | None = None


class MountHint(Mount):
    last_value: float | None = None
    """Where the joint stands in the recording's last frame, if the robot moved it."""


class PropHint(Record):
    """A further thing for recipes to place: pointed `at` for grounding to measure, or else described in full."""

    name: str = Field(min_length=1, max_length=80)
    at: Pointer | None = None
    shape: ShapeKind | None = None
    size_m: tuple[Side, Side, Side] | None = None
    position: Vector2 | None = None
    """The x and y of its centre, as it stands on the surface in the first frame."""
    yaw: float = 0
    mount: MountHint | None = None
    """In place of a position, for a part of a thing that is described before it."""
    mass_kg: float | None = Field(None, ge=0.002, le=5)
    colour: tuple[Level, Level, Level] | None = None
    """Paints a described thing plainly, where its shape is too rough for the recording's pixels to fit it."""
    carried: bool = False
    """Whether this described thing is the object that the gripper picks up."""

    @model_validator(mode="after")
    def _is_placed(self) -> Self:
        if sum(way is not None for way in (self.at, self.position, self.mount)) != 1:
            raise ValueError(f"the {self.name} needs exactly one of at, position and mount")
        if not (self.at or (self.shape and self.size_m)):
            raise ValueError(f"the {self.name} needs a shape and a size_m")
        if self.carried and self.position is None:
            raise ValueError("only a thing with a position can be carried; point at another with object.at")
        return self


class Lens(Record):
    """Known intrinsics in OpenCV's conventions, for pictures of the recording's size."""

    focal_px: tuple[PositiveFloat, PositiveFloat]
    centre_px: Vector2 | None = None
    distortion: float | None = Field(None, ge=-1, le=1)


class Hints(Record):
    """Each field is a top-level key of `request.yaml`."""

    robot: str | None = None
    units: str | None = None
    motor_calibration: str | None = Field(None, min_length=1)
    """LeRobot's calibration file of the arm."""
    arm_spacing_m: float | None = Field(None, ge=0.1, le=3)
    """Between the first joints of two arms that stand side by side and face the same way."""
    cameras: tuple[str, ...] | None = Field(None, min_length=1)
    """Those to farm. By default, all that show anything."""
    intrinsics: dict[str, Lens] = Field(default_factory=dict)
    """By camera."""
    more_episodes: tuple[NonNegativeInt, ...] = Field((), max_length=5)
    """Of the same dataset, with the cameras unmoved. They help to place the cameras."""
    rig: str | None = Field(None, min_length=1)
    """Another workspace, whose cameras and joint corrections hold for this recording too."""
    object: ThingHint = ThingHint()
    goal: ThingHint = ThingHint()
    surface_height_m: float | None = Field(None, ge=-1.5, le=1.5)
    surface_outline: tuple[Vector2, ...] | None = None
    things: tuple[PropHint, ...] = Field((), max_length=12)

    @property
    def of_things(self) -> bool:
        """Whether anything is said about the things or their surface."""
        return bool(
            self.model_dump(
                include={"object", "goal", "things", "surface_height_m", "surface_outline"}, exclude_defaults=True
            )
        )

    @model_validator(mode="after")
    def _things_fit_together(self) -> Self:
        names = [thing.name for thing in self.things]
        if len(set(names)) < len(names) or {*names} & {
            "robot",
            "surface",
            "obstacle",
            self.object.name,
            self.goal.name,
        }:
            raise ValueError("each of the things needs a name of its own")
        for index, thing in enumerate(self.things):
            if thing.mount and thing.mount.parent not in [other.name for other in self.things[:index] if not other.at]:
                raise ValueError(f"the parent of the {thing.name} must be a thing that is described before it")
        if sum(thing.carried for thing in self.things) + bool(self.object.at) > 1:
            raise ValueError("only one thing can be the object: by object.at, or by being carried")
        return self
