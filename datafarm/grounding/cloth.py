"""A cloth that lay flat and was pinched, such as a towel."""

from dataclasses import replace

import cv2
import numpy as np

from datafarm.authoring.sentence import MAX_CHARACTERS, words
from datafarm.authoring.vocabulary import CLOTHS
from datafarm.colours import colour_name
from datafarm.errors import InputError
from datafarm.grounding.blobs import Blob
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.hints import Hints, Pointer
from datafarm.grounding.holds import Hold
from datafarm.grounding.lid import readings
from datafarm.grounding.shots import Shot, take_shot
from datafarm.grounding.solids import LOG_SIZE, SURFACE, YAW, Solid, fit_solid, hull_overlap
from datafarm.grounding.things import Finding, WorkArea
from datafarm.recording.cameras import camera_key
from datafarm.records import Array

BLOCK = "cloth"
WHOLE_MASK = 0.6
"""A mask that overlaps the first fit by less is of something else."""


def cloth_noun(task: str, hints: Hints) -> str | None:
    """What the cloth is called, if the recording folds one or the request says that the object is one."""
    said = words(task[:MAX_CHARACTERS])
    noun = next((word for word in said if word in CLOTHS), None)
    if hints.object.shape == "cloth":
        return noun or "cloth"
    return noun if hints.object.shape is None and {"fold", "folding"} & {*said} else None


def cloth_name(cloth: Finding, noun: str) -> str:
    red, green, blue = cloth.solid.colour.round().astype(int).tolist()
    return f"{colour_name((red, green, blue))} {noun}"


def find_cloth(cameras: Cameras, shots: list[Shot], holds: list[Hold], area: WorkArea, at: Pointer | None) -> Finding:
    """It lay between where the fingers took it and where they let it go. Its x is its longer side."""
    height_m = cameras.values[SURFACE][0]
    if at:
        views = {view.key: view for view in cameras.views}
        first = take_shot(cameras, views[camera_key(at.camera, views, "object.at.camera")], 0)
        on_it = first.on_plane(np.array([at.pixel]) * first.camera.size / first.view.footage.full_size, height_m)
    else:
        on_it = np.linspace(area.pick, area.place, 5)[1:-1] * (1, 1, 0) + (0, 0, height_m)
    by_view = [
        found
        for shot in {shot.view.key: shot for shot in shots[::-1]}.values()
        if (found := readings(shot, shot.project(on_it[shot.clearance_m(on_it) > 0.005]), on_it[0]))
    ]
    if not (by_view and (holds or at)):
        raise InputError(
            "The cloth could not be found in the recording's first frames. Point at it with object.at in a "
            "request.yaml, or record again with it lying flat and in plain view, and fold it."
        )
    # The largest reading may take in some of the table, and the surest only a stripe. The views agree on the right one.
    largest = [max(found, key=lambda blob: cv2.contourArea(blob.hull)) for found in by_view]
    fits = [_agreed(cameras, blobs, on_it.mean(axis=0)) for blobs in (largest, [found[0] for found in by_view])]
    _, solid, cost, block = max(fits, key=lambda fit: fit[0])
    if (size := block[LOG_SIZE])[0] < size[1]:
        block[YAW], size[:2] = block[YAW] + np.pi / 2, size[[1, 0]]
    return Finding(BLOCK, solid.blobs, {"cloth": (cost, block)})


def _agreed(cameras: Cameras, blobs: list[Blob], centre: Array) -> tuple[float, Solid, float, Array]:
    """The fit to those masks that are of one thing, after how well it overlaps them all."""

    def overlaps(block: Array) -> list[float]:
        return [hull_overlap(cameras, blob, solid.corners(cameras.values | {BLOCK: block})) for blob in blobs]

    solid = Solid(BLOCK, "cloth", tuple(blobs))
    cost, block = _fit(cameras, solid, centre)
    whole = tuple(blob for blob, overlap in zip(blobs, overlaps(block), strict=True) if overlap > WHOLE_MASK)
    if 0 < len(whole) < len(blobs):
        solid = replace(solid, blobs=whole)
        cost, block = _fit(cameras, solid, centre)
    return sum(overlaps(block)), solid, cost, block


def _fit(cameras: Cameras, solid: Solid, centre: Array) -> tuple[float, Array]:
    radius_m = float(np.median([blob.radius_px * blob.shot.metres_per_px(centre) for blob in solid.blobs]))
    return fit_solid(cameras.arm, solid, cameras.values, centre, radius_m)
