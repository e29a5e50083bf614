"""What an expert can make the robot do."""

from typing import Annotated

import numpy as np
from pydantic import Field

from datafarm.authoring.api.values import Angle, Coordinate, Lean, Length, Waypoint, checked, index_of
from datafarm.authoring.recipe import RecipeError
from datafarm.simulation.aims import Aim, nearest_heading, towards
from datafarm.simulation.planner import Planner
from datafarm.simulation.skills import Skills

type Gap = Annotated[float, Field(ge=0, le=1)]
type Path = Annotated[list[Waypoint], Field(min_length=1, max_length=200)]
type Pace = Annotated[float, Field(ge=0.3, le=1)]


class Arm:
    """Each call moves at the recording's pace, from rest to rest. One that cannot be done fails the rollout.

    A call returns once its motion is commanded, and the real arm is a moment behind. The episode ends with the last
    call, and all props must by then be at rest or firm in the hand, so end with `retreat` or `lift`.
    """

    widest_gap: float
    """Between the open fingers."""

    def __init__(self, planner: Planner, skills: Skills) -> None:
        self._planner, self._skills = planner, skills
        self.widest_gap = planner.gripper.widest_m

    def tool(self) -> Waypoint:
        """Where the fingertips were last sent."""
        (x, y, z), heading, (along_x, along_y) = self._skills.aim
        lean, lean_to = float(np.hypot(along_x, along_y)), float(np.arctan2(along_y, along_x))
        return Waypoint(float(x), float(y), float(z), heading, lean, lean_to)

    @checked
    def grasp(self, name: str, lean: Lean | None = None, yaw: Angle | None = None) -> None:
        """Open, come to a prop or part by a free path, and close across the whole of it.

        The fingers point about straight down, or `lean` this far away from the base (towards it, if negative). They
        close along the line nearest `yaw`. To lean, an arm of five joints needs a pair that faces within 0.3 of
        square to the line from the base.
        """
        self._skills.grasp(self._solid(name), lean, yaw)

    @checked
    def place(self, x: Coordinate, y: Coordinate, z: Coordinate, yaw: Angle | None = None, tip: Lean = 0.0) -> None:
        """Carry the held prop by a free path until its centre is there, and let go. With no `yaw`, any will do.

        `tip` turns it about the line between the fingers on the way, and adds to their lean: a tip of -1.57 lays a box
        on its next side. `yaw` is then that of the prop before it is tipped. A small arm can lean far outwards only at
        long reach, and inwards only close to its base. Keep 2 cm within what `can_place` allows, as props shift.
        """
        self._skills.place(np.array([x, y, z]), yaw, tip)

    @checked
    def lift(self, height: Length) -> None:
        """Raise the held prop by about this much, and keep hold of it."""
        self._skills.lift(height)

    @checked
    def push(self, name: str, x: Coordinate, y: Coordinate) -> None:
        """Close the fingers, come down behind a prop, and slide it over the surface until its centre is there.

        The fingertips need a free spot in reach 15 to 45 mm behind it. It steers by where the prop really goes, and
        stops within 8 mm or after three strokes, whichever is first. It does not avoid what is in the way.
        """
        self._skills.push(self._solid(name), np.array([x, y]))

    @checked
    def reach(self, to: Waypoint, gap: Gap | None = None) -> None:
        """Come down on a waypoint by a free path, with the fingers at `gap`. The hand must be 5 mm clear there."""
        usual = self._planner.usual_heading(np.array(to[:3]))
        self._skills.reach(self._aim(to, usual), to.yaw is None, gap)

    @checked
    def follow(self, path: Path, pace: Pace = 1.0) -> None:
        """Go through waypoints in one smooth motion of straight lines, with no care for what is in the way.

        This is how to press, sweep, or pull what is held. Only the hand may touch props, and nothing else.
        A hinge or slide moves under a light push, and stays where it is left.
        """
        aims = [self._skills.aim]
        for waypoint in path:
            aims.append(self._aim(waypoint, aims[-1].heading))
        self._skills.follow(aims[1:], all(waypoint.yaw is None for waypoint in path), pace)

    @checked
    def can_reach(self, to: Waypoint) -> bool:
        """Whether the joints allow it, with closed fingers. Nothing moves."""
        planner = self._planner
        aim = self._aim(to, planner.usual_heading(np.array(to[:3])))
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
        self._skills.set_gap(gap)

    def retreat(self) -> None:
        """Back away upwards."""
        self._skills.retreat()

    def _aim(self, to: Waypoint, near: float) -> Aim:
        position = np.array(to[:3])
        lean = to.lean * towards(self._planner.bearing(position) if to.lean_to is None else to.lean_to)
        return Aim(position, near if to.yaw is None else nearest_heading(to.yaw, near), lean)

    def _solid(self, name: str) -> int:
        props = self._planner.scene.props
        if props[index := index_of(props, name)].flat:
            raise RecipeError(f"the {name} is a mark, which cannot be moved")
        return index
