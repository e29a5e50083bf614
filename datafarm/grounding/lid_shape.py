"""A case with a hinged lid as a block of unknowns, and how well its outline meets the pictures."""

from dataclasses import dataclass

import numpy as np

from datafarm.assembly import CORNERS
from datafarm.geometry.mesh import join, shape_mesh
from datafarm.geometry.poses import transform, upright
from datafarm.geometry.shapes import Shape
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.edges import EdgeFinder, draw_outline
from datafarm.grounding.solids import SURFACE
from datafarm.grounding.solver import Values
from datafarm.records import Array
from datafarm.rig import Mount
from datafarm.robots.surface import gripper_mesh

LID = "lid"
"""Its block: x, y, yaw, the logs of the case's three extents, and the lid's first angle. The hinge is at its +x."""
ANGLE, WIDEST_RAD = 6, 2.2
THICKNESS = 0.022
"""Of the lid, as a share of its length."""


@dataclass(frozen=True)
class Leaf:
    """The case, or its lid."""

    lid: bool
    shut: bool = False
    block: str = LID

    def size(self, values: Values) -> Array:
        size = np.exp(np.clip(values[LID][3:6], np.log(0.004), np.log(0.6)))
        return np.array([*size[:2], max(THICKNESS * size[0], 0.003)]) if self.lid else size

    def shape(self, values: Values) -> Shape:
        return Shape(kind="box", size_m=tuple(self.size(values)))

    def pose(self, values: Values) -> Array:
        x, y, yaw = values[LID][:3]
        case = upright([x, y, values[SURFACE][0] + CASE.size(values)[2] / 2], yaw)
        angle = 0 if self.shut else values[LID][ANGLE]
        return np.asarray(case @ hinge(values).parent_from_part(angle)) if self.lid else case

    def corners(self, values: Values) -> Array:
        return transform(self.pose(values), CORNERS * self.size(values))


CASE, OPEN, SHUT = Leaf(lid=False), Leaf(lid=True), Leaf(lid=True, shut=True)


def hinge(values: Values) -> Mount:
    length, _, height = CASE.size(values)
    level = (height + OPEN.size(values)[2]) / 2
    where = {"centre": (0, 0, level), "pivot": (length / 2, 0, level), "axis": (0, 1, 0)}
    return Mount(parent="case", kind="hinge", limits=(0, WIDEST_RAD), **where)


class LidEdges:
    """The open lid's outline against every camera's frame of one row."""

    def __init__(self, cameras: Cameras, row: int = 0) -> None:
        self._arm = cameras.arm
        self._finders = [EdgeFinder(v, np.array([np.abs(v.footage.rows - row).argmin()])) for v in cameras.views]

    def __call__(self, values: Values, angles: Array | None = None) -> Array:
        """(angles, points): how well each point lies on an edge, from 0 to 1. The angles must be near the block's."""
        links, found = len(self._arm.robot.links), []
        leaves = [shape_mesh(leaf.shape(values), body, edge_m=0.05) for body, leaf in enumerate((CASE, OPEN), links)]
        mesh, wanted = join([gripper_mesh(self._arm.robot), *leaves]), np.arange(links + 2)[None] == links + 1
        lids = [OPEN.pose(values), *(OPEN.pose(at_angle(values, each)) for each in (() if angles is None else angles))]
        for finder in self._finders:
            view, camera = finder.view, finder.view.camera(values)
            arm = view.camera_from_links(self._arm, values, finder.frames)
            drawn, *tried = (np.concatenate([arm, arm[:, :1] @ [CASE.pose(values), lid]], axis=1) for lid in lids)
            outline, px = draw_outline(mesh, camera, drawn, wanted), view.footage.px
            matches = (finder.match(outline, outline.pixels(camera, poses), 4 * px) for poses in tried or [drawn])
            found.append([(each.clarity > 0.3) * np.exp(-0.5 * (each.offset_px / 2 / px) ** 2) for each in matches])
        return np.concatenate(found, axis=1)


def at_angle(values: Values, angle: float) -> Values:
    return values | {LID: np.append(values[LID][:ANGLE], angle)}
