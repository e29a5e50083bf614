"""All that a recipe can call. Lengths are in metres and angles in radians, in the robot's base frame with z up.

scene.py   scene(world: Builder, rng: random.Random) -> str        places the props, and returns the instruction
           goal_states(world: World) -> States                     what the judge must accept
           near_misses(world: World) -> States                     what it must reject
           sabotages(world: World) -> list[Sabotage]               spoilt runs of the expert that it must reject
expert.py  expert(robot: Arm, world: World) -> None                does the task
judge.py   judge(trace: Trace) -> bool                             says whether it was done
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import ConfigDict, Field, validate_call

from datafarm.authoring.recipe import RecipeError
from datafarm.geometry.poses import inverse, transform
from datafarm.geometry.shapes import Shape, ShapeKind
from datafarm.records import Array
from datafarm.rig import Rig, Thing
from datafarm.simulation import layout
from datafarm.simulation.physics import Sample
from datafarm.simulation.planner import heading_of
from datafarm.simulation.scene import Part, Scene
from datafarm.simulation.skills import Skills

MAX_PROPS = 12
PARTS = ("robot", "surface", "obstacle")

type Coordinate = Annotated[float, Field(ge=-3, le=3)]
type Angle = Annotated[float, Field(ge=-20, le=20)]
type Length = Annotated[float, Field(ge=0.005, le=0.6)]
type Mass = Annotated[float, Field(ge=0.002, le=5)]
type Friction = Annotated[float, Field(ge=0.05, le=1.5)]
type Level = Annotated[int, Field(ge=0, le=255)]
type Name = Annotated[str, Field(min_length=1, max_length=80)]

type Sabotage = Literal["never_close", "let_go", "keep_hold", "wrong_object"]
"""Doing nothing and stopping early are always tried as well."""

checked = validate_call(config=ConfigDict(allow_inf_nan=False))


class Pose(NamedTuple):
    """Of something upright: its centre, and its turn about the vertical."""

    x: Coordinate
    y: Coordinate
    z: Coordinate
    yaw: Angle = 0.0


type States = dict[str, dict[str, Pose]]
"""Under a few words that describe each state, new poses for the props that differ from the scene's."""


class Body(NamedTuple):
    """A prop at one moment."""

    name: str
    kind: ShapeKind
    size: tuple[float, float, float]
    """Whole extents along its own axes."""
    x: float
    y: float
    z: float
    yaw: float
    tilt: float
    """Of its own z from the vertical."""


class World:
    """The props as they are now."""

    object: str | None
    """The name of what the recording carried."""
    goal: str | None
    """The name of what it was set down on or in."""
    instruction: str
    """The user's sentence."""
    surface_z: float

    def __init__(self, rig: Rig, instruction: str, props: Sequence[Thing], poses: Callable[[], Array]) -> None:
        self.object, self.goal = _roles(rig)
        self.instruction, self.surface_z = instruction, rig.surface.height_m
        self._props, self._poses = props, poses

    @checked
    def find(self, name: str) -> Body:
        index = _index(self._props, name)
        return _body(self._props[index], self._poses()[index])

    @checked
    def resting_on(self, name: str, support: str) -> Pose:
        """Where a prop would rest in the middle of another's top, or inside it if that is a dish."""
        upper, lower = self._props[_index(self._props, name)], self._props[_index(self._props, support)]
        base = self.find(support)
        return Pose(base.x, base.y, base.z + layout.resting_height_m(upper.shape, lower.shape), base.yaw)


class Builder(World):
    """The world while a scene is being set. Each prop is placed once."""

    def __init__(self, rig: Rig, instruction: str, rng: np.random.Generator) -> None:
        self._placed: list[Thing] = []
        super().__init__(rig, instruction, self._placed, lambda: np.array([p.base_from_thing for p in self._placed]))
        self._rig, self._rng = rig, rng
        self._known = {thing.name: thing for thing in rig.things if thing.role != "other"}
        self._graspable: list[str] = []

    @checked
    def scatter(self, names: list[str], graspable: list[str] | None = None) -> None:
        """Stand these props at random spots and turns: apart, in the arm's reach and in the cameras' view.

        Those named in `graspable` also get room for the fingers. Name the largest first.
        """
        things = self._unplaced(names)
        self._graspable += [name for name in names if name in (graspable or ())]
        self._placed += layout.scatter(self._rig, things, self._graspable, self._placed, self._rng)

    @checked
    def put(self, name: str, pose: Pose) -> None:
        """Place a prop exactly. It must be at rest there."""
        self._placed += [thing.but(position=pose[:3], yaw=pose.yaw) for thing in self._unplaced([name])]

    @checked
    def make(
        self,
        name: Name,
        kind: ShapeKind,
        size: tuple[Length, Length, Length],
        colour: tuple[Level, Level, Level],
        mass_kg: Mass,
        friction: Friction = 0.7,
    ) -> None:
        """Describe a prop that the recording lacks, to be placed by `scatter` or `put`."""
        if name in (*self._known, *PARTS):
            raise RecipeError(f"the name {name!r} is taken")
        if len(self._known) >= MAX_PROPS:
            raise RecipeError(f"a scene has at most {MAX_PROPS} props")
        if len(set(size[: {"box": 1, "sphere": 3}.get(kind, 2)])) > 1:
            raise RecipeError(f"a {kind} is round, so its size cannot be {size}")
        shape = Shape(kind=kind, size_m=size)
        self._known[name] = Thing(
            name=name,
            role="other",
            shape=shape,
            position=(0, 0, 0),
            yaw=0,
            colour=colour,
            mass_kg=mass_kg,
            friction=friction,
        )

    def _unplaced(self, names: list[str]) -> list[Thing]:
        known = list(self._known.values())
        if len({*names, *(prop.name for prop in self._placed)}) < len(names) + len(self._placed):
            raise RecipeError("each prop can be placed only once")
        return [known[_index(known, name)] for name in names]

    def _layout(self) -> layout.Layout:
        return layout.Layout(props=tuple(self._placed), graspable=tuple(self._graspable))


class Arm:
    """Each call returns when its motion has been commanded. One that cannot be done ends the rollout as a failure."""

    def __init__(self, scene: Scene, skills: Skills) -> None:
        self._scene, self._skills = scene, skills

    def tool(self) -> Pose:
        """The point between the fingers. They close along its `yaw`."""
        tool = self._skills.tool
        return Pose(*tool[:3, 3].tolist(), heading_of(tool))  # type: ignore[call-arg]

    @checked
    def grasp(self, name: str) -> None:
        """Open, come down on a prop by a free path, and close on it."""
        self._skills.grasp(_index(self._scene.props, name))

    @checked
    def place(self, x: Coordinate, y: Coordinate, z: Coordinate, yaw: Angle | None = None) -> None:
        """Carry the held prop by a free path until its centre is there, and let go. With no `yaw`, any will do."""
        self._skills.place(np.array([x, y, z]), yaw)

    def retreat(self) -> None:
        """Back away upwards."""
        self._skills.retreat()

    @checked
    def move(self, x: Coordinate, y: Coordinate, z: Coordinate, turn: Angle = 0.0) -> None:
        """Take the tool there in a straight line, turning it about the vertical. A prop in the way is pushed."""
        self._skills.move(np.array([x, y, z]), turn)

    @checked
    def set_gap(self, gap: Annotated[float, Field(ge=0, le=1)]) -> None:
        """Open or close the fingers to this distance, or as near as they go."""
        self._skills.set_gap(gap)


class Trace:
    """A finished rollout. Frames count from 0, and -1 is the last."""

    object: str | None
    goal: str | None
    frames: int
    fps: float

    def __init__(self, scene: Scene, frames: Sequence[Sample]) -> None:
        self.object, self.goal = _roles(scene.rig)
        self.frames, self.fps = len(frames), scene.rig.fps
        self._scene, self._frames = scene, frames

    @checked
    def find(self, name: str, frame: int = -1) -> Body:
        return _body(self._scene.props[_index(self._scene.props, name)], self._pose(name, frame))

    @checked
    def offset(self, name: str, origin: str, frame: int = -1) -> tuple[float, float, float]:
        """A prop's centre from another's, along that other's own axes."""
        x, y, z = transform(inverse(self._pose(origin, frame)), self._pose(name, frame)[:3, 3]).tolist()
        return x, y, z

    @checked
    def touching(self, name: str, frame: int = -1) -> list[str]:
        """What a prop touches: other props by name, "robot", "surface" and "obstacle"."""
        parts = self._at(frame).touching[Part.PROP + _index(self._scene.props, name)]
        names = [*PARTS[:1] * Part.SURFACE, *PARTS[1:], *(prop.name for prop in self._scene.props)]
        return sorted({names[part] for part in np.flatnonzero(parts)})

    @checked
    def speed(self, name: str, frame: int = -1) -> float:
        first = self._scene.robot.model.nv + 6 * _index(self._scene.props, name)
        return float(np.linalg.norm(self._at(frame).qvel[first : first + 3]))

    def _pose(self, name: str, frame: int) -> Array:
        return np.asarray(self._at(frame).poses[self._scene.first_prop + _index(self._scene.props, name)])

    def _at(self, frame: int) -> Sample:
        if not -self.frames <= frame < self.frames:
            raise RecipeError(f"there is no frame {frame} among {self.frames}")
        return self._frames[frame]


def _roles(rig: Rig) -> list[str | None]:
    return [thing.name if thing else None for thing in (rig.thing("object"), rig.thing("goal"))]


def _index(props: Sequence[Thing], name: str) -> int:
    names = [prop.name for prop in props]
    if name not in names:
        raise RecipeError(f"there is no prop {name[:80]!r} among {names}")
    return names.index(name)


def _body(prop: Thing, base_from_prop: Array) -> Body:
    x, y, z = base_from_prop[:3, 3].tolist()
    yaw, tilt = np.arctan2(*base_from_prop[1::-1, 0]), np.arccos(np.clip(base_from_prop[2, 2], -1, 1))
    return Body(prop.name, prop.shape.kind, prop.shape.size_m, x, y, z, float(yaw), float(tilt))
