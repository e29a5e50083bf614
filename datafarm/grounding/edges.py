"""Edges of a model, and where they are found in the real frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import Mesh
from datafarm.geometry.poses import transform
from datafarm.geometry.raster import rasterize
from datafarm.grounding.footage import lab
from datafarm.grounding.solver import Term, Values
from datafarm.grounding.view import View
from datafarm.records import Array

type Poses = Callable[[Values], Array]
"""`camera_from_body`, (frames, bodies, 4, 4). It may also stretch a body."""

RASTER_SIDE_PX = 640
DEPTH_JUMP, TONE_JUMP = 0.025, 80
POINTS_PER_FRAME = 260
CHROMA_GAIN = np.array([1, 1.5, 1.5], np.float32)
"""Shadows make edges in lightness alone."""
CLEAR_EDGE = 4.0
"""Lab units per pixel, at which an edge counts for half."""


@dataclass(frozen=True)
class Outline:
    """Points on a model's visible edges, over several frames."""

    frame: Array
    """Positions in the list of frames that was drawn."""
    body: Array
    point: Array
    """In the body's frame."""
    normal: Array
    """In the picture."""

    def pixels(self, camera: Camera, camera_from_body: Array) -> Array:
        return camera.project(transform(camera_from_body[self.frame, self.body], self.point))

    def where(self, keep: Array) -> "Outline":
        return Outline(*(getattr(self, field.name)[keep] for field in fields(self)))


@dataclass(frozen=True)
class Matches:
    outline: Outline
    target: Array
    """The pixel at which each point's edge was found."""
    offset_px: Array
    clarity: Array
    """From 0, where no edge was found, towards 1."""

    def within(self, px: float) -> Array:
        """Which points have a visible edge this near."""
        return np.asarray((np.abs(self.offset_px) < px) & (self.clarity > 0.1))


def draw_outline(mesh: Mesh, camera: Camera, camera_from_body: Array, wanted: Array | None = None) -> Outline:
    """`wanted` (frames, bodies) picks the bodies whose edges count. The others still hide what is behind them."""
    scale = RASTER_SIDE_PX / max(camera.size)
    camera = camera.resized(round(camera.size[0] * scale), round(camera.size[1] * scale))
    tones = np.append(mesh.part_colours.max(axis=1)[mesh.part], 0).astype(np.float32)
    found = []
    for frame, poses in enumerate(camera_from_body):
        raster = rasterize(mesh, poses, camera)
        pixel, inside, normal = _edges(raster.nearness, tones[raster.face])
        body = mesh.face_body[raster.face[inside[:, 1], inside[:, 0]]]
        keep = np.arange(len(body)) if wanted is None else np.flatnonzero(wanted[frame, body])
        keep = np.random.default_rng(frame).permutation(keep)[:POINTS_PER_FRAME]
        points = camera.rays(pixel[keep]) / raster.nearness[inside[keep, 1], inside[keep, 0], None]
        local = transform(np.linalg.inv(poses)[body[keep]], points)
        found.append((np.full(len(keep), frame), body[keep], local, normal[keep]))
    return Outline(*map(np.concatenate, zip(*found, strict=True)))


def _edges(nearness: Array, tone: Array) -> tuple[Array, Array, Array]:
    """Where depth or tone jumps between neighbours: the place, the nearer pixel, and the direction across."""
    left, top, width, height = cv2.boundingRect((nearness > 0).astype(np.uint8))
    corner = np.maximum([left - 1, top - 1], 0)
    window = np.s_[corner[1] : top + height + 2, corner[0] : left + width + 2]
    near, tone = nearness[window], tone[window]
    steps = np.zeros((*(side - 1 for side in near.shape), 2), np.float32)
    for axis, ahead in enumerate((np.s_[:-1, 1:], np.s_[1:, :-1])):
        rise, shade = near[ahead] - near[:-1, :-1], tone[ahead] - tone[:-1, :-1]
        jumps = np.abs(rise) > DEPTH_JUMP * near[ahead]
        steps[..., axis] = np.where(jumps, np.sign(rise), np.sign(shade) * (np.abs(shade) > TONE_JUMP))
    y, x, axis_of = np.unravel_index(np.flatnonzero(steps), steps.shape)
    across = cv2.boxFilter(steps, -1, (7, 7), normalize=False)[y, x]
    length = np.linalg.norm(across, axis=1)
    here, unit = np.column_stack([x, y]), np.eye(2, dtype=int)[axis_of]
    there = here + unit
    inside = np.where((near[there[:, 1], there[:, 0]] > near[y, x])[:, None], there, here)
    clean = length > 5.5  # thin slivers and specks have opposite steps, which cancel
    return (here + unit / 2 + corner)[clean], (inside + corner)[clean], across[clean] / length[clean, None]


class EdgeFinder:
    """Searches a view's frames along an outline's normals."""

    def __init__(self, view: View, frames: Array) -> None:
        self.view, self.frames = view, frames
        self._pictures = [_prepared(view.footage.frames[frame]) for frame in frames]
        self._background = _prepared(view.footage.median) if view.fixed else None

    def match(self, outline: Outline, pixels: Array, reach_px: float, moving: Array | None = None) -> Matches:
        """Edges of `moving` bodies are not sought among those that a fixed camera always sees."""
        along = np.linspace(-reach_px, reach_px, 2 * int(np.clip(2 * reach_px, 4, 12)) + 1)
        places = (pixels[:, None] + along[:, None] * outline.normal[:, None]).astype(np.float32)
        strength = np.zeros(places.shape[:2], np.float32)
        for frame in np.unique(outline.frame):
            rows = outline.frame == frame
            slope = _slope(self._pictures[frame], places[rows], outline.normal[rows])
            strength[rows] = np.linalg.norm(slope, axis=-1)
            if self._background is not None and moving is not None:
                new = np.linalg.norm(slope - _slope(self._background, places[rows], outline.normal[rows]), axis=-1)
                strength[rows] = np.minimum(strength[rows], np.where(moving[outline.body[rows], None], new, np.inf))
        before, middle, after = strength[:, :-2], strength[:, 1:-1], strength[:, 2:]
        peaks = np.where((middle >= before) & (middle > after), middle, 0)
        best = np.arange(len(peaks)), (np.sqrt(peaks) * np.exp(-0.5 * (along[1:-1] / reach_px) ** 2)).argmax(axis=1)
        bend = np.minimum(before[best] - 2 * middle[best] + after[best], -1e-6)
        offset = along[1:-1][best[1]] + np.clip((before[best] - after[best]) / (2 * bend), -1, 1) * np.diff(along)[0]
        clarity = peaks[best] ** 2 / (peaks[best] ** 2 + CLEAR_EDGE**2)
        clarity *= ((pixels > 1) & (pixels < np.array(self.view.footage.size) - 2)).all(axis=1)
        return Matches(outline, pixels + offset[:, None] * outline.normal, offset, clarity)


def edge_term(view: View, matches: Matches, poses: Poses, blocks: Sequence[str], reach: float, worth: Array) -> Term:
    """Neighbouring points err together, so each is `worth` only a share of a measurement."""
    noise_px = max(reach * view.footage.px / 5, 0.4)
    clear = matches.clarity > 0.05
    outline, target = matches.outline.where(clear), matches.target[clear]

    def residuals(values: Values) -> Array:
        miss = outline.pixels(view.camera(values), poses(values)) - target
        return np.asarray(np.einsum("ni,ni->n", miss, outline.normal) / noise_px)

    return Term([view.block, *blocks], residuals, (matches.clarity * worth)[clear])


def _prepared(picture: Array) -> Array:
    """Lab slopes along x, then y."""
    smooth = cv2.GaussianBlur(lab(picture) * CHROMA_GAIN, (0, 0), 0.6)
    return np.stack([cv2.Scharr(smooth, -1, 1, 0, scale=1 / 32), cv2.Scharr(smooth, -1, 0, 1, scale=1 / 32)])


def _slope(slopes: Array, places: Array, normals: Array) -> Array:
    x, y = (cv2.remap(slope, places[..., 0], places[..., 1], cv2.INTER_CUBIC) for slope in slopes)
    return np.asarray(x * normals[:, None, :1] + y * normals[:, None, 1:])
