"""The colour of each part in each camera, and how the arm and the props are shaded."""

from dataclasses import dataclass, fields
from typing import Self

import cv2
import numpy as np

from datafarm.geometry.mesh import Mesh
from datafarm.records import Array
from datafarm.rendering.fitting.footage import Take
from datafarm.rendering.fitting.masks import DISTINCT, colour_coordinates
from datafarm.rendering.fitting.pictures import brightness, shrunk, unlike
from datafarm.rendering.light import Finish, Light
from datafarm.rendering.skin import unit

PER_FRAME = 1500
STIFFNESS = 0.004
"""How strongly the shading keeps to its prior, against samples whose weights add up to 1."""
GLOSS = (10.0, 70.0)
SIMILAR_PAINT = 95
ENOUGH = 25
"""Samples of a part, for a colour of its own."""


@dataclass(frozen=True)
class Samples:
    """Pixels well inside the parts of a mesh."""

    part: Array
    normal: Array
    mirrored: Array
    colour: Array
    """At the camera's usual exposure."""

    @classmethod
    def take(cls, take: Take, mesh: Mesh, usable: list[Array], gains: Array, margin_px: int) -> Self:
        """`usable[frame]` is (parts,) or (height, width); `gains` is (frames, parts, 3)."""
        rng, normals, columns = np.random.default_rng(0), unit(mesh.face_vectors), []
        for index, allowed in enumerate(usable):
            face = take.raster(mesh, index).face
            part = np.append(mesh.part, -1)[face].astype(np.float32)
            square = np.ones((2 * take.px(0.003) + 1,) * 2, np.uint8)
            inside = (cv2.erode(part, square) == cv2.dilate(part, square)) & shrunk(face >= 0, margin_px)
            pixels = np.argwhere(inside & (allowed if allowed.ndim == 2 else allowed[mesh.part[face]]))
            y, x = pixels[rng.permutation(len(pixels))[:PER_FRAME]].T
            faces = face[y, x]
            normal = np.einsum("nij,nj->ni", take.poses[index, mesh.face_body[faces], :3, :3], normals[faces])
            sight = unit(take.camera.rays(np.column_stack([x, y])) @ take.base_from_camera[index, :3, :3].T)
            colour = take.frames[index, y, x] / gains[index, mesh.part[faces]]
            columns.append((mesh.part[faces], normal, mirror(sight, normal), colour))
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    @classmethod
    def pooled(cls, cameras: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(samples, field.name) for samples in cameras]) for field in fields(cls)))

    def typical(self) -> Array:
        """Which samples have the hue of most of their part's. The others missed it."""
        coordinates, keep = colour_coordinates(self.colour), np.zeros(len(self.part), bool)
        for part in np.unique(self.part):
            own = coordinates[self.part == part]
            keep[self.part == part] = np.linalg.norm(own - np.median(own, axis=0), axis=1) < 1.5 * DISTINCT
        return keep

    def only(self, keep: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[keep] for field in fields(self)))

    def unlit(self, light: Light, finish: Finish) -> Array:
        return unlit(self.colour, self.normal, self.mirrored, light, finish)


def mirror(sight: Array, normal: Array) -> Array:
    return np.asarray(sight - 2 * (sight * normal).sum(axis=-1, keepdims=True) * normal)


def unlit(colour: Array, normal: Array, mirrored: Array, light: Light, finish: Finish) -> Array:
    """The colours that the renderer would turn into these."""
    matte = colour - finish.gloss * light.highlight(mirrored)[:, None]
    return np.asarray(np.maximum(matte, 0) / light.shade(finish, normal)[:, None])


def fit_finish(cameras: list[Samples], light: Light, prior: Finish) -> Finish:
    """One shading for all cameras, in each of which every part may have a colour of its own."""
    if not sum(len(samples.part) for samples in cameras):
        return prior
    parts = np.concatenate([samples.part * len(cameras) + number for number, samples in enumerate(cameras)])
    group = np.unique(parts, return_inverse=True)[1]
    terms = np.vstack([light.terms(samples.normal) for samples in cameras])
    highlight = np.concatenate([light.highlight(samples.mirrored) for samples in cameras])
    seen = np.concatenate([brightness(samples.colour) for samples in cameras])
    # Dark parts show noise and gloss more than shading, and no part may outvote the others by its size.
    count = np.bincount(group)
    trust = (np.minimum(np.bincount(group, seen) / count / 80, 1) ** 2 / np.sqrt(count + 200))[group] + 1e-12
    shading, gloss, weights = np.array(prior.shading), prior.gloss, trust

    def mean(values: Array) -> Array:
        return np.asarray((np.bincount(group, values * weights) / np.bincount(group, weights))[group])

    for _ in range(5):
        target = np.log(np.maximum(seen - gloss * highlight, 0) + 5)
        rows = np.column_stack([term - mean(term) for term in terms.T])
        weighted = rows.T * weights / weights.sum()
        pull = weighted @ (target - mean(target) - rows @ prior.shading)
        shading = prior.shading + np.linalg.solve(weighted @ rows + STIFFNESS * np.eye(len(shading)), pull)
        error = target - mean(target) - rows @ shading
        weights = trust / (1 + (error / 0.2) ** 2)
        extra = np.clip(seen - np.exp(target - error) + 5, -40, 90)
        peak = highlight - mean(highlight)
        gloss = float(np.clip((peak @ (extra - mean(extra)) + 30 * prior.gloss) / (peak @ peak + 30), *GLOSS))
    return Finish(shading=tuple(shading), gloss=gloss)


def part_colours(
    samples: Samples, light: Light, finish: Finish, mesh: Mesh, fallback: Array, similar: float = SIMILAR_PAINT
) -> Array:
    """(parts, 3). A part that was barely seen gets the colour of those that the model paints alike, or its fallback."""
    colours, result = samples.unlit(light, finish), fallback.astype(float)
    paints, paint = np.unique(mesh.part_colours.round(), axis=0, return_inverse=True)
    seen = np.bincount(paint[samples.part], minlength=len(paints)) >= ENOUGH
    gaps = np.where(seen, unlike(paints[:, None], paints), 255)
    paint = np.where(gaps.min(axis=1) < similar, gaps.argmin(axis=1), np.arange(len(paints)))[paint]
    for groups in (paint, np.arange(len(paint))):
        for group in np.flatnonzero(np.bincount(groups[samples.part]) >= ENOUGH):
            result[groups == group] = np.median(colours[groups[samples.part] == group], axis=0)
    return result
