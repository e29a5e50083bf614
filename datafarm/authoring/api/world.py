"""The props, as a scene or an expert reads them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from datafarm.assembly import envelope, family, parents, posed
from datafarm.authoring.api.values import (
    Angle,
    Body,
    Coordinate,
    Grid,
    Point,
    Pose,
    Side,
    arm_named,
    body_of,
    checked,
    grid_of,
    index_of,
    roles_of,
)
from datafarm.authoring.lookalikes import shown_as
from datafarm.authoring.recipe import RecipeError
from datafarm.authoring.sentence import read_times
from datafarm.geometry.poses import transform, turned
from datafarm.records import Array
from datafarm.rig import Rig, Thing
from datafarm.robots.robot import robot_of
from datafarm.simulation import layout


class World:
    """The props as they are now. The rig's other things are obstacles that never move."""

    object: str | None
    """The name of what the recording carried."""
    goal: str | None
    """The name of what it was set down on or in."""
    parts: dict[str, str]
    """For each of the rig's things that is mounted on another, that other's name."""
    instruction: str
    """The user's sentence."""
    surface_z: float
    base: tuple[float, float]
    """Where the first joint of `arms[0]` stands."""
    arms: list[Side]
    """["only"], or "left" and "right" in an order drawn for each episode. Unless told otherwise, layouts and skills use
    the first, so a recipe for one arm runs on two."""
    bases: dict[str, tuple[float, float]]
    """The same as `base`, for each of the arms."""
    reach: float
    """An arm's length: 0.47 for an SO-101, 0.7 for a PiPER. Size made props by it."""
    viewpoints: list[tuple[float, float, float]]
    """Where the fixed cameras are."""
    times: int | None
    """How many times the sentence asks for, as in "three times"."""
    area: tuple[float, float, float, float]
    """The least x, least y, greatest x and greatest y of the surface. `objection` says which spots will do."""

    def __init__(
        self,
        rig: Rig,
        instruction: str,
        lead: int,
        props: Sequence[Thing],
        poses: Callable[[], Array],
        nodes: Callable[[], Mapping[int, Array]] = dict,
    ) -> None:
        self.object, self.goal = roles_of(rig)
        self.parts = {thing.name: thing.mount.parent for thing in rig.things if thing.mount}
        self.instruction, self.surface_z = instruction, rig.surface.height_m
        self._rig, self._props, self._poses, self._region = rig, props, poses, layout.Region(rig)
        robot = robot_of(rig)
        self.bases = {arm.side: (x, y) for arm, (x, y) in zip(robot.arms, self._region.axes.tolist(), strict=True)}
        self.arms = [arm.side for arm in (*robot.arms[lead:], *robot.arms[:lead])]
        self.base, self.reach, self._nodes = self.bases[self.arms[0]], robot.description.reach_m, nodes
        self.viewpoints, self.times = [tuple(eye.tolist()) for eye in self._region.eyes], read_times(instruction)
        self.area = tuple(np.concatenate([self._region.low, self._region.high]).tolist())
        self._known = {thing.name: thing for thing in rig.things if thing.role != "other"}
        self._known |= {prop.name: prop for prop in props}
        self._site: layout.Site | None = None

    @checked
    def find(self, name: str) -> Body:
        if name in self._known and name not in [prop.name for prop in self._props]:
            raise RecipeError(f"the {name} has not been placed. Until then, recorded() gives its size")
        return body_of(self._props, self._poses(), name)

    @checked
    def recorded(self, name: str) -> Body:
        """One of the rig's things, as it stood in the recording's first frame."""
        return body_of(self._rig.things, np.array([thing.base_from_thing for thing in self._rig.things]), name)

    @checked
    def shown(self, noun: str) -> str | None:
        """The name of the recording's own thing of this sort, such as "cup" or "towel", if it has one to place."""
        thing = shown_as(self._rig, noun)
        return thing.name if thing else None

    @checked
    def limits(self, name: str) -> tuple[float, float]:
        """Of a part's hinge or slide."""
        if not (mount := self._thing(name).mount):
            raise RecipeError(f"the {name} has no joint")
        return mount.limits

    @checked
    def cloth(self, name: str) -> Grid:
        return grid_of(self._props, self._poses(), self._nodes(), name)

    @checked
    def point(self, name: str, local: Point, joint: Angle | None = None) -> tuple[float, float, float]:
        """Where a point in a prop's own frame is, or where it would be with the prop's joint at this value."""
        index, poses = index_of(self._props, name), self._poses()
        placed, mount = poses[index], self._props[index].mount
        if joint is not None:
            if not mount:
                raise RecipeError(f"the {name} has no joint")
            placed = poses[parents(self._props)[index]] @ mount.parent_from_part(joint)
        x, y, z = transform(placed, np.array(local)).tolist()
        return x, y, z

    @checked
    def resting_on(self, name: str, support: str) -> Pose:
        """Where a prop would rest upright in the middle of another's top, or inside it if that is hollow."""
        obstacle = next((thing for thing in self._rig.things if (thing.name, thing.role) == (support, "other")), None)
        upper, lower = self._thing(name), obstacle or self._thing(support)
        base = self.recorded(support) if obstacle else self.find(support)
        height_m = upper.shape.size_m[2] / 2 if lower.flat else layout.resting_height_m(upper.shape, lower.shape)
        return Pose(base.x, base.y, (self.surface_z if lower.flat else base.z) + height_m, base.yaw)

    @checked
    def standing(self, name: str, x: Coordinate, y: Coordinate, yaw: Angle = 0.0) -> Pose:
        """The pose in which a prop rests on the surface there, the same way up as it was made or recorded."""
        root = self._region.standing(self._family(name), np.array([x, y]), yaw)[0]
        return Pose(*root.position, root.yaw, root.pitch, root.roll)

    @checked
    def objection(
        self, name: str, pose: Pose, graspable: bool | list[str] = False, arms: list[Side] | None = None
    ) -> str:
        """Why a prop could not stand there among the others, or "" if it could. Draw spots until one will do.

        It must be on the surface, 15 mm from other things and marks, in every fixed camera's picture, and in reach from
        above, all with its parts, and clear of the arms at their start. It need not have been placed yet. `graspable`
        may name parts of it. Each of `arms` must reach it, and what is to be grasped must be nearest one of them.
        """
        parts = posed(self._family(name), turned(pose[:3], *pose[3:]))
        own = {part.name for part in parts}
        there = [prop.at(at) for prop, at in zip(self._props, self._poses(), strict=True) if prop.name not in own]
        if objection := self._region.objection(envelope(parts), there):
            return objection
        grasped, rng = [name] * graspable if isinstance(graspable, bool) else graspable, np.random.default_rng(0)
        return self._site_of([*there, *parts]).arm_objection(there, parts, grasped, rng, self._numbers(arms)) or ""

    @checked
    def in_reach(self, point: Point, arm: Side | None = None) -> bool:
        """Whether an arm can work there from above, with some reach to spare, and the fixed cameras see it."""
        planner = (self._site or self._site_of([])).planners[self._numbers([arm] if arm else None)[0]]
        return bool(self._region.seen(np.array([point]))[0]) and planner.in_reach(np.array(point))

    def _site_of(self, props: list[Thing]) -> layout.Site:
        known = self._site and [prop.name for prop in self._site.planners[0].scene.props]
        if not self._site or known != [prop.name for prop in props]:
            self._site = layout.Site(self._rig, props)
        return self._site

    def _numbers(self, arms: list[Side] | None) -> list[int]:
        return [arm_named(list(self.bases), side) for side in (self.arms[:1] if arms is None else arms)]

    def _thing(self, name: str) -> Thing:
        known = list(self._known.values())
        return known[index_of(known, name)]

    def _family(self, name: str) -> list[Thing]:
        if mount := self._thing(name).mount:
            raise RecipeError(f"the {name} is a part of the {mount.parent}, and goes where that goes")
        parts = family(list(self._known.values()), name)
        return posed(parts, parts[0].base_from_thing)
