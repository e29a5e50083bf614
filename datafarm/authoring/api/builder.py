"""Setting a scene."""

import numpy as np

from datafarm.assembly import posed
from datafarm.authoring.api.values import (
    PARTS,
    Angle,
    Coordinate,
    Friction,
    Kind,
    Length,
    Level,
    Mass,
    Name,
    Point,
    Pose,
    Side,
    Spring,
    checked,
)
from datafarm.authoring.api.world import World
from datafarm.authoring.recipe import RecipeError
from datafarm.geometry.poses import turned
from datafarm.geometry.shapes import CLOTH_M, Shape
from datafarm.records import assumed
from datafarm.rig import Mount, Rig, Thing
from datafarm.simulation import layout

MAX_PROPS = 16
ASSUMED = {"shape": assumed(0, 0.6)}
"""The recipe draws the size, and the certificate holds the range that it drew from."""
PANEL, PANEL_KG_M3 = (22, 26, 30), 1000
LEAST_CLOTH_M, CUP_FLOOR = 0.06, 0.55
MARK_M = 0.0004


class Builder(World):
    """The world while a scene is being set. Only the props that it places appear in the episode."""

    def __init__(self, rig: Rig, instruction: str, lead: int, rng: np.random.Generator) -> None:
        placed: list[Thing] = []
        super().__init__(rig, instruction, lead, placed, lambda: np.array([prop.base_from_thing for prop in placed]))
        self._placed, self._rng = placed, rng
        self._graspable: list[str] = []

    @checked
    def scatter(
        self,
        names: list[str],
        graspable: list[str] | None = None,
        yaws: tuple[Angle, Angle] = (-3.1416, 3.1416),
        arms: list[Side] | None = None,
    ) -> None:
        """Stand these props at random spots that have no `objection`, with yaws in this range. Name the largest first.

        The props or parts in `graspable` also get room for the fingers.
        """
        if len(set(names)) < len(names):
            raise RecipeError("each prop can be named only once")
        families = [self._lift(name) for name in names]
        grasped = [self._thing(name).name for name in graspable or ()]
        if soft := [name for name in grasped if not self._thing(name).rigid]:
            raise RecipeError(f"the {soft[0]} is a mark or a cloth, which is not graspable")
        self._graspable += grasped
        self._placed += layout.scatter(self._rig, families, grasped, self._placed, self._rng, yaws, self._numbers(arms))

    @checked
    def put(self, name: str, pose: Pose) -> None:
        """Place a prop exactly, with its parts, or move one that is placed. It must be at rest there."""
        parts = self._lift(name)
        if parts[0].flat:
            pose = self.standing(name, pose.x, pose.y, pose.yaw)
        self._placed += posed(parts, turned(pose[:3], *pose[3:]))

    @checked
    def make(
        self,
        name: Name,
        kind: Kind,
        size: tuple[Length, Length, Length],
        colour: tuple[Level, Level, Level],
        mass_kg: Mass,
        friction: Friction = 0.7,
    ) -> None:
        """Describe a prop that the recording lacks, in one plain colour. Then place it, or mount it on another."""
        self._add(name, _shape(kind, size), colour, mass_kg=mass_kg, friction=friction, labels=ASSUMED)

    @checked
    def copy(self, name: Name, of: str, kind: Kind | None = None) -> None:
        """Describe one more like this prop, in its plain colour, and if asked, as another kind of the same size."""
        like = self._thing(of)
        fields = {"mass_kg": like.mass_kg, "friction": like.friction, "flat": like.flat, "labels": like.labels}
        self._add(name, _shape(kind, like.shape.size_m) if kind else like.shape, like.colour, **fields)

    @checked
    def display(self, name: Name, size: tuple[Length, Length, Length], of: str) -> None:
        """Describe a dark box whose top shows the load on the prop `of`, in grams up to 999. Then weld it on.

        The number runs along its y, and is upright to one who looks along its -x.
        """
        fields = {"mass_kg": PANEL_KG_M3 * float(np.prod(size)), "friction": 0.7, "labels": ASSUMED}
        self._add(name, _shape("box", size), PANEL, reads=self._thing(of).name, **fields)

    @checked
    def mark(self, name: Name, width: Length, colour: tuple[Level, Level, Level], square: bool = False) -> None:
        """Describe a sticker on the surface, which is seen and never touched. Place it like a prop."""
        shape = Shape(kind="box" if square else "cylinder", size_m=(width, width, MARK_M))
        self._add(name, shape, colour, mass_kg=0, friction=0, flat=True, labels=ASSUMED)

    @checked
    def weld(self, name: str, parent: str, pose: Pose) -> None:
        """Fix a prop that is not yet placed to another, at this pose in the parent's own frame."""
        self._mount(name, Mount(parent=parent, kind="weld", centre=pose[:3], angles=pose[3:]))

    @checked
    def hinge(self, name: str, parent: str, pose: Pose, pivot: Point, axis: Point, limits: tuple[Angle, Angle]) -> None:
        """Like `weld`, but it turns anticlockwise about `axis` through `pivot`, which are in the parent's frame.

        `pose` is for the value 0. A hinge or slide stays wherever it is left, and its part passes through its parent.
        """
        mount = {"parent": parent, "centre": pose[:3], "angles": pose[3:], "pivot": pivot, "axis": axis}
        self._mount(name, Mount.model_validate(mount | {"kind": "hinge", "limits": limits, "value": _least(limits)}))

    @checked
    def slide(
        self, name: str, parent: str, pose: Pose, axis: Point, limits: tuple[Coordinate, Coordinate], spring: Spring = 0
    ) -> None:
        """Like `hinge`, but it moves along `axis`. With a `spring`, in N/m, it returns to 0 by itself."""
        mount = {"parent": parent, "centre": pose[:3], "angles": pose[3:], "axis": axis, "spring": spring}
        self._mount(name, Mount.model_validate(mount | {"kind": "slide", "limits": limits, "value": _least(limits)}))

    @checked
    def set_joint(self, name: str, value: Angle) -> None:
        """Where a part's hinge or slide starts."""
        if not (mount := self._thing(name).mount) or mount.kind == "weld":
            raise RecipeError(f"the {name} has no hinge or slide")
        self._known[name] = self._thing(name).but(mount=mount.but(value=value))
        for root in [prop for prop in self._placed if not prop.mount]:
            self._placed += posed(self._lift(root.name), root.base_from_thing)

    def _add(self, name: str, shape: Shape, colour: tuple[int, int, int], **fields: object) -> None:
        if name in (*(thing.name for thing in self._rig.things), *self._known, *PARTS):
            raise RecipeError(f"the name {name!r} is taken")
        if len(self._known) >= MAX_PROPS:
            raise RecipeError(f"a scene has at most {MAX_PROPS} props")
        self._known[name] = Thing.model_validate(
            {"name": name, "role": "prop", "shape": shape, "position": (0, 0, 0), "yaw": 0, "colour": colour} | fields
        )

    def _mount(self, name: str, mount: Mount) -> None:
        if mount.parent in [part.name for part in self._family(name)]:
            raise RecipeError(f"the {name} cannot hang on itself or on one of its own parts")
        if not (self._thing(name).rigid and self._thing(mount.parent).rigid):
            raise RecipeError("a mark or a cloth lies on the surface, and cannot be mounted or carry a part")
        self._require_unplaced(name, mount.parent)
        self._known[name] = self._thing(name).but(mount=mount)

    def _require_unplaced(self, *names: str) -> None:
        if placed := [prop.name for prop in self._placed if prop.name in names]:
            raise RecipeError(f"the {placed[0]} is already placed. Do this first")

    def _lift(self, name: str) -> list[Thing]:
        parts = self._family(name)
        self._placed[:] = [prop for prop in self._placed if prop.name not in {part.name for part in parts}]
        return parts

    def _layout(self) -> layout.Layout:
        names = [prop.name for prop in self._placed]
        if lacking := [prop for prop in self._placed if prop.reads and prop.reads not in names]:
            raise RecipeError(
                f"The {lacking[0].name} shows the load on the {lacking[0].reads}, which scene() did not place."
            )
        return layout.Layout(props=tuple(self._placed), graspable=tuple(dict.fromkeys(self._graspable)))


def _shape(kind: Kind, size: tuple[float, float, float]) -> Shape:
    round_sides = {"box": (), "bin": (), "cloth": (), "sphere": size, "rod": size[1:]}.get(kind, size[:2])
    if len(set(round_sides)) > 1:
        raise RecipeError(f"a {kind} is round, so its size cannot be {size}")
    if kind == "cloth" and (size[2] != CLOTH_M or min(size[:2]) < LEAST_CLOTH_M):
        raise RecipeError(f"a cloth is {CLOTH_M} thick and at least {LEAST_CLOTH_M} wide, so its size cannot be {size}")
    return Shape(kind=kind, size_m=size, floor_share=CUP_FLOOR) if kind == "cup" else Shape(kind=kind, size_m=size)


def _least(limits: tuple[float, float]) -> float:
    return max(limits[0], min(0, limits[1]))
