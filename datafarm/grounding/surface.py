"""How far the surface is seen to run."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from datafarm.assembly import envelopes
from datafarm.grounding.footage import evenly
from datafarm.grounding.roles import Roles
from datafarm.grounding.shots import Shot, seen_in
from datafarm.grounding.solids import Solid
from datafarm.grounding.things import WorkArea
from datafarm.records import Array, Vector2
from datafarm.rig import Thing

CELL_M, BESIDE_M, EDGE_MARGIN_M = 0.005, 0.025, 0.005
SPOKES = 48


def surface_outline(
    shots: list[Shot], things: Sequence[Thing], roles: Roles, height_m: float, area: WorkArea
) -> tuple[Vector2, ...]:
    """A polygon, within the work area, in which no camera sees anything but the surface and the known things.

    So it also leaves out unknown things, and the ground that they hide, where a new object would be drawn wrongly.
    """
    axis = np.arange(-area.radius_m, area.radius_m + CELL_M, CELL_M)
    grid = np.stack([*np.meshgrid(axis, axis, indexing="ij"), np.zeros((len(axis), len(axis)))], axis=-1)
    grid += [*area.centre, height_m]
    seen, refuted = np.zeros((2, *grid.shape[:2]), bool)
    handled = envelopes([thing for thing in things if thing.role != "other"])
    for shot in shots:
        covered = _covered(shot, things, roles.solids)
        surface = _surface_mask(shot, handled, height_m, covered)
        if surface.any():
            known = ndimage.binary_closing(surface | covered, iterations=3) | covered
            seen |= shot.look_up(known, grid) & shot.view.fixed
            refuted |= shot.look_up(~known & (shot.clearance_px > (8 if shot.view.fixed else 20)), grid)
    good = seen & ~ndimage.binary_opening(refuted, iterations=1)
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


def _covered(shot: Shot, things: Sequence[Thing], solids: list[Solid]) -> Array:
    covered = seen_in(shot, things) >= 0
    for blob in (blob for solid in solids for blob in solid.blobs if blob.shot is shot):
        covered |= blob.mask
    return np.asarray(ndimage.binary_dilation(covered, iterations=4))


def _surface_mask(shot: Shot, handled: list[Thing], height_m: float, covered: Array) -> Array:
    """Prompted from right beside the first two things, on the sides that face each other: there it must be."""
    ends = np.array([thing.position[:2] for thing in handled[:2]])
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * (max(handled[0].shape.size_m) / 2 + BESIDE_M)
    points = np.pad([*np.linspace(ends[0], ends[-1], 6), *(ends[0] + ring)], [(0, 0), (0, 1)])
    points[:, 2] = height_m
    points = evenly(points[shot.look_up(~covered & (shot.clearance_px > 8), points)], 5)
    if len(points) == 0:
        return np.zeros_like(covered)
    masks = shot.segmenter.masks(shot.project(points))
    return max(masks, key=lambda pair: pair[1] + shot.look_up(pair[0], points).mean())[0]
