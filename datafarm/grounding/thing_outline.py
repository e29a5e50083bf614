"""The outlines of things that stand still, as evidence for the solver. They tie all the cameras to one another."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from datafarm.geometry.mesh import join, shape_mesh
from datafarm.geometry.shapes import Shape
from datafarm.grounding.arm import JOINTS, Arm
from datafarm.grounding.edges import EdgeFinder, draw_outline, edge_term
from datafarm.grounding.solids import SURFACE
from datafarm.grounding.solver import Term, Values
from datafarm.grounding.view import View
from datafarm.records import Array
from datafarm.robots.surface import gripper_mesh, robot_mesh

FIXED_FRAMES, WRIST_FRAMES = 3, 16
FIXED_MEASUREMENTS, WRIST_MEASUREMENTS = 150, 500


class Placed(Protocol):
    @property
    def block(self) -> str: ...
    def size(self, values: Values) -> Array: ...
    def shape(self, values: Values) -> Shape: ...
    def pose(self, values: Values) -> Array: ...


class ThingOutline:
    def __init__(self, arm: Arm, view: View, solids: Sequence[Placed], usable: Array) -> None:
        """`usable` (rows, solids) says when each one's outline may be trusted."""
        self.arm, self.view, self.solids = arm, view, solids
        frames = np.flatnonzero(usable[view.footage.rows].any(axis=1))
        frames = frames[arm.spread(view.footage.rows[frames], FIXED_FRAMES if view.fixed else WRIST_FRAMES)]
        self._finder = EdgeFinder(view, frames)
        self._wanted = np.pad(usable[view.footage.rows[frames]], [(0, 0), (len(arm.robot.links), 0)])

    def __call__(self, drawn_at: Values) -> Callable[[Values, float], Term]:
        robot, view = self.arm.robot, self.view
        meshes = [shape_mesh(solid.shape(drawn_at), body) for body, solid in enumerate(self.solids, len(robot.links))]
        mesh = join([robot_mesh(robot) if view.fixed else gripper_mesh(robot), *meshes])

        def poses(values: Values) -> Array:
            links = view.camera_from_links(self.arm, values, self._finder.frames)
            stretched = [each.pose(values) * [*(each.size(values) / each.size(drawn_at)), 1] for each in self.solids]
            return np.concatenate([links, links[:, :1] @ stretched], axis=1)

        outline = draw_outline(mesh, view.camera(drawn_at), poses(drawn_at), self._wanted)
        count = len(outline.body)
        worth = np.full(count, min((FIXED_MEASUREMENTS if view.fixed else WRIST_MEASUREMENTS) / max(count, 1), 1))
        blocks = [*JOINTS, SURFACE, *dict.fromkeys(solid.block for solid in self.solids)]

        def term(values: Values, reach: float) -> Term:
            pixels = outline.pixels(view.camera(values), poses(values))
            return edge_term(
                view, self._finder.match(outline, pixels, reach * view.footage.px), poses, blocks, reach, worth
            )

        return term
