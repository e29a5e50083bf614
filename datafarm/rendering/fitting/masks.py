"""Which pixels of a frame show the scene behind the arm, the object and the goal."""

from functools import cache

import cv2
import numpy as np

from datafarm.geometry.mesh import Mesh, shape_mesh
from datafarm.geometry.shapes import Shape
from datafarm.records import Array
from datafarm.rendering.fitting.footage import Footage, Take
from datafarm.rendering.fitting.pictures import brightness, grown
from datafarm.rendering.skin import STILL

TIGHT_M, LOOSE_M, SEARCH_M = 0.004, 0.02, 0.07
"""Around a mover: what surely belongs to it, what may, and how far one that was nudged is looked for."""
EDGE, NEAR = 0.008, 0.04
"""Around the arm, as shares of the picture's width: where its outline may lie, and its cables."""
DOUBTFUL = 0.4
DISTINCT = 0.08
"""Colours at least this far apart can be told from each other in any light."""


def mover_masks(footage: Footage, take: Take, scene: Mesh) -> Array:
    """(frames, height, width): the pixels that may show the object or the goal."""
    masks = np.zeros(take.frames.shape[:3], bool)
    still = scene.select(scene.face_body == STILL)
    for index, frame in enumerate(take.frames):
        behind = take.raster(still, index)
        free = ~behind.mask
        for number, thing in enumerate(footage.movers):
            exact = footage.exact[index, number]
            sure = exact and take.camera.fixed
            pads = TIGHT_M, LOOSE_M / 2 if sure else LOOSE_M, LOOSE_M if exact else SEARCH_M
            rasters = [take.raster(_padded(thing.shape, footage.links + number, pad), index) for pad in pads]
            tight, loose, search = (each.mask for each in rasters)
            if thing.rough:  # it may have any colours, and its place is rough
                shown = grown(search & free | (rasters[1].nearness > behind.nearness), take.px(EDGE))
                masks[index] |= shown & ~(exact & (take.raster(scene, index).nearness > rasters[0].nearness) & free)
            elif loose.any():
                found = _by_colour(frame, np.array(thing.colour), loose, (loose if sure else search) & free)
                masks[index] |= grown(tight | found, take.px(EDGE))
    return masks


def clear_weights(take: Take, scene: Mesh, movers: Array) -> Array:
    """(frames, height, width): from 0 where something that moves is in the way, to 1 well away from it."""
    weights = np.ones(take.frames.shape[:3], np.float16)
    for index, weight in enumerate(weights):
        bodies = take.raster(scene, index).bodies(scene)
        arm = bodies > STILL if take.camera.fixed else bodies >= STILL
        gap = cv2.distanceTransform((~arm).astype(np.uint8), cv2.DIST_L2, 3)
        if take.camera.fixed:
            weight[gap <= take.px(NEAR)] = DOUBTFUL
            weight[(gap <= take.px(EDGE)) & (bodies != STILL)] = 0
        else:
            weight[gap <= take.px(EDGE)] = 0
            weight[grown(bodies > STILL, take.px(NEAR))] = 0
        weight[arm | movers[index]] = 0
    return weights


def colour_coordinates(colours: Array) -> Array:
    """Hue and saturation, which shading leaves alone, with a little of the brightness."""
    mean = brightness(colours)[..., None] + 12
    return np.concatenate([(colours + np.float32(12)) / (3 * mean), 0.12 * np.log(mean)], axis=-1)


def _by_colour(frame: Array, colour: Array, loose: Array, search: Array) -> Array:
    """The patches of a thing's colour that reach into `loose`; or all of that, if the surface has the same colour."""
    if not search.any():
        return loose
    pixels, wanted = colour_coordinates(frame[search]), colour_coordinates(colour)
    gaps = np.linalg.norm(pixels - wanted, axis=1)
    # The thing may fill the search, so the rest of the frame has a say in what the surface looks like.
    everywhere = np.linalg.norm(colour_coordinates(frame[::8, ::8]) - wanted, axis=2)
    contrast = max(np.quantile(gaps, 0.7), np.quantile(everywhere, 0.3) if search.mean() > 0.2 else 0)
    if contrast < DISTINCT:
        return loose
    alike = np.zeros(loose.shape, np.uint8)
    alike[search] = gaps < 0.55 * contrast
    count, labels = cv2.connectedComponents(alike)
    touches = np.bincount(labels[loose], minlength=count) > 0
    touches[0] = False
    return np.asarray(touches[labels.astype(int)])


@cache
def _padded(shape: Shape, body: int, pad_m: float) -> Mesh:
    return shape_mesh(shape.but(size_m=tuple(np.array(shape.size_m) + 2 * pad_m)), body, edge_m=0.04)
