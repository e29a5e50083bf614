"""What passes between a recipe and the host."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import ConfigDict, Field, validate_call

from datafarm.assembly import parents
from datafarm.authoring.recipe import RecipeError
from datafarm.geometry.cloth import flat
from datafarm.geometry.poses import angles, inverse, transform
from datafarm.records import Array
from datafarm.rig import Rig, Thing

PARTS = ("robot", "surface", "obstacle")

checked = validate_call(config=ConfigDict(allow_inf_nan=False))

type Coordinate = Annotated[float, Field(ge=-3, le=3)]
type Point = tuple[Coordinate, Coordinate, Coordinate]
type Angle = Annotated[float, Field(ge=-20, le=20)]
type Lean = Annotated[float, Field(ge=-1.6, le=1.6)]
type Length = Annotated[float, Field(ge=0.003, le=0.6)]
type Mass = Annotated[float, Field(ge=0.002, le=5)]
type Friction = Annotated[float, Field(ge=0.05, le=1.5)]
type Spring = Annotated[float, Field(ge=0, le=5000)]
type Level = Annotated[int, Field(ge=0, le=255)]
type Name = Annotated[str, Field(min_length=1, max_length=80)]
type Side = str
"""An arm: "only", "left" or "right"."""
type Kind = Literal["box", "cylinder", "sphere", "dish", "bin", "rod", "cup", "fruit", "cloth"]
"""A cylinder stands on its end, and a rod lies along its x. A dish is a round plate, bowl or cup, and a bin a box with
no top, with 4 mm walls. A cup has a 2 mm wall, and nests in its like if it is at most 1.3 times as tall as it is wide.
A fruit is a ball that stands on its dimple. A cloth is 4 mm thick, starts flat, and is held with `pinch`."""
type Grid = list[list[Point]]
"""A cloth's points: 9 rows from its own -x to its +x, each of 7 from its -y to its +y."""
type Sabotage = Literal["never_close", "let_go", "keep_hold", "wrong_object", "carry"]
"""The expert's actions with: the fingers open throughout; the fingers open from early in the first carry on; an end
just before the last letting go. Or the expert with `world.object` and `world.goal` exchanged. Or, for a task that
forbids grasping, the prop picked up and set where the expert left it. List those that must fail in this task, if any.
Doing nothing and stopping halfway are always tried as well."""


class Pose(NamedTuple):
    """A prop's centre. It is rolled about its x, pitched about y, and then turned about the vertical by `yaw`."""

    x: Coordinate
    y: Coordinate
    z: Coordinate
    yaw: Angle = 0.0
    pitch: Angle = 0.0
    roll: Angle = 0.0


type States = dict[str, dict[str, Pose | Grid | float | Literal["held"]] | str]
"""Under a few words that describe each state, what differs from the scene: by a prop's name its pose, by a cloth's its
points, or by a part's its joint's value. The judge sees the scene's first frame, and then that state settling for a
second, with the robot touching nothing. Or the state is one prop that is "held": grasped where it stands, and lifted by
9 cm. Or it is a whole rollout: the name of a function of `(robot, world)` in scene.py, which is run like an expert."""


class Body(NamedTuple):
    """A prop at one moment."""

    name: str
    kind: Kind
    size: tuple[float, float, float]
    """Whole extents along its own axes."""
    x: float
    y: float
    z: float
    yaw: float
    pitch: float
    roll: float
    tilt: float
    """Of its own z from the vertical: 0 upright, pi/2 on its side, pi upside down."""
    joint: float
    """The value of the hinge or slide that it hangs on, or 0."""


class Waypoint(NamedTuple):
    """The very end of the fingers, halfway between them."""

    x: Coordinate
    y: Coordinate
    z: Coordinate
    yaw: Angle | None = None
    """Of the line that the fingers close along, before they lean. With None, any will do."""
    lean: Lean = 0.0
    """Of the fingers from straight down, towards `lean_to`."""
    lean_to: Angle | None = None
    """A direction on the surface. With None it is away from the robot's base, the only line along which an arm of five
    joints can lean."""


def roles_of(rig: Rig) -> list[str | None]:
    return [thing.name if thing else None for thing in (rig.thing("object"), rig.thing("goal"))]


def index_of(props: Sequence[Thing], name: str) -> int:
    names = [prop.name for prop in props]
    if name not in names:
        raise RecipeError(f"there is no prop {name[:80]!r} among {names}")
    return names.index(name)


def body_of(props: Sequence[Thing], poses: Array, name: str) -> Body:
    index = index_of(props, name)
    prop, placed, parent = props[index], poses[index], parents(props)[index]
    joint = prop.mount.value_of(inverse(poses[parent]) @ placed) if prop.mount else 0.0
    (x, y, z), tilt = placed[:3, 3].tolist(), float(np.arccos(np.clip(placed[2, 2], -1, 1)))
    return Body(name, prop.shape.kind, prop.shape.size_m, x, y, z, *angles(placed), tilt, joint)


def arm_named(sides: Sequence[str], side: str) -> int:
    if side not in sides:
        raise RecipeError(f"there is no arm {side!r} among {list(sides)}")
    return sides.index(side)


def grid_of(props: Sequence[Thing], poses: Array, nodes: Mapping[int, Array], name: str) -> Grid:
    """A cloth that has no `nodes` yet lies flat."""
    index = index_of(props, name)
    if props[index].shape.kind != "cloth":
        raise RecipeError(f"the {name} is no cloth")
    points = nodes[index] if index in nodes else transform(poses[index], flat(props[index].shape))
    return [[(x, y, z) for x, y, z in row] for row in points.tolist()]
