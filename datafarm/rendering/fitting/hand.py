"""Cuts the hand out of its own camera's frames."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from datafarm.geometry.poses import inverse
from datafarm.records import Array
from datafarm.rendering.backdrops import sampled
from datafarm.rendering.cutout import REACH, Cutouts, closeness, light_on
from datafarm.rendering.fitting.footage import Footage
from datafarm.rendering.fitting.pictures import consensus, grown, levels, shrunk, spread
from datafarm.rendering.fitting.survey import Survey
from datafarm.rendering.relief import Lens, Relief

OPENINGS, FEWEST_FRAMES, MOST_FRAMES = 3, 4, 24
ALIKE = 0.006
"""Openings are alike if no link differs by more than this share of the robot's reach."""
BESIDE = (0.04, 0.022, 0.012, 0.008)
"""In each round, how far from the outline the scene's colour is taken, as a share of the picture's width."""
SAME_PLACE, MARGIN = 0.006, 0.05
"""As shares of that width."""
AMONG = 0.85
LEAST_KEPT, LARGE_LINK = 0.75, 0.15
TELLING_LEVELS = 30
CLEARLY = (0.25, 0.7)
"""The cover under which the model is cut away, and over which it is added to. A shaded side looks half covered."""
DOUBT = 1.0
"""The weight of the outline so far, against frames that each weigh up to 1."""


@dataclass(frozen=True)
class _Stack:
    """Frames with the hand brought to one opening, (frames, height, width, ...)."""

    real: Array
    modelled: Array
    """The drawn hand's colours, continued past its outline."""
    lights: Array
    trust: Array


def cut_out(footage: Footage, survey: Survey, gains: Array, drawn: Array) -> Cutouts | None:
    """`drawn` is the model's hand in each frame, as RGBA. None if the fingers never rest at an opening."""
    take, mesh = survey.take, survey.mesh.select(footage.robot.hand[survey.mesh.face_body])
    lens, poses = Lens(take.camera), inverse(take.base_from_camera)[:, None] @ take.poses
    reliefs = [Relief.of(mesh, each[: footage.links], lens) for each in poses]
    places = poses[:, np.unique(mesh.body), :3] @ [*np.full(3, 0.03 * footage.reach_m), 1]
    gaps = np.linalg.norm(places[:, None] - places, axis=-1).max(axis=2) / footage.reach_m
    # A prop among the fingers hides them and shades them, and is not quite where the rig has it.
    among = [take.raster(footage.props, at).nearness > AMONG * reliefs[at].nearness for at in range(len(take))]
    hidden = [
        grown(near | movers & near.any(), take.px(MARGIN)) for near, movers in zip(among, survey.movers, strict=True)
    ]
    colours = [levels(spread(each[..., :3], each[..., 3] > 250)) for each in drawn]

    def stacked(opening: int) -> _Stack:
        columns = []
        for at in np.argsort(gaps[opening], kind="stable")[:MOST_FRAMES]:
            there, shift_px, shown = reliefs[opening].found_in(reliefs[at])
            bare = sampled(hidden[at].view(np.uint8), there) == 0
            real = levels(sampled(take.frames[at], there, cv2.INTER_CUBIC) / gains[at])
            trust = closeness(shift_px / take.px(SAME_PLACE)) * shown * bare
            modelled, light = sampled(colours[at], there), sampled(light_on(drawn[at], take.camera.size), there)
            columns.append((real, modelled, light, trust))
        return _Stack(*map(np.stack, zip(*columns, strict=True)))

    cuts = {at: _cut(stacked(at), reliefs[at].gap_px == 0) for at in _openings(gaps) if drawn[at, ..., 3].any()}
    cuts = {at: cut for at, cut in cuts.items() if _whole(cut[0][..., 3] / 255, reliefs[at])}
    if not cuts:
        return None
    return Cutouts(poses[list(cuts), : footage.links], *map(np.stack, zip(*cuts.values(), strict=True)))


def _whole(alpha: Array, relief: Relief) -> bool:
    """A cut that has lost much of a large link went wrong."""
    links = relief.body[relief.gap_px == 0]
    sizes, kept = np.bincount(links), np.bincount(links, alpha[relief.gap_px == 0])
    return bool((kept >= LEAST_KEPT * sizes)[sizes > LARGE_LINK * len(links)].all())


def _openings(gaps: Array) -> list[int]:
    """The frames that most others are like."""
    chosen: list[int] = []
    left = np.ones(len(gaps), bool)
    while len(chosen) < OPENINGS and (counts := left * ((gaps < ALIKE) @ left.astype(int))).max() >= FEWEST_FRAMES:
        chosen.append(int(((counts >= FEWEST_FRAMES) * (np.exp(-3 * gaps / ALIKE) @ left)).argmax()))
        left &= gaps[chosen[-1]] > 2 * ALIKE
    return chosen


def _cut(stack: _Stack, model: Array) -> tuple[Array, Array, Array]:
    """An RGBA picture, the light on the model that goes with it, and how well it is known."""
    width, mask = model.shape[1], model
    surely, at_most = shrunk(model, round(REACH * width)), grown(model, round(REACH * width) - 2)
    for beside in BESIDE:
        cover = _cover(stack, mask, max(round(beside * width), 2))
        solid = (cv2.GaussianBlur(cover, (0, 0), 0.003 * width) > np.where(model, *CLEARLY)) & at_most | surely
        solid = cv2.medianBlur(solid.view(np.uint8), 2 * round(0.006 * width) + 1) > 0
        # A bright screw looks like a bright table, but is shut in. Nor is anything hand that is not joined to it.
        solid = ~ndimage.binary_propagation(~solid & ~model, mask=~solid)
        mask = ndimage.binary_propagation(solid & shrunk(model, 2), mask=solid)
    edge = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.003 * width)
    alpha = cv2.GaussianBlur(np.clip(cover, 3 * edge - 2, 3 * edge).clip(0, 1), (0, 0), 0.4)

    light = np.average(stack.lights, axis=0, weights=stack.trust + 1e-9).astype(np.float32)
    colour = consensus(levels(stack.real * (light / stack.lights)[..., None]), stack.trust)
    known = cv2.GaussianBlur(np.clip(stack.trust.sum(axis=0) - FEWEST_FRAMES / 2, 0, 1), (0, 0), 0.005 * width)
    return levels(np.dstack([spread(colour, shrunk(alpha > 0.8, 1)), 255 * alpha])), light, levels(510 * known - 255)


def _cover(stack: _Stack, mask: Array, beside_px: int) -> Array:
    """From 0 where a pixel keeps showing the scene beside the mask, to 1 where it has the hand's colour."""
    before = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.7)
    band = grown(mask, beside_px) & ~shrunk(mask, 2 * beside_px)
    rows, columns = ndimage.distance_transform_edt(grown(mask, beside_px), return_indices=True)[1][:, band]
    scene = np.stack([cv2.medianBlur(picture, 3)[rows, columns] for picture in stack.real]).astype(np.float32)
    span, seen = stack.modelled[:, band] - scene, stack.real[:, band] - scene
    contrast = (span**2).mean(axis=2) + 1e-6
    shares = np.clip((seen * span).mean(axis=2) / contrast, 0, 1)
    neither = ((seen - shares[..., None] * span) ** 2).mean(axis=2)
    weights = stack.trust[:, band] * contrast / (contrast + TELLING_LEVELS**2 + 10 * neither)
    shares, weights = np.vstack([shares, before[band]]), np.vstack([weights, np.full(band.sum(), DOUBT)])
    before[band] = np.quantile(shares, 0.5, axis=0, weights=weights, method="inverted_cdf")
    return before
