"""Real things that stand between a fixed camera and the arm, and that grounding did not rebuild."""

import cv2
import numpy as np
from scipy import ndimage

from datafarm.geometry.mesh import Mesh, one_part
from datafarm.geometry.poses import transform
from datafarm.grounding.segmenter import Segmenter
from datafarm.records import Array
from datafarm.rendering.fitting.footage import Take
from datafarm.rendering.fitting.pictures import exposures, grown, shrunk, unlike
from datafarm.rendering.skin import STILL

SAME_LEVELS, TELLING_LEVELS = 14, 45
FEWEST_FRAMES, HIDDEN_SHARE = 3, 0.85
RIM, THINNEST = 0.008, 0.005
"""As shares of the picture's width: how far off the arm's outline may be, and half the narrowest screen."""
IN_FRONT = 1.03
"""A screen's nearness over that of the nearest bit of arm that it hid."""
MOST_AREA, MOST_DISPUTED = 0.3, 0.05
RUN_PX = 8


def find_screens(take: Take, scene: Mesh, plate: Array, clear: Array) -> list[Mesh]:
    """A flat mesh in the base frame for each thing, with its outline as this camera sees it."""
    hid, shown = _evidence(take, scene, plate, clear)
    hides = grown(shrunk(hid > 0, take.px(THINNEST)), take.px(THINNEST))
    if not hides.any():
        return []
    segmenter, screens, area = Segmenter(plate), [], 0.0
    while (depth := cv2.distanceTransform(hides.view(np.uint8), cv2.DIST_L2, 3)).max() > take.px(THINNEST):
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        labels = cv2.connectedComponents(hides.view(np.uint8))[1]
        patch = labels == labels[y, x]
        nearness = IN_FRONT * float(np.quantile(hid[patch], 0.95))
        # The arm passed behind only some of the thing. None of the rest may have shown an arm from further off.
        wholes = [
            mask
            for mask, _ in segmenter.masks(np.array([[x, y]], float))
            if mask[patch].mean() > 0.7
            and mask.mean() < MOST_AREA
            and ((shown < nearness) & shrunk(mask, take.px(RIM))).sum() < MOST_DISPUTED * (mask & hides).sum()
        ]
        hides &= ~patch
        if wholes:
            whole = grown(shrunk(max(wholes, key=np.count_nonzero), 1), 1)
            whole = ndimage.binary_propagation(patch & whole, mask=whole)
            if not (whole & patch).any() or (area := area + whole.mean()) > MOST_AREA:
                continue
            screens.append(
                _flat(take, whole, max(nearness, IN_FRONT * float(np.quantile(hid[whole & (hid > 0)], 0.95))))
            )
            hides &= ~grown(whole, take.px(RIM))
    return screens


def _evidence(take: Take, scene: Mesh, plate: Array, clear: Array) -> tuple[Array, Array]:
    """By pixel, the nearness of the nearest arm that it hid, or 0; and of the furthest that it showed, or infinity."""
    gains, rasters = exposures(take.frames, clear), [take.raster(scene, at) for at in range(len(take))]
    parts = np.stack(
        [np.where(shrunk(each.bodies(scene) > STILL, take.px(RIM)), scene.part[each.face], -1) for each in rasters]
    )
    colours = np.zeros((len(scene.part_colours), 3))
    for part in np.unique(parts[::2][parts[::2] >= 0]):
        colours[part] = np.median(take.frames[::2][parts[::2] == part], axis=0)
    tried, hidden, hid = np.zeros((3, *plate.shape[:2]))
    shown = np.full(plate.shape[:2], np.inf)
    for frame, gain, part, raster in zip(take.frames, gains, parts, rasters, strict=True):
        telling, gap = (part >= 0) & (unlike(colours[part], plate) > TELLING_LEVELS), unlike(frame / gain, plate)
        tried += telling
        hidden += (behind := telling & (gap < SAME_LEVELS))
        hid = np.maximum(hid, behind * raster.nearness)
        shown = np.where(telling & (gap > TELLING_LEVELS), np.minimum(shown, raster.nearness), shown)
    known = (clear > 0).sum(axis=0) >= FEWEST_FRAMES
    return hid * (known & (hidden >= FEWEST_FRAMES) & (hidden > HIDDEN_SHARE * tried)), shown


def _flat(take: Take, mask: Array, nearness: float) -> Mesh:
    """A quad for each run of pixels. Runs are kept short, because the lens bends them."""
    steps = np.diff(np.pad(mask, ((0, 0), (1, 1))).astype(int))
    quads = [
        [(left, y), (left, y + 1), (min(left + RUN_PX, end), y + 1), (min(left + RUN_PX, end), y)]
        for (y, start), (_, end) in zip(np.argwhere(steps > 0), np.argwhere(steps < 0), strict=True)
        for left in range(start, end, RUN_PX)
    ]
    points = transform(take.base_from_camera[0], take.camera.rays(np.reshape(quads, (-1, 2)) - 0.5) / nearness)
    faces = 4 * np.arange(len(quads))[:, None, None] + np.array([[0, 1, 2], [0, 2, 3]])
    return one_part(points, faces.reshape(-1, 3), STILL, (128, 128, 128))
