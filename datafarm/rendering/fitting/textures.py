"""Paints a mesh with the pixels that a camera saw on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from datafarm.geometry.mesh import Mesh
from datafarm.geometry.poses import inverse
from datafarm.records import Array
from datafarm.rendering.backdrops import sampled
from datafarm.rendering.fitting.atlas import unwrap
from datafarm.rendering.fitting.finishes import mirror, unlit
from datafarm.rendering.fitting.footage import Take
from datafarm.rendering.fitting.pictures import consensus, levels, sharpened, shrunk, spread, unlike
from datafarm.rendering.light import Finish, Light
from datafarm.rendering.skin import STILL, Skin, corner_normals, unit

TEXEL_PX = 0.8
RIM, FOREIGN = 0.02, 40
"""Within this share of the picture's width from the arm's outline, a colour this unlike its part's is background."""
STRAY, SQUARELY = 15, 0.45
"""For patterned things: the levels by which a view is unlike the rest, and the least cosine at which it counts."""
DOUBTED = 2.5
HEADROOM = 2
"""Unlit colours can pass 255, so they are stored divided by this."""
FADE_TEXELS, MARKING_TEXELS, LIGHT_TEXELS = 3.0, 8.0, 14.0


@dataclass(frozen=True)
class View:
    take: Take
    index: int
    gain: Array
    """What the frame is divided by: (3,), or one for every pixel."""
    usable: Array
    """(height, width)."""
    trust: float = 1.0


def painted(
    mesh: Mesh, views: Sequence[View], light: Light, finish: Finish, props: bool = False, patterned: Sequence[int] = ()
) -> Skin:
    """Each texel holds what most of its views agree on, over the colour of its part.

    The `patterned` bodies may have several colours.
    """
    normals = corner_normals(mesh)
    seen = np.zeros(len(mesh.faces) + 1, bool)
    texel_m: Array = np.full(len(mesh.part_colours), 0.01)
    for view in views:
        found = view.take.raster(mesh, view.index)
        face = found.face[view.usable & found.mask]
        seen[face] = True
        pixel_m = found.depth[view.usable & found.mask] / view.take.camera.focal_px[0]
        count, total = (np.bincount(mesh.part[face], values, len(texel_m)) for values in (None, pixel_m))
        texel_m = np.where(count > 0, np.minimum(texel_m, TEXEL_PX * total / np.maximum(count, 1)), texel_m)
    if not seen.any():
        return Skin.plain(mesh)
    atlas = unwrap(mesh, seen[:-1], texel_m)
    covered = atlas.face >= 0
    face = atlas.face[covered]
    body, plain = mesh.face_body[face], mesh.part_colours[mesh.part[face]]
    normal = unit(normals[face].mean(axis=1))

    stack, weights = np.zeros((len(views), len(face), 3), np.uint8), np.zeros((len(views), len(face)), np.float32)
    for number, view in enumerate(views):
        texels, colour, weight, pixels = _look(view, mesh, atlas.points, normal, body, light, finish, patterned)
        odd = (body[texels] != STILL) & (unlike(colour, plain[texels]) > (FOREIGN / 2 if props else FOREIGN))
        foreign = _spilled(view, mesh, pixels, odd)
        stack[number, texels], weights[number, texels] = levels(colour / HEADROOM), weight * ~foreign
    detail, known = np.zeros((*covered.shape, 3), np.float32), np.zeros(covered.shape, np.float32)
    count = (weights > 0).sum(axis=0)
    if (own := np.isin(body, patterned)).any():
        _level(stack, weights, own, covered)
    # A thing's shape is only roughly right, so its views do not agree, and the best one must win.
    rough, best = (body == STILL) | props, (weights / (weights.max(axis=0) + 1e-20)) ** 10
    colours = np.einsum("nt,ntc->tc", best, stack) / (best.sum(axis=0)[:, None] + 1e-20)
    colours[~rough] = consensus(stack[:, ~rough], weights[:, ~rough])
    marks = HEADROOM * colours - plain
    # On a link, what its views do not agree on is a reflection, a cable or a miss, and would look like dirt.
    doubt = HEADROOM * np.average(np.stack([unlike(each, colours) for each in stack]), axis=0, weights=weights + 1e-20)
    strength = np.square(unlike(marks, np.zeros(3)))
    detail[covered] = marks * np.where(rough, 1, strength / (strength + np.square(DOUBTED * doubt) + 1e-6))[:, None]
    known[covered] = np.where(rough, count > 0, np.minimum(count / 4, 1))
    bodies = np.where(covered, mesh.face_body[atlas.face], -1)
    if props:  # they will be turned to other lights, so of a plain one only the markings are kept
        detail -= _smoothed(detail, known, MARKING_TEXELS) * ~np.isin(bodies, patterned)[..., None]
    ways = np.vstack([np.eye(3), -np.eye(3)])
    sides = np.where(
        np.isin(bodies, patterned), 6 * bodies + (mesh.face_vectors @ ways.T).argmax(axis=1)[atlas.face], -1
    )
    for side in np.unique(sides[(sides >= 0) & (known > 0)]):  # what was not seen of a side is like the rest of it
        (box,) = ndimage.find_objects((sides == side).astype(int))
        own = sides[box] == side
        detail[box][own], known[box][own] = spread(detail[box], known[box] * own)[own], 1

    detail = known[..., None] * detail + (1 - known[..., None]) * _smoothed(detail, known, FADE_TEXELS)
    detail[:2] = 0
    return Skin(mesh, normals, atlas.texels, detail.round().astype(np.float32))


def _spilled(view: View, mesh: Mesh, pixels: Array, odd: Array) -> Array:
    """Which of the odd colours are the background's, since they reach the outline. A screw beside it does not."""
    moving, (x, y) = view.take.raster(mesh, view.index).bodies(mesh) > STILL, pixels
    passable = ~shrunk(moving, view.take.px(RIM))
    passable[y[~odd], x[~odd]] = False
    return np.asarray(odd & ndimage.binary_propagation(~moving, mask=passable)[y, x])


def _level(stack: Array, weights: Array, own: Array, covered: Array) -> None:
    """Gives these texels one light in all views, so that no seam shows where the best view changes.

    The light is the views' mean, and the closest views, which are full of the hand's shadow and its mirror image, lose
    their lead.
    """
    lights = np.zeros((len(stack), own.sum(), 3), np.float32)
    usual = np.median(weights[weights > 0]) if weights.any() else 0
    for colours, weight, light in zip(stack, weights, lights, strict=True):
        picture, known = np.zeros((*covered.shape, 3), np.float32), np.zeros(covered.shape, np.float32)
        picture[covered], known[covered] = colours, own & (weight > 0)
        share = cv2.GaussianBlur(known, (0, 0), LIGHT_TEXELS)
        light[:] = (cv2.GaussianBlur(picture * known[..., None], (0, 0), LIGHT_TEXELS) / (share[..., None] + 1e-6))[
            covered
        ][own]
        weight[own] = np.minimum(weight[own], usual) * share[covered][own] ** 2
    # A view that is unlike the others there has caught something else, past an edge.
    weights[:, own] /= (
        1 + (unlike(lights, consensus(levels(lights), (weights[:, own] > 0).astype(np.float32))) / STRAY) ** 4
    )
    votes = (weights[:, own] / (weights[:, own].sum(axis=0) + 1e-20))[..., None]
    stack[:, own] = levels(stack[:, own] * (((votes * lights).sum(axis=0) + 2) / (lights + 2)))


def _smoothed(detail: Array, known: Array, blur: float) -> Array:
    """It fades to 0 away from what is known."""
    share = cv2.GaussianBlur(known, (0, 0), blur)[..., None]
    return np.asarray(cv2.GaussianBlur(detail * known[..., None], (0, 0), blur) / np.maximum(share, 0.1))


def _look(
    view: View,
    mesh: Mesh,
    points: Array,
    normals: Array,
    body: Array,
    light: Light,
    finish: Finish,
    patterned: Sequence[int],
) -> tuple[Array, Array, Array, Array]:
    """The texels that a view sees, with their unlit colours, their weights, and their pixels."""
    take, eye = view.take, view.take.base_from_camera[view.index]
    found, camera = take.raster(mesh, view.index), take.camera
    local, turned = np.empty_like(points), np.empty_like(normals)
    for link in np.unique(body):
        camera_from_link, own = inverse(eye) @ take.poses[view.index, link], body == link
        local[own] = points[own] @ camera_from_link[:3, :3].T + camera_from_link[:3, 3]
        turned[own] = normals[own] @ camera_from_link[:3, :3].T
    sight = unit(local)
    facing = -np.einsum("ij,ij->i", sight, turned)
    texels = np.flatnonzero((facing > np.where(np.isin(body, patterned), SQUARELY, 0.15)) & camera.sees(local))
    pixels, depth = camera.project(local[texels]), local[texels, 2]
    x, y = np.round(pixels).astype(int).T
    pixel_m = depth / camera.focal_px[0]
    visible = np.abs(found.depth[y, x] - depth) < 0.001 + 1.5 * pixel_m / facing[texels]
    bodies = found.bodies(mesh)
    arm = bodies > STILL
    inside = np.where(arm, shrunk(arm, take.px(0.003)), shrunk(~arm, take.px(RIM)))
    for own in (bodies == each for each in patterned):  # no colour tells its edge from what lies beside it
        inside[own] = shrunk(own, take.px(RIM))[own]
    kept = visible & (view.usable & inside)[y, x]
    texels, pixels, x, y = texels[kept], pixels[kept], x[kept], y[kept]

    picture = sharpened(take.frames[view.index] / view.gain)
    where = np.resize(pixels, (len(pixels) // 1000 + 1, 1000, 2)).astype(np.float32)
    colour = sampled(picture, where, cv2.INTER_CUBIC).reshape(-1, 3)[: len(pixels)]
    normal = turned[texels] @ eye[:3, :3].T
    colour = unlit(colour, normal, mirror(sight[texels] @ eye[:3, :3].T, normal), light, finish)
    return texels, colour, view.trust * facing[texels] / pixel_m[kept], np.stack([x, y])
