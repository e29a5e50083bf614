"""Cuts the hand out of its own camera's frames."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from datafarm.geometry.poses import inverse
from datafarm.records import Array
from datafarm.rendering.backdrops import sampled
from datafarm.rendering.cutout import REACH, Cutout, closeness, light_on
from datafarm.rendering.fitting.footage import Footage
from datafarm.rendering.fitting.pictures import consensus, grown, levels, shrunk, spread
from datafarm.rendering.fitting.survey import Survey
from datafarm.rendering.relief import Lens, Relief

FEWEST_FRAMES, MOST_FRAMES = 4, 24
ALIKE = 0.006
"""Openings are alike if no link differs by more than this share of the robot's reach."""
BESIDE = (0.04, 0.022, 0.012, 0.008)
"""In each round, how far from the outline the scene's colour is taken, as a share of the picture's width."""
SAME_PLACE, MARGIN = 0.006, 0.05
"""As shares of that width."""
AMONG = 0.85
LEAST_OVERLAP = 0.85
"""Of the cut and the model. A hand that is further from its model would not hold things where the model does."""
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


def cut_out(footage: Footage, survey: Survey, gains: Array, drawn: Array) -> Cutout | None:
    """`drawn` is the model's hand in each frame, as RGBA. None if the fingers never rest, or the cut is poor."""
    take, robot = survey.take, footage.robot
    mesh = survey.mesh.select(np.isin(survey.mesh.face_body, robot.hand_with(take.camera)))
    lens, poses = Lens(take.camera), inverse(take.base_from_camera)[:, None] @ take.poses[:, : footage.links]
    places = poses[:, np.unique(mesh.body), :3] @ [*np.full(3, 0.03 * footage.reach_m), 1]
    apart = np.linalg.norm(places[:, None] - places, axis=-1).max(axis=2) / footage.reach_m
    rests = ((apart < ALIKE).sum(axis=1) >= FEWEST_FRAMES) & drawn[..., 3].any(axis=(1, 2))
    if not rests.any():
        return None
    # Open fingers hide neither each other nor anything that they hold.
    widest = np.where(rests, robot.finger_gap(take.poses, robot.arm_of(take.camera.mount)), -np.inf).argmax()
    chosen = (rests * (apart[widest] < ALIKE) * np.exp(-3 * apart / ALIKE).sum(axis=1)).argmax()
    relief, columns = Relief.of(mesh, poses[chosen], lens), []
    for at in np.argsort(apart[chosen], kind="stable")[:MOST_FRAMES]:
        there, shift_px, shown = relief.found_in(own := Relief.of(mesh, poses[at], lens))
        # A prop among the fingers hides them and shades them, and is not quite where the rig has it.
        among = take.raster(footage.props, at).nearness > AMONG * own.nearness
        bare = sampled(grown(among | survey.movers[at] & among.any(), take.px(MARGIN)).view(np.uint8), there) == 0
        real = levels(sampled(take.frames[at], there, cv2.INTER_CUBIC) / gains[at])
        modelled = sampled(levels(spread(drawn[at, ..., :3], drawn[at, ..., 3] > 250)), there)
        light = sampled(light_on(drawn[at], take.camera.size), there)
        columns.append((real, modelled, light, closeness(shift_px / take.px(SAME_PLACE)) * shown * bare))
    model = relief.gap_px == 0
    cutout = Cutout(poses[chosen], *_cut(_Stack(*map(np.stack, zip(*columns, strict=True))), model))
    cut = cutout.picture[..., 3] > 127
    return cutout if (cut & model).sum() > LEAST_OVERLAP * (cut | model).sum() else None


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
