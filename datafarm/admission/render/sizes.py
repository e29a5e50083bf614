"""How far a small prop's colour runs past its outline. A large one that grows is caught by its edges alone."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from datafarm.admission.render.background import Patchy
from datafarm.admission.render.tones import colours_of, warped
from datafarm.admission.render.truth import ARM, BACKGROUND, Sight
from datafarm.kernels import kernel
from datafarm.records import Array

ACROSS = np.arange(-2, 7)
"""Pixels along an outline's normal. The outline itself lies between 0 and 1."""
HUE_LEVELS, DEEPEST_SHADOW, LEAST_POINTS = 28, 0.3, 8
SMALL_PX, LEAST_RADIUS_PX = 14, 4


@kernel
def along(points: Array, outwards: Array, offsets: Array) -> Array:
    """(points, offsets, 2)."""
    where = np.empty((len(points), len(offsets), 2), np.float32)
    for point, at, axis in np.ndindex(where.shape):
        where[point, at, axis] = points[point, axis] + offsets[at] * outwards[point, axis]
    return where


@dataclass(frozen=True)
class Profiles:
    """The picture across a prop's outline, at the points where nothing else is in the way."""

    where: Array
    colours: Array
    on_background: Array
    radius_px: float

    @classmethod
    def of(
        cls, picture: Array, sight: Sight, mask: Array, points: Array, outwards: Array, radius_at_1m: float
    ) -> Self | None:
        if len(points) < LEAST_POINTS or (radius := radius_at_1m * float(sight.nearness[mask].mean())) > SMALL_PX:
            return None
        where, images = along(points, outwards, ACROSS), (mask.view(np.uint8), sight.nearness, sight.labels)
        own, near, labels = (warped(image, where, cv2.INTER_NEAREST) for image in images)
        beyond = labels[:, ACROSS > 1]
        free = (own[:, 0] > own[:, -1]) & (beyond == beyond[:, :1]).all(axis=1) & (near[:, -1] < near[:, 0])
        free &= beyond[:, 0] != ARM
        colours = warped(picture, where).astype(np.float32)
        return cls(where[free], colours[free], beyond[free, 0] == BACKGROUND, radius) if free.any() else None

    def growth(self, usual: Patchy | None = None) -> float:
        """As a share of the radius, or NaN. With a fixed camera's usual background, a pattern behind does no harm."""
        colours, behind = self.colours, self.colours[:, -1:]
        usable: Array = np.ones(len(self.where), bool)
        if usual:
            seen = usual.at(self.where)
            plate, usable = colours_of(seen.tones), self.on_background & seen.known[:, ACROSS >= 0].all(axis=1)
            behind = plate * (behind + 10) / (plate[:, -1:] + 10)
        steps, full = colours - behind, colours[:, :1] - behind
        # A shadow at its foot would count as more of a dark prop. If hue tells them apart, lightness is left out.
        shade = behind / (np.linalg.norm(behind, axis=2, keepdims=True) + 1)
        hues = full - shade * (full * shade).sum(axis=2, keepdims=True)
        by_hue = np.linalg.norm(hues, axis=2, keepdims=True) > HUE_LEVELS
        dimming = colours[:, :1].sum(axis=2, keepdims=True) / (behind.sum(axis=2, keepdims=True) + 1)
        usable &= (by_hue | (dimming < DEEPEST_SHADOW) | (dimming > 1))[:, -1, 0]
        full = np.where(by_hue, hues, full)
        contrast = (full**2).sum(axis=2)
        usable &= contrast[:, -np.count_nonzero(ACROSS >= 0) :].min(axis=1) > HUE_LEVELS**2
        # A pattern as fine as the edge's blur, and about as strong as the edge, is not known well enough to take away.
        near = np.broadcast_to(behind, colours.shape)[:, np.abs(ACROSS - 1) <= 2]
        usable &= (np.ptp(near, axis=1) ** 2).sum(axis=1) < contrast.mean(axis=1)
        # On a pattern in the prop's own hue, the few clear points are those where a stripe adjoins it.
        if usable.sum() < max(LEAST_POINTS, 0 if usual else 0.7 * len(usable)):
            return np.nan
        shares = np.clip((steps * full).sum(axis=2) / (contrast + 1), 0, 1)[usable]
        shares[:, 0], shares[:, -1] = 1, 0
        reach = np.cumprod(shares > 0.5, axis=1).sum(axis=1)
        inner, outer = (shares[np.arange(len(shares)), at] for at in (reach - 1, reach))
        edges = ACROSS[reach - 1] + (inner - 0.5) / (inner - outer)
        return float((np.median(edges) - 0.5) / max(self.radius_px, LEAST_RADIUS_PX))
