"""What a camera shows behind the arm and the props: it must be steady, and the same as in other cameras."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from datafarm.admission.render.ground import Ground
from datafarm.admission.render.tones import (
    AXES,
    BLACK_LEVELS,
    LEAST_PX,
    SHADOW_HUE,
    grown,
    offset,
    surprise,
    warped,
    worst_patch,
)
from datafarm.admission.render.truth import Sight
from datafarm.geometry.camera import Camera
from datafarm.kernels import kernel
from datafarm.records import Array

MOST_SAMPLES, MOST_VOTERS, LEAST_VOTERS = 120, 31, 2
SAMPLE_S = 0.2
MARGIN_PX = 4
APART_CELLS = 5
"""How far apart two cameras may put one spot of the surface."""
BALANCE = 0.3
"""The most by which two cameras' hues differ on one surface."""


@dataclass(frozen=True)
class Patchy:
    """A picture that is known only in places."""

    tones: Array
    known: Array

    def at(self, where: Array) -> "Patchy":
        known = warped(self.known.view(np.uint8), where, cv2.INTER_NEAREST).view(bool) & (where[..., 0] >= 0)
        return Patchy(warped(self.tones, where), known)

    def against(self, other: "Patchy", radius: int, most_balance: float = np.inf) -> Array:
        """Its `surprise`, where both are known."""
        both = ~grown(~other.known, radius) & ~grown(~self.known, 1)
        shift = offset(self.tones, other.tones, both)
        shift[1:] = np.clip(shift[1:], -most_balance, most_balance)
        return surprise(self.tones, other.tones, shift, both * np.uint8(radius))


class Background:
    """A fixed camera's is kept as it sees it, and a wrist camera's on the plan."""

    def __init__(self, camera: Camera, ground: Ground, frames: int, fps: float) -> None:
        self._camera, self._ground = camera, ground
        self._every = max(round(SAMPLE_S * fps), -(-frames // MOST_SAMPLES))
        self._count, self._samples = 0, list[Patchy]()

    def see(self, tones: Array, sight: Sight) -> None:
        if self._count % self._every == 0:
            sample = Patchy(tones, ~(grown(sight.foreground, MARGIN_PX) | sight.riders | sight.near_wrist))
            self._samples.append(
                sample if self._camera.fixed else sample.at(self._ground.pixels(self._camera, sight.poses[-1]))
            )
        self._count += 1

    def usual(self) -> Patchy:
        """The samples' median, each put in the exposure of those before it."""
        voters = [
            self._samples[at] for at in np.unique(np.linspace(0, len(self._samples) - 1, MOST_VOTERS).astype(int))
        ]
        shifts, so_far, covered = [], np.zeros_like(voters[0].tones), np.zeros_like(voters[0].known)
        for voter in voters:
            shifts.append(offset(voter.tones, so_far, voter.known & covered))
            new = np.nonzero(voter.known & ~covered)
            so_far[new] = voter.tones[new] - shifts[-1]
            covered |= voter.known
        known = np.stack([voter.known for voter in voters])
        usual = _median(np.stack([voter.tones for voter in voters]), np.array(shifts), known)
        return Patchy(usual, known.sum(axis=0, dtype=np.uint8) >= min(LEAST_VOTERS, len(voters)))

    def row(self, usual: Patchy) -> dict[str, float]:
        radius = 1 if self._camera.fixed else 2
        colour, edges = np.max([worst_patch(sample.against(usual, radius)) for sample in self._samples], axis=0)
        return {"stray_colour": colour, "stray_edges": edges}


def disagreement(plan: Patchy, others: Sequence[Patchy]) -> float:
    """The worst patch of this camera's plan in a colour that another camera does not see near there."""
    return max((worst_patch(plan.against(other, APART_CELLS, BALANCE))[0] for other in others), default=0.0)


def foreign_colour(cover: Patchy, colours: Array | None) -> float:
    """The worst patch of a cover in a hue outside the range of these colours, or without them, of most of it."""
    if cover.known.sum() < LEAST_PX:
        return 0.0
    low, high = np.quantile(cover.tones[cover.known], [0.1, 0.9], axis=0).astype(np.float32)
    if colours is not None:
        hues = np.log(colours.clip(0, 255) + BLACK_LEVELS) @ AXES[1:].T
        low[1:], high[1:] = (
            np.minimum(low[1:], hues.min(axis=0) - BALANCE),
            np.maximum(high[1:], hues.max(axis=0) + BALANCE),
        )
    beyond = np.maximum(np.maximum(cover.tones - high, low - cover.tones), 0) * cover.known[..., None]
    hue = np.maximum(beyond[..., 1], beyond[..., 2]) - SHADOW_HUE * beyond[..., 0]
    return float(worst_patch(np.maximum(hue, 0)[None])[0])


@kernel
def _median(stack: Array, shifts: Array, known: Array) -> Array:
    """Each pixel from the sample of middle lightness, or a little lighter, since shadows only darken.

    Counting the darker samples, a row at a time, is quicker than sorting each pixel's.
    """
    samples, height, width = known.shape
    usual, light = np.zeros(stack.shape[1:], np.float32), np.empty((samples, width), np.float32)
    for y in range(height):
        count, rank, chosen = np.zeros(width, np.int32), np.empty(width, np.int32), np.zeros(width, np.int32)
        for sample in range(samples):
            for x in range(width):
                light[sample, x] = stack[sample, y, x, 0] - shifts[sample, 0] if known[sample, y, x] else np.float32(99)
                count[x] += known[sample, y, x]
        for sample in range(samples):
            rank[:] = 0
            for other in range(samples):
                for x in range(width):
                    rank[x] += (light[other, x] < light[sample, x]) | (other < sample) & (
                        light[other, x] == light[sample, x]
                    )
            for x in range(width):
                chosen[x] = sample if rank[x] == int(0.6 * count[x]) else chosen[x]
        for x in range(width):
            for c in range(3 * (count[x] > 0)):
                usual[y, x, c] = stack[chosen[x], y, x, c] - shifts[chosen[x], c]
    return usual
