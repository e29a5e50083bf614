"""The rig: what grounding learned from the recording, as stored in `rig/grounding.json`.

Lengths are in metres and angles in radians, in the robot's base frame with z up. `joints` always means the arm's
joints in the model's own angles, then the position of the joint that drives the gripper. With two arms, the left
one's come first, and the base frame is its own.
"""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.spatial.transform import Rotation

from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import angles, inverse, pose, turned, upright
from datafarm.geometry.shapes import Shape
from datafarm.records import MEASURED, Array, Labelled, Record, Vector2, Vector3
from datafarm.robots.units import JointMap

RIG_FILE, CAMERAS_FILE = "grounding.json", "cameras.npz"
CAMERA_BUMP_RAD = np.radians(0.3)
WRIST_BUMP_M = 0.0005
JOINT_BUMP_RAD = np.radians(0.1)

type Role = Literal["object", "goal", "prop", "other"]


class Mount(Record):
    """How a part hangs on its parent. All is in the parent's frame: from its centre, along its own axes."""

    parent: str
    kind: Literal["hinge", "slide", "weld"]
    centre: Vector3
    """The part's centre, with the joint at 0."""
    angles: Vector3 = (0, 0, 0)
    """The part's yaw, pitch and roll, with the joint at 0."""
    pivot: Vector3 = (0, 0, 0)
    """A point on a hinge's line."""
    axis: Vector3 = (0, 0, 1)
    """A hinge turns anticlockwise about it, and a slide moves along it."""
    limits: Vector2 = (0, 0)
    value: float = 0
    """Where the joint stands, in radians or metres."""
    spring: float = Field(0, ge=0, exclude_if=lambda value: not value)
    """The stiffness with which a slide returns to 0, in N/m."""

    @model_validator(mode="after")
    def _can_move(self) -> Self:
        low, high = self.limits
        if self.kind != "weld" and not (any(self.axis) and -np.pi <= low < high <= np.pi):
            raise ValueError(f"a {self.kind} needs an axis, and limits (low, high) within pi of 0")
        if not low <= self.value <= high:
            raise ValueError(f"the joint's value, {self.value:.3g}, is outside its limits")
        return self

    @property
    def direction(self) -> Array:
        return np.asarray(np.divide(self.axis, np.linalg.norm(self.axis)))

    def parent_from_part(self, value: float) -> Array:
        at_zero = turned(self.centre, *self.angles)
        if self.kind == "hinge":
            turn = Rotation.from_rotvec(self.direction * value).as_matrix()
            return np.asarray(pose(turn, self.pivot - turn @ self.pivot) @ at_zero)
        return np.asarray(upright(self.direction * value, 0) @ at_zero) if self.kind == "slide" else at_zero

    def value_of(self, parent_from_part: Array) -> float:
        middle = sum(self.limits) / 2
        change = parent_from_part @ inverse(self.parent_from_part(middle))
        moved = Rotation.from_matrix(change[:3, :3]).as_rotvec() if self.kind == "hinge" else change[:3, 3]
        return 0.0 if self.kind == "weld" else middle + float(moved @ self.direction)


class Thing(Labelled):
    """An object on the surface, as it stood in the recording's first frame."""

    name: str
    """Unique in the rig, such as `blue block`."""
    role: Role
    """The object was carried, and set down on or in the goal. A recipe places these and the props.

    Others stay where they are, and are kept clear of.
    """
    shape: Shape
    position: Vector3
    """Of its centre."""
    yaw: float
    pitch: float = 0
    roll: float = 0
    mount: Mount | None = None
    flat: bool = False
    """A mark on the surface, which is seen and never touched."""
    reads: str | None = Field(None, exclude_if=lambda value: value is None)
    """For a display, the name of the part whose load it shows."""
    colour: tuple[int, int, int]
    plain: bool = False
    """Whether it is drawn in that colour alone, and not with the recording's pixels."""
    patterned: bool = Field(False, exclude_if=lambda value: not value)
    """Whether it was found by its motion, and so may have any colours."""
    colours_seen: dict[str, tuple[tuple[int, int, int], ...]] = Field(default_factory=dict)
    """By camera, since they differ in their balance, and from each side that it saw. `colour` is the closest view's."""
    mass_kg: float
    friction: float

    @property
    def base_from_thing(self) -> Array:
        return turned(self.position, self.yaw, self.pitch, self.roll)

    @property
    def rigid(self) -> bool:
        """Whether it is a solid body, and so neither a mark nor a cloth."""
        return not self.flat and self.shape.kind != "cloth"

    @property
    def rough(self) -> bool:
        """Whether its colours cannot be used to find it in a picture, as when the request gave its place."""
        return self.patterned or self.labels.get("position") == MEASURED

    def at(self, base_from_thing: Array) -> Self:
        turn = dict(zip(("yaw", "pitch", "roll"), angles(base_from_thing), strict=True))
        return self.model_copy(update={"position": tuple(base_from_thing[:3, 3].tolist()), **turn})


class Surface(Labelled):
    """The level plane that things rest on."""

    height_m: float
    outline: tuple[Vector2, ...]
    """A polygon, anticlockwise, inside which the surface is known to exist. The `other` things may lie inside it."""
    friction: float


class Base(Labelled):
    """Where the right arm stands."""

    position: Vector3
    yaw: float


class Motion(Labelled):
    """How the real robot moves, for farmed episodes to resemble."""

    start: tuple[float, ...]
    """Joints in the first frame."""
    grasp: tuple[float, ...]
    """Joints as the gripper first held the object: the posture and the tilt that this robot works with."""
    tool_speed_m_s: float
    """The upper quartile while moving."""
    lag_s: float
    """By which the state trails the action."""
    gripper_open: float
    """The gripper's joint, at its widest."""
    gripper_speed: float
    """Of that joint per second, while opening or closing."""
    squeeze: float
    """How far the gripper's target passes its state during a hold."""


class Guess(Record):
    """A finding that the user should check, and the `request.yaml` key that overrides it."""

    key: str
    finding: str


class Rig(Labelled):
    robot: str
    """A built-in one's name, or the user's file and its digest."""
    robot_type: str | None
    """As the recording spells it."""
    right_base: Base | None = Field(None, exclude_if=lambda value: value is None)
    """If it has two arms."""
    gripper_per_radian: float = Field(1, exclude_if=lambda value: value == 1)
    """For a finger that slides, the metres that count as much as a radian."""
    units: str
    fps: float
    task: str
    """The recording's own task text."""
    features: dict[str, dict[str, Any]]
    """The recording's state, action and camera features, as its `info.json` gives them."""
    left_out: tuple[str, ...] = ()
    """Its other features."""
    state_map: JointMap
    action_map: JointMap
    cameras: dict[str, Camera]
    surface: Surface
    things: tuple[Thing, ...]
    motion: Motion
    guesses: tuple[Guess, ...] = ()

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / RIG_FILE).read_bytes())

    def save(self, folder: Path) -> None:
        (folder / RIG_FILE).write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @property
    def robot_name(self) -> str:
        return Path(self.robot.rsplit("#", 1)[0]).stem

    def by_joint(self, arm: float | Array, gripper: float) -> Array:
        """A value for each joint, from those for the arms' joints and one for the grippers."""
        count = 2 if self.right_base else 1
        arms = np.broadcast_to(arm, len(self.motion.start) - count).reshape(count, -1)
        return np.column_stack([arms, np.full(count, gripper)]).ravel()

    def thing(self, role: Literal["object", "goal"]) -> Thing | None:
        return next((thing for thing in self.things if thing.role == role), None)

    def varied(self, seed: int) -> Self:
        """The rig of one episode: cameras and joint zeros bumped a little, and guesses drawn from their ranges."""
        rng = np.random.default_rng([seed, 0x819])

        def bumped(camera: Camera) -> Camera:
            # A fixed camera only turns: its background plate holds no parallax.
            shift = rng.uniform(-1, 1, 3) * (0 if camera.fixed else WRIST_BUMP_M)
            turn = Rotation.from_rotvec(rng.uniform(-1, 1, 3) * CAMERA_BUMP_RAD).as_matrix()
            return camera.placed(camera.mount_from_camera @ pose(turn, shift))

        def drawn[T: Labelled](record: T) -> T:
            ranges = {name: label.range for name, label in record.labels.items() if label.range}
            scalars = [name for name in sorted(ranges) if isinstance(getattr(record, name), float)]
            return record.but(**{name: rng.uniform(*ranges[name]) for name in scalars})

        zeros = self.by_joint(rng.uniform(-1, 1, int(self.by_joint(1, 0).sum())) * JOINT_BUMP_RAD, 0)
        return self.but(
            cameras={key: bumped(camera) for key, camera in self.cameras.items()},
            state_map=self.state_map.shifted(zeros),
            action_map=self.action_map.shifted(zeros),
            surface=drawn(self.surface),
            things=tuple(map(drawn, self.things)),
            motion=drawn(self.motion),
        )
