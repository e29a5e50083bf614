"""Which masks, in different shots, are of the same thing."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from datafarm.grounding.blobs import Blob
from datafarm.grounding.shots import Shot
from datafarm.records import Array

SLACK_M, HEIGHT_SLACK_M = 0.008, 0.03
LEAST_PARALLAX = np.radians(8)
TINT_SLACK, SIZE_SLACK = 25.0, 0.45


@dataclass(frozen=True)
class Candidate:
    blobs: tuple[Blob, ...]
    centre: Array
    radius_m: float
    support: float
    """Roughly the number of shots that bear it out."""


def gather(blobs: list[Blob], height_m: float) -> list[Candidate]:
    """Best supported first. No two share a mask, or any part of a shot."""
    seeds = [(one, _crossing(one, other, height_m)) for one, other in combinations(blobs, 2)]
    candidates = [_supported(blob, centre, blobs) for blob, centre in seeds if centre is not None]
    candidates += [alone(blob, height_m) for blob in blobs]
    chosen: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda each: -each.support):
        if not any(_clash(candidate, other) for other in chosen):
            chosen.append(candidate)
    return chosen


def alone(blob: Blob, height_m: float) -> Candidate:
    """From one mask, taking the thing to be about as tall as it is wide, up to a point."""
    radius_m = float(blob.radius_px * blob.shot.metres_per_px(blob.shot.on_plane(blob.centre, height_m)))
    return Candidate((blob,), blob.shot.on_plane(blob.centre, height_m + min(0.6 * radius_m, 0.02)), radius_m, 0)


def unseen_in(candidate: Candidate, shots: list[Shot]) -> list[Shot]:
    """The shots that have a clear view of its place, but no mask of it."""
    seen = {blob.shot for blob in candidate.blobs}
    return [shot for shot in shots if shot not in seen and shot.clearance_m(candidate.centre) > 0.005]


def _crossing(one: Blob, other: Blob, height_m: float) -> Array | None:
    rays = np.column_stack([one.shot.rays(one.centre), -other.shot.rays(other.centre)])
    if one.shot is other.shot or abs(rays[:, 0] @ rays[:, 1]) > np.cos(LEAST_PARALLAX):
        return None
    near, far = np.linalg.lstsq(rays, other.shot.origin - one.shot.origin)[0]
    centre = (one.shot.origin + near * rays[:, 0] + other.shot.origin - far * rays[:, 1]) / 2
    radius_m = one.radius_px * one.shot.metres_per_px(centre)
    rests = -HEIGHT_SLACK_M < centre[2] - height_m < radius_m + HEIGHT_SLACK_M
    return centre if min(near, far) > 0 and rests and _likeness(one, other, centre) > 0 else None


def _likeness(seed: Blob, blob: Blob, centre: Array) -> float:
    """1 if the mask shows just what the seed's thing would at this place, falling below 0 if it cannot be that."""
    radius_m, scale = seed.radius_px * seed.shot.metres_per_px(centre), blob.shot.metres_per_px(centre)
    if scale <= 0:
        return 0
    miss = np.linalg.norm(blob.shot.project(centre) - blob.centre) * scale / (0.4 * radius_m + SLACK_M)
    size = np.log(blob.radius_px * scale / radius_m) / SIZE_SLACK
    tint = np.linalg.norm(seed.tint - blob.tint) / (TINT_SLACK + 0.2 * np.linalg.norm(seed.tint[1:]))
    return float(1 - (miss**2 + size**2 + tint**2) / 2)


def _supported(seed: Blob, centre: Array, blobs: list[Blob]) -> Candidate:
    best: dict[Shot, tuple[float, Blob]] = {}
    for blob in blobs:
        if (likeness := _likeness(seed, blob, centre)) > best.get(blob.shot, (0, None))[0]:
            best[blob.shot] = likeness, blob
    members = tuple(blob for _, blob in best.values())
    radius_m = float(np.median([blob.radius_px * blob.shot.metres_per_px(centre) for blob in members or [seed]]))
    # Of a whole and one of its parts that are borne out alike, the whole should win.
    support = sum(0.5 + likeness / 2 for likeness, _ in best.values()) + radius_m
    return Candidate(members or (seed,), centre, radius_m, support)


def _clash(one: Candidate, other: Candidate) -> bool:
    return any(a.shot is b.shot and a.overlap(b) > 0.5 for a in one.blobs for b in other.blobs)
