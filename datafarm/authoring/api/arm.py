"""What an expert can make the robot do."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Concatenate

import numpy as np
from pydantic import Field

from datafarm.authoring.api.values import (
    Angle,
    Coordinate,
    Lean,
    Length,
    Point,
    Side,
    Waypoint,
    arm_named,
    checked,
    index_of,
)
from datafarm.authoring.recipe import RecipeError
from datafarm.simulation.aims import Aim, nearest_heading, towards
from datafarm.simulation.crew import Moves
from datafarm.simulation.hands import Hands
from datafarm.simulation.planner import Planner
from datafarm.simulation.skills import Skills

type Gap = Annotated[float, Field(ge=0, le=1)]
type Path = Annotated[list[Waypoint], Field(min_length=1, max_length=200)]
type Row = Annotated[int, Field(ge=0, le=8)]
type Column = Annotated[int, Field(ge=0, le=6)]
type Pace = Annotated[float, Field(ge=0.3, le=1)]


class Arm:
    """Each call moves at the recording's pace, from rest to rest. One that cannot be done fails the rollout.

    A call returns once its motion is commanded, and the real arm is a moment behind. The episode ends with the last
    call, and all props must by then be at rest or firm in the hand, so end with `retreat` or `lift`.

    If a grasp or a pinch turns out to have missed, the next call opens the hand and takes hold again, up to twice.
    """

    widest_gap: float
    """Between the open fingers."""

    def __init__(self, hands: Hands, lead: int) -> None:
        self._hands, self._arm = hands, lead
        self._queued: dict[int, list[Callable[[], Moves]]] | None = None
        self.widest_gap = min(skills.planner.gripper.widest_m for skills in hands.skills)

    @checked
    def use(self, arm: Side) -> None:
        """The calls that follow are for this one of `world.arms`. The other stays as it is, and is kept clear of."""
        self._arm = arm_named([limb.side for limb in self._planner.scene.robot.arms], arm)

    def start_together(self) -> None:
        """From here, calls that move an arm return at once, and are kept for `finish_together`."""
        if self._queued is not None:
            raise RecipeError("it has been called already. Call finish_together first")
        self._queued = {}

    def finish_together(self) -> None:
        """Each arm does its own calls in order, and both move at once. One waits where they would meet.

        Motions of about one length that start together also end together, so two hands can carry one cloth.
        """
        if self._queued is None:
            raise RecipeError("start_together must come first")
        queued, self._queued = self._queued, None
        self._hands.do({arm: _in_turn(calls) for arm, calls in queued.items()})

    def tool(self) -> Waypoint:
        """Where the fingertips were last sent."""
        (x, y, z), heading, (along_x, along_y) = self._skills.aim
        lean, lean_to = float(np.hypot(along_x, along_y)), float(np.arctan2(along_y, along_x))
        return Waypoint(float(x), float(y), float(z), heading, lean, lean_to)

    @checked
    def grasp(
        self,
        name: str,
        lean: Lean | None = None,
        yaw: Angle | None = None,
        to: Point | None = None,
        gently: bool = False,
    ) -> None:
        """Open, come to a prop or part by a free path, and close across the whole of it.

        The fingers point about straight down, or `lean` this far away from the base (towards it, if negative). They
        close along the line nearest `yaw`. To lean, an arm of five joints needs a pair that faces within 0.3 of
        square to the line from the base. With neither, they lean only if they cannot reach from above. With `to`, the
        grasp is one from which the prop's centre can then be placed there, or a handle be pulled there. The fingers
        squeeze as in the recording, or if `gently`, 5 mm past touching: for a light prop that is held a long time.
        """
        self._do(Skills.grasp, self._solid(name), lean, yaw, None if to is None else np.array(to), gently)

    @checked
    def pinch(self, name: str, row: Row, column: Column, yaw: Angle | None = None) -> None:
        """Come down on this point of a cloth's `Grid`, and close along `yaw`. Then move it with `follow`.

        The point is tied to the hand while both fingers are closed on it, and the cloth swings freely about it.
        """
        if (index := index_of(self._planner.scene.props, name)) not in self._planner.scene.cloths:
            raise RecipeError(f"the {name} is no cloth. Use grasp")
        self._do(Skills.pinch, index, (row, column), yaw)

    @checked
    def place(self, x: Coordinate, y: Coordinate, z: Coordinate, yaw: Angle | None = None, tip: Lean = 0.0) -> None:
        """Carry the held prop by a free path until its centre is there, and let go. With no `yaw`, any will do.

        `tip` turns it about the line between the fingers on the way, and adds to their lean: a tip of -1.57 lays a box
        on its next side. `yaw` is then that of the prop before it is tipped. A small arm can lean far outwards only at
        long reach, and inwards only close to its base. Keep 2 cm within what `can_place` allows, as props shift.
        """
        self._do(Skills.place, np.array([x, y, z]), yaw, tip)

    @checked
    def carry(
        self, x: Coordinate, y: Coordinate, z: Coordinate, yaw: Angle | None = None, point: Point = (0, 0, 0)
    ) -> None:
        """Like `place`, but until this `point` in the held prop's own frame is there, and it keeps hold."""
        self._do(Skills.carry, np.array([x, y, z]), yaw, np.array(point, float))

    @checked
    def pull(self, name: str, to: Angle) -> None:
        """Move the hand with the hinge or slide of this part, held by any piece, until the joint is at `to`."""
        mount = self._planner.scene.props[index := self._solid(name)].mount
        if not mount or mount.kind == "weld" or not mount.limits[0] <= to <= mount.limits[1]:
            raise RecipeError(f"the {name} has no hinge or slide that goes to {to:.3g}")
        self._do(Skills.pull, index, to)

    def release(self) -> None:
        """Let go, where the hand is."""
        self._do(Skills.release)

    @checked
    def lift(self, height: Length) -> None:
        """Raise the held prop by about this much, and keep hold of it."""
        self._do(Skills.lift, height)

    @checked
    def push(self, name: str, x: Coordinate, y: Coordinate) -> None:
        """Close the fingers, come down behind a prop, and slide it over the surface until its centre is there.

        The fingertips need a free spot in reach 15 to 45 mm behind it. It steers by where the prop really goes, and
        stops within 8 mm or after three strokes, whichever is first. It does not avoid what is in the way.
        """
        self._do(Skills.push, self._solid(name), np.array([x, y]))

    @checked
    def reach(self, to: Waypoint, gap: Gap | None = None) -> None:
        """Come down on a waypoint by a free path, with the fingers at `gap`. The hand must be 5 mm clear there."""
        usual = self._planner.usual_heading(np.array(to[:3]))
        self._do(Skills.reach, _aim(self._planner, to, usual), to.yaw is None, gap)

    @checked
    def follow(self, path: Path, pace: Pace = 1.0) -> None:
        """Go through waypoints in one smooth motion of straight lines, with no care for what is in the way.

        This is how to press, sweep, or pull what is held. Only the hand may touch props, and nothing else.
        A hinge or slide moves under a light push, and stays where it is left.
        """
        self._do(_follow, path, pace)

    @checked
    def can_reach(self, to: Waypoint) -> bool:
        """Whether the joints allow it, with closed fingers. Nothing moves."""
        planner = self._planner
        aim = _aim(planner, to, planner.usual_heading(np.array(to[:3])))
        return planner.aimed(aim, planner.gripper.joint(0), planner.posture, to.yaw is None) is not None

    @checked
    def can_grasp(self, name: str, lean: Lean | None = None, yaw: Angle | None = None) -> bool:
        """Whether that `grasp` is in reach and has room. Nothing moves."""
        return self._skills.can_grasp(self._solid(name), lean, yaw)

    @checked
    def can_place(self, x: Coordinate, y: Coordinate, z: Coordinate, yaw: Angle | None = None, tip: Lean = 0.0) -> bool:
        """The same for `place`, of what is now held."""
        return self._skills.can_place(np.array([x, y, z]), yaw, tip)

    @checked
    def set_gap(self, gap: Gap) -> None:
        """Open or close the fingers to this distance, or as near as they go. Opening lets go of what is held."""
        self._do(Skills.set_gap, gap)

    def retreat(self) -> None:
        """Back away upwards."""
        self._do(Skills.retreat)

    def park(self) -> None:
        """Go back to where the arm started, by a free path, and so out of the other's way."""
        self._do(Skills.park)

    @property
    def _skills(self) -> Skills:
        return self._hands.skills[self._arm]

    @property
    def _planner(self) -> Planner:
        return self._skills.planner

    def _do[**P](self, skill: Callable[Concatenate[Skills, P], Moves], *args: P.args, **kwargs: P.kwargs) -> None:
        call = partial(skill, self._skills, *args, **kwargs)
        if self._queued is None:
            self._hands.do({self._arm: call()})
        else:
            self._queued.setdefault(self._arm, []).append(call)

    def _require_finished(self) -> None:
        if self._queued is not None:
            raise RecipeError("The recipe called start_together() and never finish_together(). Mend it.")

    def _solid(self, name: str) -> int:
        props = self._planner.scene.props
        if props[index := index_of(props, name)].flat:
            raise RecipeError(f"the {name} is a mark, which cannot be moved")
        if not props[index].rigid:
            raise RecipeError(f"the {name} is a cloth. Use pinch")
        return index


def _in_turn(calls: list[Callable[[], Moves]]) -> Moves:
    for call in calls:
        yield from call()


def _follow(skills: Skills, path: list[Waypoint], pace: float) -> Moves:
    aims = [skills.aim]
    for waypoint in path:
        aims.append(_aim(skills.planner, waypoint, aims[-1].heading))
    return skills.follow(aims[1:], all(waypoint.yaw is None for waypoint in path), pace)


def _aim(planner: Planner, to: Waypoint, near: float) -> Aim:
    position = np.array(to[:3])
    lean = to.lean * towards(planner.bearing(position) if to.lean_to is None else to.lean_to)
    return Aim(position, near if to.yaw is None else nearest_heading(to.yaw, near), lean)
