"""The surface's own texture, seen by a wrist camera and by a fixed one, as evidence for the solver.

The arm stays in a small part of a fixed picture, and so leaves the lens confused with its distance. The grain does not.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from datafarm.assembly import CORNERS
from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse, on_level, transform
from datafarm.geometry.raster import rasterize
from datafarm.grounding.arm import JOINTS, Arm
from datafarm.grounding.solids import SURFACE
from datafarm.grounding.solver import Term, Values
from datafarm.grounding.view import View
from datafarm.records import Array, Vector2
from datafarm.rig import Thing
from datafarm.robots.surface import gripper_mesh

FRAMES, FINE = 24, 2
"""Wrist frames are warped into the fixed view at `FINE` times its size."""
PATCH, SEARCH = 9, 4
"""Half a patch's side, and how far it may have slipped, in pixels of the fixed view."""
LEAST_LIKENESS, LEAST_LEVELS = 0.75, 0.7
FARTHEST = 0.9
"""From the wrist camera, as a share of the robot's reach."""
FAR_AWAY_M = 1000
NOISE_PX, MEASUREMENTS = 0.3, 300


class Grain:
    def __init__(self, arm: Arm, wrist: View, fixed: View, outline: Sequence[Vector2], things: Sequence[Thing]) -> None:
        """Only what lies inside the surface's outline, clear of the things, is known to be on its level."""
        self.arm, self.wrist, self.fixed, self._outline, self._things = arm, wrist, fixed, outline, things
        self._frames = arm.spread(wrist.footage.rows, FRAMES)
        self._plate = _detail(cv2.cvtColor(fixed.footage.median, cv2.COLOR_RGB2GRAY).astype(np.float32))

    def __call__(self, drawn_at: Values) -> Callable[[Values, float], Term]:
        eyes = self._eyes(drawn_at)
        links = self.wrist.camera_from_links(self.arm, drawn_at, self._frames)
        camera = self.fixed.camera(drawn_at)
        rays = camera.rays(camera.pixels()) @ camera.mount_from_camera[:3, :3].T
        floor = on_level(np.array(camera.position), rays, drawn_at[SURFACE][0])
        floor[~self._level(camera, drawn_at[SURFACE][0])] = FAR_AWAY_M
        found = [
            (at, *match)
            for at in range(len(eyes))
            for match in self._matches(drawn_at, floor, eyes[at], links[at], self._frames[at])
        ]
        if not found:
            return lambda values, reach: Term([], lambda values: np.zeros(0))
        frame, seen, target, firmness = map(np.array, zip(*found, strict=True))

        def residuals(values: Values) -> Array:
            poses, fixed = self._eyes(values)[frame], self.fixed.camera(values)
            directions = np.einsum("nij,nj->ni", poses[:, :3, :3], self.wrist.camera(values).rays(seen))
            points = on_level(poses[:, :3, 3], directions, values[SURFACE][0])
            miss = fixed.project(transform(inverse(fixed.mount_from_camera), points)) - target
            return np.asarray(np.einsum("nij,nj->ni", firmness, miss).ravel())

        def term(values: Values, reach: float) -> Term:
            noise_px = NOISE_PX * max(reach / 2, 1) * self.fixed.footage.px
            blocks = [self.wrist.block, self.fixed.block, SURFACE, *JOINTS]
            return Term(blocks, lambda now: residuals(now) / noise_px, min(MEASUREMENTS / len(found), 1))

        return term

    def _level(self, camera: Camera, height_m: float) -> Array:
        def pixels(points: Array) -> Array:
            return camera.project(transform(inverse(camera.mount_from_camera), points)).clip(-1e4, 1e4).astype(np.int32)

        mask = np.zeros(camera.size[::-1], np.uint8)
        cv2.fillPoly(mask, [pixels(np.insert(self._outline, 2, height_m, axis=1))], (1,))
        for thing in self._things:
            cv2.fillConvexPoly(
                mask, cv2.convexHull(pixels(transform(thing.base_from_thing, CORNERS * thing.shape.size_m))), (0,)
            )
        return np.asarray(mask > 0)

    def _eyes(self, values: Values) -> Array:
        links = self.wrist.link_poses(self.arm, values, self._frames)
        return self.arm.robot.camera_poses(self.wrist.camera(values), links)

    def _matches(
        self, values: Values, floor: Array, eye: Array, links: Array, frame: int
    ) -> list[tuple[Array, Array, Array]]:
        """A pixel of the wrist frame, where the fixed view shows the same spot, and a matrix that weighs a miss."""
        camera, local = self.wrist.camera(values), transform(inverse(eye), floor)
        pixels = camera.project(local).astype(np.float32)
        fingers = rasterize(gripper_mesh(self.arm.robot), links, camera).mask.astype(np.uint8)
        clear = 1 - cv2.dilate(fingers, np.ones((9, 9), np.uint8))
        near = np.linalg.norm(local, axis=-1) < FARTHEST * self.arm.robot.description.reach_m
        shown = cv2.remap(clear, pixels, np.empty(0), cv2.INTER_NEAREST) & near & (local[..., 2] > 0)
        side = np.ones((2 * PATCH + 5,) * 2, np.uint8)
        whole = cv2.erode(shown, side, borderValue=(0,))[
            PATCH + SEARCH : -PATCH - SEARCH, PATCH + SEARCH : -PATCH - SEARCH
        ]
        grey = cv2.cvtColor(self.wrist.footage.frames[frame], cv2.COLOR_RGB2GRAY).astype(np.float32)
        fine = cv2.resize(pixels, None, fx=FINE, fy=FINE)
        warped = cv2.remap(cv2.GaussianBlur(grey, (0, 0), 0.7), fine, np.empty(0), cv2.INTER_LINEAR)
        warped = _detail(
            cv2.GaussianBlur(cv2.resize(warped, pixels.shape[1::-1], interpolation=cv2.INTER_AREA), (0, 0), 0.5)
        )
        found = []
        for y, x in np.argwhere(whole[::PATCH, ::PATCH]) * PATCH + PATCH + SEARCH:
            patch = warped[y - PATCH : y + PATCH + 1, x - PATCH : x + PATCH + 1]
            reach = PATCH + SEARCH
            if match := _slip(patch, self._plate[y - reach : y + reach + 1, x - reach : x + reach + 1]):
                found.append((pixels[y, x].astype(float), np.add((x, y), match[0]), match[1]))
        return found


def _slip(patch: Array, window: Array) -> tuple[Array, Array] | None:
    """Where the patch lies from the window's middle. Along a grain that is known less firmly than across it."""
    if patch.std() < LEAST_LEVELS:
        return None
    likeness = cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED)
    y, x = np.unravel_index(likeness.argmax(), likeness.shape)
    if likeness[y, x] < LEAST_LIKENESS or not (0 < x < 2 * SEARCH and 0 < y < 2 * SEARCH):
        return None
    near = likeness[y - 1 : y + 2, x - 1 : x + 2].astype(float)
    slope = np.array([near[1, 2] - near[1, 0], near[2, 1] - near[0, 1]]) / 2
    twist = (near[0, 2] + near[2, 0] - near[0, 0] - near[2, 2]) / 4
    bend = [[2 * near[1, 1] - near[1, 0] - near[1, 2], twist], [twist, 2 * near[1, 1] - near[0, 1] - near[2, 1]]]
    sharpness, axes = np.linalg.eigh(bend)
    if sharpness[1] <= 0:
        return None
    step = axes @ (slope @ axes / np.maximum(sharpness, sharpness[1] / 10))
    return np.array([x, y]) - SEARCH + step, (sharpness.clip(0) / sharpness[1])[:, None] * axes.T


def _detail(grey: Array) -> Array:
    """Shadows and exposure differ between the two cameras, and only fine detail is the surface's own."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.6)
    return np.asarray(smooth - cv2.GaussianBlur(grey, (0, 0), 2.5))
