"""A wrist camera's panorama: its own frames on the surface, then the fixed cameras' plates all around."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse, transform
from datafarm.records import Array
from datafarm.rendering.backdrops import STEP_PX, Dome, grid, sampled, stretched
from datafarm.rendering.fitting.footage import Footage, Take
from datafarm.rendering.fitting.patching import patched
from datafarm.rendering.fitting.pictures import brightness, consensus, exposures, grown, levels, matched, spread, unlike
from datafarm.rendering.fitting.plates import LASTING_SHADOW, SHADOW_DISTRUST

SIDES = (512, 2048)
ROUGH_SIDE = 384
MOST_VIEWS = 20
PLATE_VOTE = 0.3
"""A plate has no shadows, so it decides the light where the wrist camera saw only shadow."""
SHARPNESS = 5
"""Views are weighted by their resolution to this power, so that one prevails and the grain survives."""
DISAGREEMENT = 9.0
"""Levels of 255 from the other views, at which a view is taken to show a shadow or something in the way."""


@dataclass(frozen=True)
class Source:
    """A picture of the still scene."""

    camera: Camera
    base_from_camera: Array
    picture: Array
    weight: Array


class Canvas:
    def __init__(self, dome: Dome, side: int) -> None:
        self.dome, self.side = dome, side
        self.points = dome.points(grid((side, side)), side)
        level = self.points[..., 2:] < dome.floor_m + 1e-6
        self.normals = np.where(level, [0, 0, 1], (dome.eye - self.points) / dome.radius_m)

    def warp(self, source: Source) -> tuple[tuple[slice, slice], Array, Array, Array]:
        """The box of texels that a source covers, and there its colours, its weights and its pixels per metre."""
        camera, local = source.camera, transform(inverse(source.base_from_camera), self.points)
        towards = source.base_from_camera[:3, 3] - self.points
        distance = np.linalg.norm(towards, axis=-1)
        facing = (towards * self.normals).sum(axis=-1) / distance
        usable = camera.sees(local, -0.3 * camera.size[0]) & (facing > 0.05)
        left, top, width, height = cv2.boundingRect(usable[1:-1, 1:-1].astype(np.uint8))
        size = max(width, 1) * STEP_PX, max(height, 1) * STEP_PX
        nodes = np.s_[top : top + max(height, 1) + 2, left : left + max(width, 1) + 2]
        pixels = stretched(np.where(usable[..., None], camera.project(local), -1e6)[nodes], size)
        colours = sampled(source.picture, pixels, cv2.INTER_CUBIC)
        weight = cv2.remap(source.weight, pixels, np.empty(0), cv2.INTER_LINEAR)
        fineness = stretched((camera.focal_px[0] * np.sqrt(np.abs(facing)) / distance)[nodes], size)
        box = np.s_[top * STEP_PX : top * STEP_PX + size[1], left * STEP_PX : left * STEP_PX + size[0]]
        return box, colours, weight, fineness


def mosaic(
    footage: Footage, take: Take, clear: Array, shadows: Array, own_shadows: Array, plates: Sequence[Source]
) -> tuple[Array, Array]:
    """The panorama, and the gain (frames, 3) by which each frame is brighter than it."""

    def source(index: int, blur_px: int = 1) -> Source:
        usable = np.pad(((clear[index] > 0) & (own_shadows[index] > LASTING_SHADOW))[1:-1, 1:-1], 1)
        inside = np.minimum(cv2.distanceTransform(usable.astype(np.uint8), cv2.DIST_L2, 3) / take.px(0.04), 1)
        shadow = shadows[index].astype(np.float32)
        lit = cv2.blur(take.frames[index], (blur_px, blur_px)) / shadow[..., None]
        return Source(take.camera, take.base_from_camera[index], np.dstack([lit, shadow]), inside)

    # First a small panorama on which all pictures vote. It settles the light, and exposes the shadows that are left.
    canvas, count = Canvas(footage.dome, ROUGH_SIDE), len(take)
    stack = np.zeros((count + len(plates), ROUGH_SIDE, ROUGH_SIDE, 3), np.float32)
    weights, votes, fineness = *np.zeros((2, *stack.shape[:3]), np.float32), np.zeros(count)
    for index in range(count):
        box, colours, weight, fine = canvas.warp(source(index, 2 * take.px(0.004) + 1))
        stack[index][box], weights[index][box] = colours[..., :3], weight
        votes[index][box] = weight * colours[..., 3] ** SHADOW_DISTRUST
        fineness[index] = (fine * weight).sum() / (weight.sum() + 1e-6)
    for index, plate in enumerate(plates, count):
        box, colours, weight, _ = canvas.warp(plate)
        stack[index][box], weights[index][box] = colours, weight
        votes[index] = PLATE_VOTE * weights[index]
    gains = exposures(stack, weights)
    gains /= np.median(gains[:count], axis=0)
    stack /= gains[:, None, None]
    known = weights.any(axis=0)
    rough = consensus(stack, votes, 0.6)
    votes /= 1 + (unlike(stack, rough) / (3 * DISAGREEMENT)) ** 4  # a mean has no steps where one picture ends
    rough = np.einsum("nij,nijc->ijc", votes, stack) / (votes.sum(axis=0)[..., None] + 1e-20)
    excess = max(1.0, float(np.quantile(rough[known], 0.99)) / 250) if known.any() else 1.0
    rough, gains = spread(rough / excess, known), gains[:count] * excess

    eye_m = footage.dome.eye[2] - footage.dome.floor_m
    side = int(np.clip(4 * eye_m * np.quantile(fineness, 0.7), *SIDES)) // 64 * 64
    canvas, rough = Canvas(footage.dome, side), cv2.resize(rough, (side, side))
    total, votes = np.zeros((side, side, 3), np.float32), np.zeros((side, side), np.float32)
    covered = np.zeros((side, side), np.float32)
    for index in np.unique(np.linspace(0, len(take) - 1, MOST_VIEWS).astype(int)):
        box, colours, weight, fine = canvas.warp(source(index))
        colours, shade = colours[..., :3] / gains[index], colours[..., 3]
        gaps = cv2.blur(unlike(cv2.blur(colours, (side // 150,) * 2), rough[box]) * weight, (side // 60,) * 2)
        colours = matched(colours, rough[box], weight, side // 128)
        sharp = np.minimum(fine * 4 * eye_m / side, 1) * shade**2 / (1 + (gaps / DISAGREEMENT) ** 2)
        vote = (sharp * weight) ** SHARPNESS + 1e-12 * weight
        total[box] += vote[..., None] * colours
        votes[box] += vote
        covered[box] = np.maximum(covered[box], weight)
    picture, covered = total / (votes[..., None] + 1e-30), np.minimum(2 * covered, 1)

    under = _footprints(footage, side) & (covered < 0.5)
    if covered.max() > 0.9:
        picture = patched(picture, grown(under, 2), covered > 0.9)
        covered = np.maximum(covered, grown(under, 2))
    return levels(_surrounded(picture, covered, footage.dome, plates)), gains


def _footprints(footage: Footage, side: int) -> Array:
    """The texels that the movers and their shadows may have hidden from every frame."""
    discs = np.zeros((side, side), np.uint8)
    turns = np.linspace(0, 2 * np.pi, 32)
    for thing in footage.movers:
        radius_m = 0.6 * max(thing.shape.size_m[:2]) + thing.shape.size_m[2] + 0.015
        circle = np.column_stack([radius_m * np.cos(turns), radius_m * np.sin(turns), 0 * turns])
        rim = circle + np.array([*thing.position[:2], footage.dome.floor_m])
        cv2.fillPoly(discs, [footage.dome.texels(rim, side).astype(np.int32)], (1,))
    return np.asarray(discs > 0)


def _surrounded(picture: Array, covered: Array, dome: Dome, plates: Sequence[Source]) -> Array:
    """Where the picture is not covered: the plates, in its exposure; and past those, their colours smeared out."""
    side = len(picture) // 2
    around, known = (cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA) for image in (picture, covered))
    known, canvas = known * (known > 0.99), Canvas(dome, side)
    for plate in plates:
        box, colours, weight, _ = canvas.warp(plate)
        colours, both = colours.astype(np.float32), weight * known[box] > 0.9
        if both.sum() > 50:
            colours *= np.median((around[box][both] + 3) / (colours[both] + 3), axis=0)
            alike = both & (unlike(colours, around[box]) < 0.25 * brightness(colours))
            near = cv2.GaussianBlur(alike.astype(np.float32), (0, 0), side / 60)[..., None]
            colours += np.minimum(4 * near, 1) * (matched(colours, around[box], alike, side // 128) - colours)
        share = weight * (1 - known[box])
        around[box] += (share / (known[box] + share + 1e-6))[..., None] * (colours - around[box])
        known[box] += share
    around = cv2.resize(spread(around, known), picture.shape[:2], interpolation=cv2.INTER_CUBIC)
    return np.asarray(around + covered[..., None] * (picture - around))
