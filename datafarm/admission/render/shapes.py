"""Holds the arm's outline, and each prop's outline, size and colour, to a frame's labels."""

import cv2
import numpy as np
import pandas as pd

from datafarm.admission.render.background import Patchy
from datafarm.admission.render.sizes import Profiles, along
from datafarm.admission.render.tones import grown, warped
from datafarm.admission.render.truth import ARM, FIRST_PROP, UNSURE, Sight
from datafarm.kernels import inlined, kernel
from datafarm.records import Array

WINDOW_S = 0.5
"""A camera's figure is that of its worst stretch of this length."""
SEARCH_PX, ON_PX = 5, 1
"""An outline point is met if there is an edge within `ON_PX`, and none far stronger within `SEARCH_PX` across it."""
SEARCHED = np.arange(-SEARCH_PX, SEARCH_PX + 2)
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
        labels, square = sight.labels, np.ones((3, 3), np.uint8)
        core = cv2.erode(labels, square) == cv2.dilate(labels, square)
        rims = [_rim(labels, label, core, unsure) for label in range(ARM, FIRST_PROP + len(self._wanted))]
        self._outlines.append([_outline(picture, *rim) for rim in rims])
        self._colours.append([])
        self._profiles.append([])
        for label, (rim, wanted, radius) in enumerate(
            zip(rims[1:], self._wanted, self._radii, strict=True), FIRST_PROP
        ):
            mask = labels == label
            self._colours[-1].append(_colour_error(picture, np.flatnonzero(mask & core), wanted))
            self._profiles[-1].append(Profiles.of(picture, sight, mask, *rim, radius))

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


@kernel
def _rim(labels: Array, label: int, core: Array, unsure: Array) -> tuple[Array, Array]:
    """Pixels (points, 2) just inside a label's outline, and the directions out of it."""
    height, width = labels.shape
    found, count = np.empty((labels.size, 2), np.int32), 0
    for y in range(SEARCH_PX, height - SEARCH_PX):
        some = False
        for x in range(width):
            some |= (labels[y, x] == np.uint8(label)) & ~core[y, x]
        for x in range(SEARCH_PX, (width - SEARCH_PX) * some):
            if (labels[y, x] == label) & ~core[y, x] & ~unsure[y, x]:
                found[count, 0], found[count, 1], count = x, y, count + 1
    points, outwards, kept = np.empty((MOST_POINTS, 2)), np.empty((MOST_POINTS, 2)), 0
    for x, y in found[: count : count // MOST_POINTS + 1]:
        across = _soft(labels, label, y, x - 1) - _soft(labels, label, y, x + 1)
        down = _soft(labels, label, y - 1, x) - _soft(labels, label, y + 1, x)
        length = np.sqrt(across * across + down * down)
        if length > 60:
            points[kept, 0], points[kept, 1], outwards[kept, 0], outwards[kept, 1] = (
                x,
                y,
                across / length,
                down / length,
            )
            kept += 1
    return points[:kept], outwards[:kept]


@inlined
def _soft(labels: Array, label: int, y: int, x: int) -> int:
    """The share of the nine pixels around that have a label, in levels of 255."""
    count = 0
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            count += labels[np.uint32(row), np.uint32(column)] == label
    return (255 * count + 4) // 9


def _outline(picture: Array, points: Array, outwards: Array) -> tuple[int, int]:
    """How many points lie on an edge of the picture, and how many were tried. Black on black need show none."""
    return _met(warped(picture, along(points, outwards, SEARCHED))) if len(points) else (0, 0)


@kernel
def _met(colours: Array) -> tuple[int, int]:
    met = tried = 0
    for point in range(len(colours)):
        here = strongest = lightest = 0
        for at in range(colours.shape[1] - 1):
            for c in range(3):
                level = int(np.int64(colours[point, at, c]))
                step = abs(int(np.int64(colours[point, at + 1, c])) - level)
                here, strongest = max(here, step * (abs(at - SEARCH_PX) <= ON_PX)), max(strongest, step)
                lightest = max(lightest, level * (SEARCH_PX - 2 <= at < SEARCH_PX + 4))
        on_edge = here >= max(OUTSHONE * strongest, EDGE_LEVELS)
        met, tried = met + on_edge, tried + (on_edge | (lightest >= DARK_LEVELS))
    return met, tried


@kernel
def _colour_error(picture: Array, inside: Array, colours: Array) -> float:
    """How far these pixels are from the nearest of these colours, allowing for shade; NaN if they are few."""
    if len(inside) < LEAST_PX:
        return np.nan
    # Pixel by pixel, since the median of a thing of several colours is none of them.
    pixels, some = picture.reshape(-1, 3), inside[:: len(inside) // 100 + 1]
    errors = np.full(len(some), 1e9)
    for at, pixel in enumerate(some):
        seen = 45.0 + pixels[pixel, 0] + pixels[pixel, 1] + pixels[pixel, 2]
        for red, green, blue in colours:
            wanted = 45.0 + red + green + blue
            error = (LIGHTNESS_WEIGHT * np.log(seen / wanted)) ** 2
            for c, level in enumerate((red, green, blue)):
                error += ((pixels[pixel, c] + 15.0) / seen - (level + 15) / wanted) ** 2
            errors[at] = min(errors[at], np.sqrt(error))
    return float(np.median(errors))
