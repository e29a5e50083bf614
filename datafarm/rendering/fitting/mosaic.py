"""A wrist camera's panorama: its own frames on the surface, then the fixed cameras' plates all around."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse, transform
from datafarm.records import Array
from datafarm.rendering.backdrops import STEP_PX, Dome, grid, sampled, stretched
from datafarm.rendering.fitting.footage import Footage, Take
from datafarm.rendering.fitting.patching import patched
from datafarm.rendering.fitting.pictures import (
    alike,
    exposures,
    feathered,
    levels,
    matched,
    sharpened,
    soft_consensus,
    spread,
    unlike,
)
from datafarm.rendering.fitting.plates import LASTING_SHADOW, SHADOW_DISTRUST, level_outline
from datafarm.rendering.shadows import Window
from datafarm.rig import Thing

SIDES = (512, 2048)
ROUGH_SIDE = 384
MOST_VIEWS = 20
SURE_VOTES = 0.3
"""With fewer, the wrist camera saw a spot only in shadow, and the plates have a say in its light."""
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
    """The panorama with no thing's shadow in it, and the gain (frames, 3) by which each frame is brighter than it."""

    def source(index: int, blur_px: int = 1) -> Source:
        """Its fourth channel is the shadow that was lifted."""
        inside = feathered((clear[index] > 0) & (own_shadows[index] > LASTING_SHADOW), take.px(0.03))
        shadow = shadows[index].astype(np.float32)
        lit = cv2.blur(sharpened(take.frames[index]), (blur_px, blur_px)) / shadow[..., None]
        return Source(take.camera, take.base_from_camera[index], np.dstack([lit, shadow]), inside)

    dome, blur_px = footage.dome, 2 * take.px(0.004) + 1
    rough, sure, gains, per_metre = _rough(dome, (source(index, blur_px) for index in range(len(take))))
    eye_m = dome.eye[2] - dome.floor_m
    side = int(np.clip(4 * eye_m * per_metre, *SIDES)) // 64 * 64
    rough, around = (cv2.resize(image, (side, side)) for image in _with_plates(dome, rough, sure, plates, side // 2))

    canvas = Canvas(dome, side)
    total, (votes, covered) = np.zeros((side, side, 3), np.float32), np.zeros((2, side, side), np.float32)
    for index in np.unique(np.linspace(0, len(take) - 1, MOST_VIEWS).astype(int)):
        box, colours, weight, fine = canvas.warp(source(index))
        colours, shade = colours[..., :3] / gains[index], colours[..., 3]
        gaps = cv2.blur(unlike(cv2.blur(colours, (side // 150,) * 2), rough[box]) * weight, (side // 60,) * 2)
        colours = matched(colours, rough[box], weight * alike(colours, rough[box]), side // 160)
        sharp = np.minimum(fine * 4 * eye_m / side, 1) * shade**2 / (1 + (gaps / DISAGREEMENT) ** 2)
        vote = (sharp * weight) ** SHARPNESS + 1e-12 * weight
        total[box] += vote[..., None] * colours
        votes[box] += vote
        covered[box] = np.maximum(covered[box], weight)
    picture = total / (votes[..., None] + 1e-30)
    picture = around + covered[..., None] * (picture - around)

    level = _polygon(dome, np.array(footage.rig.surface.outline), side)
    hole = (
        level & (covered < 0.7) & np.any([_polygon(dome, _reach(thing), side) for thing in footage.rig.things], axis=0)
    )
    return levels(patched(picture, hole, level & (covered > 0.9), around)), gains


def _rough(dome: Dome, sources: Iterable[Source]) -> tuple[Array, Array, Array, float]:
    """A small panorama on which all frames vote; how sure it is; their gains; and their usual pixels per metre."""
    canvas, layers, fineness = Canvas(dome, ROUGH_SIDE), [], []
    for source in sources:
        box, colours, weight, fine = canvas.warp(source)
        layers.append(np.zeros((ROUGH_SIDE, ROUGH_SIDE, 5), np.float32))
        layers[-1][box] = np.dstack([colours, weight])
        fineness.append((fine * weight).sum() / (weight.sum() + 1e-6))
    seen = np.any([layer[..., 4] > 0 for layer in layers], axis=0)
    stack = np.stack([layer[seen] for layer in layers])
    gains = exposures(stack[..., :3], stack[..., 4])
    colours, votes = stack[..., :3] / gains[:, None], stack[..., 4] * stack[..., 3] ** SHADOW_DISTRUST
    rough, sure = np.zeros((ROUGH_SIDE, ROUGH_SIDE, 3), np.float32), np.zeros(seen.shape, np.float32)
    rough[seen], sure[seen] = soft_consensus(colours, votes), np.minimum(votes.sum(axis=0) / SURE_VOTES, 1)
    excess = max(1.0, float(np.quantile(rough[sure >= sure.max() / 2], 0.99)) / 250)
    return rough / excess, sure, gains * excess, float(np.quantile(fineness, 0.7))


def _with_plates(dome: Dome, rough: Array, sure: Array, plates: Sequence[Source], side: int) -> tuple[Array, Array]:
    """The rough panorama, completed from the plates; and the plates alone in its light, smeared out where they end."""
    rough, sure = cv2.resize(spread(rough, sure > 0), (side, side)), cv2.resize(sure, (side, side))
    canvas, total, votes = Canvas(dome, side), np.zeros((side, side, 3)), np.zeros((side, side))
    known = np.zeros((side, side), np.float32)
    for plate in plates:
        box, colours, weight, fine = canvas.warp(plate)
        colours, both = colours.astype(np.float32), weight * sure[box] > 0.5
        if both.sum() > 50:
            colours *= np.median((rough[box][both] + 3) / (colours[both] + 3), axis=0)
            colours = matched(colours, rough[box], both * alike(colours, rough[box]) * sure[box], side // 96)
        vote = (weight * fine.astype(float)) ** SHARPNESS
        total[box] += vote[..., None] * colours
        votes[box] += vote
        known[box] = np.maximum(known[box], weight)
    share = (known / (known + (1 - known) * sure + 1e-6))[..., None]
    around = spread(rough + share * (total / (votes[..., None] + 1e-30) - rough), np.maximum(known, sure))
    return (around + sure[..., None] * (rough - around)).astype(np.float32), around.astype(np.float32)


def _reach(thing: Thing) -> Array:
    """A circle around all that a thing and its shadow may have hidden from every frame."""
    turns = np.linspace(0, 2 * np.pi, 32)
    radius_m = 0.6 * max(thing.shape.size_m[:2]) + thing.shape.size_m[2] + 0.025
    return np.asarray(thing.position[:2] + radius_m * np.column_stack([np.cos(turns), np.sin(turns)]))


def _polygon(dome: Dome, corners: Array, side: int) -> Array:
    mask = np.zeros((side, side), np.uint8)
    cv2.fillPoly(mask, [dome.texels(level_outline(corners, dome.floor_m), side).astype(np.int32)], (1,))
    return np.asarray(mask > 0)


def shadowed(panorama: Array, dome: Dome, window: Window, shadow: Array) -> Array:
    """The panorama with a window's factors laid on it."""
    side = len(panorama)
    cells = stretched(window.cells(dome.points(grid((side, side)), side)), (side, side))
    return levels(panorama * sampled(np.pad(shadow[1:-1, 1:-1], 1, constant_values=1), cells)[..., None])
