"""A fixed camera's picture of the scene without the arm, the object, the goal or their shadows."""

import cv2
import numpy as np
from scipy import ndimage

from datafarm.geometry.poses import inverse, transform
from datafarm.records import Array
from datafarm.rendering.fitting.footage import Take
from datafarm.rendering.fitting.patching import patched
from datafarm.rendering.fitting.pictures import alike, consensus, grown, levels, matched, shrunk, spread, unlike
from datafarm.rig import Surface

SHADOW_DISTRUST = 12
"""A pixel's say in the light is multiplied by its shadow's factor to this power."""
LASTING_SHADOW = 0.93
"""Where a thing's shadow is always darker than this, the surface is patched like that under it."""
PLAIN_LIGHT = 0.85
"""A shadow darker than this cannot be divided out without leaving a stain."""
FEW_FRAMES = 3
SPECK = 25
RESTLESS = 0.35
"""The share of its frames in which a pixel is unlike their consensus."""


def rough_plate(take: Take, clear: Array) -> Array:
    """Before the light is known: shadows only darken, so a bright sample is the safer one."""
    return spread(consensus(take.frames[::2], clear[::2], 0.65), clear[::2].max(axis=0) > 0)


def clean_plate(
    take: Take,
    gains: Array,
    clear: Array,
    movers: Array,
    shadows: Array,
    own_shadows: Array,
    still: Array,
    level: Array,
) -> Array:
    """`shadows` are the predicted factors, and `own_shadows` those of the movers alone.

    `still` marks the base and the other things, and `level` the surface.
    """
    # The other things may get nudged, and the rig has them where they stood first.
    early = np.where(grown(still, take.px(0.015)), np.float32(0.8), np.float32(1))
    lit, weights = np.empty_like(take.frames), np.empty(clear.shape, np.float32)
    for index, gain in enumerate(gains):
        shadow = shadows[index].astype(np.float32)
        lit[index] = levels(take.frames[index] / (shadow[..., None] * gain))
        weights[index] = clear[index] * early**index * shadow**3
    rough = consensus(lit, weights * shadows.astype(np.float32) ** (SHADOW_DISTRUST - 3), 0.6)

    # The few brightest frames set the light, and all frames, put in that light, the detail. Where a mover stood
    # there are other frames than around it, so the light is carried in from outside. Else it would leave a stain.
    stood = grown(movers.mean(axis=0) > 0.15, take.px(0.025))
    for index, picture in enumerate(lit):
        trusted = (clear[index] > 0) & ~stood & alike(picture, rough)
        lit[index] = levels(matched(picture, rough, trusted, take.px(0.0125)))
    plate, stilled = _stilled(consensus(lit, weights, 0.55), lit, clear * ~level, take.px(0.006))

    seen = (clear > 0) & ((own_shadows > LASTING_SHADOW) | still)
    count, well_seen = seen.sum(axis=0), (seen & (clear == 1) & (shadows > PLAIN_LIGHT)).sum(axis=0)
    specks = (count < 2 * FEW_FRAMES) & (unlike(plate, _surroundings(plate, 2)) > SPECK)
    # A mark that belongs to the scene is there whenever it can be seen. A cable of the arm's is not.
    around = _surroundings(plate, take.px(0.02))
    mark = unlike(plate, around)
    absent = sum(usable & (unlike(picture, around) < mark / 3) for usable, picture in zip(seen, lit, strict=True))
    cables = (mark > SPECK) & (count < len(seen) / 2) & ((absent > count / 3) | (well_seen < FEW_FRAMES))
    stained = stood & (well_seen < FEW_FRAMES) & (grown(level, take.px(0.01)) | (count < FEW_FRAMES))
    hole = grown((count == 0) | stained | ((specks | cables) & ~still & ~stilled), 1)
    free = ~grown(still, take.px(0.008)) & ~hole
    for region in (level, ~level):  # so that the surface's edge runs on through a hole
        if (free & region).any():
            plate = patched(plate, hole & ~still & region, free & region)
    seams = grown(hole, 1) & ~(shrunk(hole & level, 2) | shrunk(hole & ~level, 2) | still)
    plate[seams] = cv2.GaussianBlur(_surroundings(plate, 2), (0, 0), 0.6)[seams]
    return levels(np.where((still & (count == 0))[..., None], spread(plate, still & (count > 0)), plate))


def _stilled(plate: Array, lit: Array, clear: Array, speck_px: int) -> tuple[Array, Array]:
    """What keeps moving in one place, as a leader arm does, has no consensus. It is taken whole from one frame.

    Also returns where that is.
    """
    other = (clear > 0) & np.stack([unlike(picture, plate) > SPECK for picture in lit])
    well, shown = (clear == 1).sum(axis=0), (clear > 0).sum(axis=0)
    sure = shrunk((well > len(lit) / 4) & ((other & (clear == 1)).sum(axis=0) > RESTLESS * well), speck_px)
    restless = grown(other.sum(axis=0) > RESTLESS / 2 * shown, speck_px)
    region = grown(ndimage.binary_propagation(sure, mask=restless), speck_px)
    frame = (other + 4 * (1 - clear))[:, region].sum(axis=1, dtype=float).argmin()
    whole = ndimage.binary_propagation(region, mask=region | grown(other[frame], speck_px)) & (clear[frame] > 0)
    return plate + cv2.GaussianBlur(whole.astype(np.float32), (0, 0), 1)[..., None] * (lit[frame] - plate), whole


def _surroundings(picture: Array, radius_px: int) -> Array:
    return cv2.medianBlur(levels(picture), 2 * radius_px + 1)


def surface_mask(take: Take, surface: Surface) -> Array:
    """The pixels of a fixed camera that see the surface within its outline."""
    local = transform(inverse(take.base_from_camera[0]), level_outline(np.array(surface.outline), surface.height_m))
    mask = np.zeros(take.frames.shape[1:3], np.uint8)
    cv2.fillPoly(mask, [np.clip(take.camera.project(local), -1e4, 1e4).round().astype(np.int32)], (1,))
    return np.asarray(mask > 0)


def level_outline(corners: Array, height_m: float) -> Array:
    """A polygon's points (n, 3), close enough together to stay on its sides under a curved projection."""
    points = np.linspace(corners, np.roll(corners, -1, axis=0), 8, endpoint=False, axis=1).reshape(-1, 2)
    return np.column_stack([points, np.full(len(points), height_m)])
