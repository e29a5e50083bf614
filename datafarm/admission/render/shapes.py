"""Holds the arm's outline, and each prop's outline, size and colour, to a frame's labels."""

import cv2
import numpy as np
import pandas as pd

from datafarm.admission.render.background import Patchy
from datafarm.admission.render.sizes import ACROSS, Profiles
from datafarm.admission.render.tones import grown, warped
from datafarm.admission.render.truth import ARM, FIRST_PROP, UNSURE, Sight
from datafarm.records import Array

WINDOW_S = 0.5
"""A camera's figure is that of its worst stretch of this length."""
SEARCH_PX, ON_PX = 5, 1
"""An outline point is met if there is an edge within `ON_PX`, and none far stronger within `SEARCH_PX` across it."""
EDGE_LEVELS, OUTSHONE, DARK_LEVELS = 5, 0.6, 50
MOST_POINTS, LEAST_POINTS = 200, 60
STEP_FRAMES, STEP_POINTS = 5, 25
SHRINKING = 0.7
"""Its weight against growing. A video's coarse hues eat into a small prop."""
LEAST_PX = 12
LIGHTNESS_WEIGHT = 0.13


class Shapes:
    def __init__(self, colours: list[Array], radii: list[float], fps: float) -> None:
        """For each prop's label: the colours that it may have, and its radius in pixels from a metre away."""
        self._wanted, self._radii, self._window = colours, radii, max(round(WINDOW_S * fps), 3)
        self._outlines: list[list[tuple[int, int]]] = []
        self._colours: list[list[float]] = []
        self._profiles: list[list[Profiles | None]] = []

    def see(self, picture: Array, sight: Sight) -> None:
        unsure = grown(sight.labels == UNSURE, 2)
        masks = [(sight.labels == label).view(np.uint8) for label in range(ARM, FIRST_PROP + len(self._wanted))]
        rims = [_rim(mask, unsure) for mask in masks]
        self._outlines.append([_outline(picture, *rim) for rim in rims])
        self._colours.append([_colour_error(picture, *pair) for pair in zip(masks[1:], self._wanted, strict=True)])
        self._profiles.append(
            [
                Profiles.of(picture, sight, masks[at], _along(*rims[at], ACROSS), radius)
                for at, radius in enumerate(self._radii, 1)
            ]
        )

    def row(self, usual: Patchy | None) -> tuple[dict[str, float], set[int]]:
        """Also the props whose colour and outline could be measured. `usual` is a fixed camera's background."""
        outlines, window = np.array(self._outlines).swapaxes(0, 1), self._window
        props = [_worst(counts, len(counts)) for counts in outlines[1:]]
        colours = pd.DataFrame(self._colours).rolling(window, min_periods=window // 2 + 1).median().to_numpy()
        growths, frames = self._growths(None), np.sum([list(map(bool, each)) for each in self._profiles], axis=0)
        lasting = growths.median()[growths.count() >= np.maximum(frames / 2, 3 * window)].to_numpy()
        passing = self._growths(usual).rolling(window, min_periods=window // 2 + 1).quantile(0.25) if usual else [0]
        row = {
            "arm_outline": _worst(outlines[0], window),
            "prop_outline": np.nanmin([1, *props]),
            "prop_outline_jump": _largest_step(outlines[1:], min(window, STEP_FRAMES)),
            "prop_colour_error": np.nanmax(colours, initial=0),
            "prop_size_error": np.nanmax(np.maximum(lasting, -SHRINKING * lasting), initial=0),
            "prop_swelling": np.nanmax(np.asarray(passing), initial=0),
        }
        return row, set(np.flatnonzero(np.isfinite(colours).any(axis=0) & np.isfinite(props)).tolist())

    def _growths(self, usual: Patchy | None) -> pd.DataFrame:
        return pd.DataFrame([[each.growth(usual) if each else np.nan for each in frame] for frame in self._profiles])


def _worst(counts: Array, window: int) -> float:
    """The lowest share in any window that has enough points, from (frames, 2) counts of those met and those tried."""
    met, tried = (np.convolve(column, np.ones(min(window, len(counts))), "valid") for column in counts.T)
    enough = tried >= max(LEAST_POINTS, 0.1 * tried.max())
    return float((met[enough] / tried[enough]).min()) if enough.any() else np.nan


def _largest_step(counts: Array, frames: int) -> float:
    """In any prop's share of points met, from some frames to the next as many. `counts` is (props, frames, 2)."""
    met, tried = counts.T
    shares = pd.DataFrame(met / np.where(tried >= STEP_POINTS, tried, np.nan)).rolling(frames).median()
    return float(np.nanmax(shares.diff(frames).abs().to_numpy(), initial=0))


def _rim(mask: Array, unsure: Array) -> tuple[Array, Array]:
    """Pixels (points, 2) just inside a mask's outline, and the directions out of it."""
    rim = (mask > cv2.erode(mask, np.ones((3, 3)))) & ~unsure
    found = cv2.findNonZero(rim[SEARCH_PX:-SEARCH_PX, SEARCH_PX:-SEARCH_PX].view(np.uint8))
    if found is None:
        return np.empty((0, 2)), np.empty((0, 2))
    points = found.reshape(-1, 2)[:: len(found) // MOST_POINTS + 1] + SEARCH_PX
    soft, (x, y) = cv2.blur(mask * np.uint8(255), (3, 3)), points.T
    outwards = np.subtract([soft[y, x - 1], soft[y - 1, x]], [soft[y, x + 1], soft[y + 1, x]], dtype=float).T
    length = np.linalg.norm(outwards, axis=1)
    return points[length > 60], outwards[length > 60] / length[length > 60, None]


def _along(points: Array, outwards: Array, offsets: Array) -> Array:
    return np.asarray(points[:, None] + offsets[:, None] * outwards[:, None], np.float32)


def _outline(picture: Array, points: Array, outwards: Array) -> tuple[int, int]:
    """How many points lie on an edge of the picture, and how many were tried. Black on black need show none."""
    if not len(points):
        return 0, 0
    colours = warped(picture, _along(points, outwards, np.arange(-SEARCH_PX, SEARCH_PX + 2)))
    steps = np.maximum.reduce(cv2.split(cv2.absdiff(colours[:, 1:], colours[:, :-1])))
    here = steps[:, SEARCH_PX - ON_PX : SEARCH_PX + ON_PX + 1].max(axis=1)
    met = here >= np.maximum(OUTSHONE * steps.max(axis=1), EDGE_LEVELS)
    dark = colours[:, SEARCH_PX - 2 : SEARCH_PX + 4].max(axis=(1, 2)) < DARK_LEVELS
    return int(met.sum()), int((met | ~dark).sum())


def _colour_error(picture: Array, mask: Array, colours: Array) -> float:
    """How far a mask's inside is from the nearest of these colours, allowing for shade; NaN if little is in view."""
    inside = np.flatnonzero(cv2.erode(mask, np.ones((3, 3))))
    if len(inside) < LEAST_PX:
        return np.nan
    # Pixel by pixel, since the median of a thing of several colours is none of them.
    seen, wanted = picture.reshape(-1, 3)[inside[:: len(inside) // 100 + 1], None] + 15.0, colours + 15.0
    hue = np.linalg.norm(seen / seen.sum(axis=2, keepdims=True) - wanted / wanted.sum(axis=1, keepdims=True), axis=2)
    errors = np.hypot(hue, LIGHTNESS_WEIGHT * np.log(seen.sum(axis=2) / wanted.sum(axis=1)))
    return float(np.median(errors.min(axis=1)))
