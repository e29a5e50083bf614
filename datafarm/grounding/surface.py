"""How far the surface is seen to run."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from datafarm.assembly import envelopes
from datafarm.grounding.shots import Shot, seen_in
from datafarm.grounding.solids import Solid
from datafarm.grounding.things import WorkArea
from datafarm.records import Array, Vector2
from datafarm.rig import Thing

CELL_M, BESIDE_M, EDGE_MARGIN_M = 0.005, 0.025, 0.005
SPOKES, PROMPTS, INSIDE_CELLS = 48, 5, 4
SPECK_CELLS = 4
"""A gap this small is a mask's flaw, and would cut off all of a spoke beyond it."""


def surface_outline(
    shots: list[Shot], things: Sequence[Thing], solids: list[Solid], height_m: float, area: WorkArea
) -> tuple[Vector2, ...]:
    """A polygon, within the work area, in which nothing is seen but the surface and the known things.

    So it also leaves out unknown things, and the ground that they hide, where a new object would be drawn wrongly.
    """
    axis = np.arange(-area.radius_m, area.radius_m + CELL_M, CELL_M)
    grid = np.stack([*np.meshgrid(axis, axis, indexing="ij"), np.zeros((len(axis), len(axis)))], axis=-1)
    grid += [*area.centre, height_m]
    handled = envelopes([thing for thing in things if thing.role != "other"])
    good = _clear(shots, things, solids, grid, _beside(handled, height_m))
    angles = np.linspace(0, 2 * np.pi, SPOKES, endpoint=False)
    spokes = np.column_stack([np.cos(angles), np.sin(angles)])
    steps = np.arange(0, area.radius_m, CELL_M / 2)

    def star(centre: Array) -> Array:
        """How far the surface runs along each spoke from this point."""
        offsets = centre - area.centre + spokes[:, None] * steps[:, None]
        cells = np.moveaxis((offsets + area.radius_m) / CELL_M, -1, 0)
        inside = ndimage.map_coordinates(good, cells, order=0) & (np.linalg.norm(offsets, axis=-1) <= area.radius_m)
        return np.asarray(np.cumprod(inside, axis=1).sum(axis=1) * CELL_M / 2)

    centre = max(np.linspace(handled[0].position[:2], area.place[:2], 5), key=lambda at: (star(at) ** 2).sum())
    # A mask of the surface takes in its side too, which reads as more surface.
    lengths = np.maximum(ndimage.grey_opening(star(centre), size=3, mode="wrap") - EDGE_MARGIN_M, CELL_M)
    return tuple((x, y) for x, y in (centre + spokes * lengths[:, None]).round(4).tolist())


def _clear(shots: list[Shot], things: Sequence[Thing], solids: list[Solid], grid: Array, sure: Array) -> Array:
    """Which points of the grid are surface, given some of which that is `sure`.

    A wrist camera is prompted all over what the fixed ones saw. From so near, a known thing's shadow is easily read
    as part of it, and there the fixed ones are believed.
    """
    seen, bare, refuted = np.zeros((3, *grid.shape[:2]), bool)
    for shot in sorted(shots, key=lambda shot: not shot.view.fixed):
        fixed, covered = shot.view.fixed, _covered(shot, things, solids)
        prompts = sure if fixed else grid[ndimage.binary_erosion(bare & ~refuted, iterations=INSIDE_CELLS)]
        if (surface := _surface_mask(shot, prompts, covered)).any():
            known = ndimage.binary_closing(surface | covered, iterations=3) | covered
            foreign = ~known & (shot.clearance_px > (8 if fixed else 20))
            shadow = ndimage.binary_propagation(ndimage.binary_dilation(covered) & (not fixed), mask=foreign)
            refuted |= shot.look_up(foreign, grid) & ~(shot.look_up(shadow, grid) & bare)
            seen |= shot.look_up(known, grid) & fixed
            bare |= shot.look_up(known & ~covered, grid) & fixed
    gaps = ndimage.label(~seen | ndimage.binary_opening(refuted))[0]
    return np.asarray((gaps == 0) | (np.bincount(gaps.ravel())[gaps] <= SPECK_CELLS))


def _covered(shot: Shot, things: Sequence[Thing], solids: list[Solid]) -> Array:
    covered = seen_in(shot, things) >= 0
    for blob in (blob for solid in solids for blob in solid.blobs if blob.shot is shot):
        covered |= blob.mask
    return np.asarray(ndimage.binary_dilation(covered, iterations=4))


def _beside(handled: list[Thing], height_m: float) -> Array:
    """Points between the first two things and round the first: there the surface must be."""
    ends = np.array([thing.position[:2] for thing in handled[:2]])
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * (max(handled[0].shape.size_m) / 2 + BESIDE_M)
    points = [*np.linspace(ends[0], ends[-1], 6), *(ends[0] + ring)]
    return np.pad(points, [(0, 0), (0, 1)], constant_values=height_m)


def _surface_mask(shot: Shot, prompts: Array, covered: Array) -> Array:
    points = prompts[shot.look_up(~covered & (shot.clearance_px > 8), prompts)]
    if len(points) == 0:
        return np.zeros_like(covered)
    masks = shot.segmenter.masks(_spread(shot.project(points)))
    return max(masks, key=lambda pair: pair[1] + shot.look_up(pair[0], points).mean())[0]


def _spread(pixels: Array) -> Array:
    """A few of them, each as far as can be from those before it."""
    chosen = pixels[:1]
    while len(chosen) < min(PROMPTS, len(pixels)):
        chosen = np.vstack([chosen, pixels[cdist(pixels, chosen).min(axis=1).argmax()]])
    return chosen
