"""A fixed camera, from rough poses to a fit of the arm's outline."""

from concurrent.futures import Executor

import numpy as np
from scipy.spatial.transform import Rotation

from datafarm.grounding.arm import ARM, Arm
from datafarm.grounding.arm_outline import ArmOutline, align, outline_frames
from datafarm.grounding.edges import EdgeFinder
from datafarm.grounding.solver import Values
from datafarm.grounding.view import ASPECT, FOCAL, POSITION, View
from datafarm.records import Array

FRAMES = 10
DOLLIES = (0.85, 1.18)


class FixedFit:
    """Outlines have many local best fits, so several starts compete on frames that none of them was fitted to."""

    def __init__(self, arm: Arm, view: View) -> None:
        self.view = view
        self._fitted, self._scored = (EdgeFinder(view, frames) for frames in outline_frames(arm, view, FRAMES))

    def score(self, arm: Arm, values: Values) -> float:
        return ArmOutline(arm, self._scored).agreement(values)

    def refined(self, arm: Arm, values: Values) -> Values:
        view, aspect = self.view, values[self.view.block][ASPECT]
        free = [view.block, ARM]
        # Motion placed only the links that move. The base may be far off still, and would latch onto clutter.
        moving = ArmOutline(arm, self._fitted, still_worth=0)
        values = align(values, [moving], [view.prior(aspect, slack=0.1), arm.prior], free, [8, 5])
        values = align(values, [ArmOutline(arm, self._fitted)], [view.prior(aspect, slack=0.1), arm.prior], free, [6])
        return align(values, [ArmOutline(arm, self._fitted)], [view.nearest_prior(values), arm.prior], free, [3, 2])

    def best(self, arm: Arm, starts: list[Array], pool: Executor) -> Values:
        def best_of(blocks: list[Array], *kept: Values) -> Values:
            fits = pool.map(lambda block: self.refined(arm, arm.uncorrected | {self.view.block: block}), blocks)
            return max([*kept, *fits], key=lambda fit: self.score(arm, fit))

        stretched = np.arange(len(starts[0])) == ASPECT
        values = best_of([np.where(stretched, aspect, start) for start in starts for aspect in self.view.aspects])
        return values if self.view.lens else best_of([self._dollied(arm, values, factor) for factor in DOLLIES], values)

    def _dollied(self, arm: Arm, values: Values, factor: float) -> Array:
        """The camera moved along its axis and zoomed to make up for it, which the hand's outline hardly notices."""
        block = values[self.view.block].copy()
        links = arm.link_poses(values, self.view.footage.rows[self._fitted.frames])
        axis = Rotation.from_rotvec(block[:3]).as_matrix()[:, 2]
        depth = (arm.robot.tool_poses(links)[:, :3, 3].mean(axis=0) - block[POSITION]) @ axis
        block[POSITION] -= axis * depth * (factor - 1)
        block[FOCAL] += np.log(factor)
        return block
