"""The arm's outline in one camera, as evidence for the solver."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from datafarm.grounding.arm import JOINTS, Arm
from datafarm.grounding.edges import EdgeFinder, Matches, Outline, draw_outline, edge_term
from datafarm.grounding.solver import Term, Values, solve
from datafarm.grounding.view import View
from datafarm.records import Array
from datafarm.robots.surface import gripper_mesh, robot_mesh

type Evidence = Callable[[Values], Callable[[Values, float], Term]]
"""Draws a model at these values. What it returns matches that drawing, moved to later values, within some reach."""

AGREEMENT_MISS, AGREEMENT_REACH = 0.75, 4.0
"""In `Footage.px`, like every reach."""
MEASUREMENTS = 600
FEWEST_POINTS = 60
"""A frame. A camera that has all but lost sight of the arm must not score well."""


class ArmOutline:
    def __init__(self, arm: Arm, finder: EdgeFinder, still_worth: float = 0.3) -> None:
        """A link that never moves shows the same edges in every frame, so its points have less `still_worth`."""
        self.arm, self.finder, self.view = arm, finder, finder.view
        self._moving = np.ptp(arm.link_poses(arm.uncorrected, self.view.footage.rows), axis=0).max(axis=(1, 2)) > 1e-6
        self._worth = np.where(self._moving, 1, still_worth)
        self._mesh = robot_mesh(arm.robot) if self.view.fixed else gripper_mesh(arm.robot)

    def __call__(self, values: Values) -> Callable[[Values, float], Term]:
        outline = self._draw(values)
        worth = self._worth[outline.body] * min(MEASUREMENTS / max(len(outline.body), 1), 1)

        def term(now: Values, reach: float) -> Term:
            return edge_term(self.view, self._match(outline, now, reach), self._poses, JOINTS, reach, worth)

        return term

    def agreement(self, values: Values) -> float:
        """The share of the outline that lies on a real edge."""
        outline = self._draw(values)
        near = self._match(outline, values, AGREEMENT_REACH).within(AGREEMENT_MISS * self.view.footage.px)
        worth = self._worth[outline.body]
        return float(worth @ near / max(worth.sum(), FEWEST_POINTS * len(self.finder.frames)))

    def shift_px(self, before: Values, after: Values) -> float:
        """How far the outline typically moves from one set of values to the other, in `Footage.px`."""
        outline = self._draw(before)
        start, end = (outline.pixels(self.view.camera(each), self._poses(each)) for each in (before, after))
        return float(np.median(np.linalg.norm(end - start, axis=1)) / self.view.footage.px) if len(start) else np.inf

    def _poses(self, values: Values) -> Array:
        return self.view.camera_from_links(self.arm, values, self.finder.frames)

    def _draw(self, values: Values) -> Outline:
        return draw_outline(self._mesh, self.view.camera(values), self._poses(values))

    def _match(self, outline: Outline, values: Values, reach: float) -> Matches:
        pixels = outline.pixels(self.view.camera(values), self._poses(values))
        return self.finder.match(outline, pixels, reach * self.view.footage.px, self._moving)


def align(
    values: Values, evidence: Sequence[Evidence], terms: Sequence[Term], free: Collection[str], reaches: Sequence[float]
) -> Values:
    return aligned(values, evidence, terms, free, reaches)[0]


def aligned(
    values: Values, evidence: Sequence[Evidence], terms: Sequence[Term], free: Collection[str], reaches: Sequence[float]
) -> tuple[Values, list[Term]]:
    """Draw, match and solve, once for each reach of the search for edges. Also all that the last solve weighed."""
    for reach in reaches:
        drawings = [each(values) for each in evidence]
        for _ in range(3):
            weighed = [*(drawing(values, reach) for drawing in drawings), *terms]
            values = solve(values, weighed, free, steps=2)
    return values, weighed


def outline_frames(arm: Arm, view: View, count: int) -> tuple[Array, Array]:
    """Frames to fit on, and others held out to score on."""
    frames = arm.spread(view.footage.rows, 2 * count)
    return frames[::2], frames[1::2]
