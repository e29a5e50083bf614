"""All of a recording's cameras, and the reading of its joint values that they bear out."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace

import cv2
import numpy as np

from datafarm.errors import InputError
from datafarm.geometry.camera import BASE
from datafarm.grounding.arm import ARM, JOINTS, Arm
from datafarm.grounding.arm_outline import ArmOutline, Evidence, aligned, outline_frames
from datafarm.grounding.edges import EdgeFinder
from datafarm.grounding.fixed_camera import FixedFit
from datafarm.grounding.fixed_search import search_fixed
from datafarm.grounding.flow import FLOW_SIDE_PX, Flow, measure_flow
from datafarm.grounding.footage import Footage, lab, load_footage
from datafarm.grounding.hints import Lens
from datafarm.grounding.leader import follower
from datafarm.grounding.solver import Spread, Term, Values
from datafarm.grounding.tracks import Tracks, track_term
from datafarm.grounding.view import ASPECT, View
from datafarm.grounding.wrist_camera import WristFit
from datafarm.recording.clips import Clip
from datafarm.records import Array

FRAMES, READING_ROUNDS = 20, 3
USUAL_FOCALS, SURE_AGREEMENT = (0.75, 0.5, 1.1), 0.4
"""In picture widths, and the share of the outline on real edges below which they are tried."""
CLEAR_LEAD = 0.02
"""By how much one system of units must fit the outline better than the next."""


@dataclass(frozen=True)
class Cameras:
    arm: Arm
    views: tuple[View, ...]
    values: Values
    tracks: dict[str, Tracks]
    """By the key of each wrist camera."""
    others: tuple["Cameras", ...] = ()
    """Further episodes, whose own values do not count."""
    known: tuple[Spread, Values] | None = None
    """What an earlier recording showed of the same cameras."""
    spread: Spread | None = None
    """Of the latest fit."""

    @property
    def blocks(self) -> list[str]:
        return [*JOINTS, *(view.block for view in self.views)]

    def refined(
        self, height_m: float, evidence: list[Evidence], terms: list[Term], free: list[str], reaches: list[float]
    ) -> "Cameras":
        """Fit all cameras and the joints' zeros and gains together, along with any other evidence and unknowns."""
        evidence, terms, blocks = list(evidence), list(terms), [*self.blocks, *free]
        for take in (self, *self.others):
            for view in take.views:
                evidence.append(ArmOutline(take.arm, EdgeFinder(view, outline_frames(take.arm, view, FRAMES)[0])))
                if view.key in take.tracks:
                    terms.append(track_term(take.arm, view, take.tracks[view.key], height_m))
        if self.known:
            terms.append(self.known[0].prior(self.known[1]))
        else:
            terms += [self.arm.prior, *(view.nearest_prior(self.values) for view in self.views)]
        values, last = aligned(self.values, evidence, terms, blocks, reaches)
        return replace(self, values=values, spread=Spread.at(values, last, blocks))


def watch(arm: Arm, key: str, clip: Clip, lens: Lens | None) -> tuple[View, Flow]:
    footage = load_footage(clip)
    flow = measure_flow(arm, footage)
    mount = BASE if _stands_still(footage, flow) else arm.robot.description.wrist_link
    return View(key, footage, mount, lens), flow


def _stands_still(footage: Footage, flow: Flow) -> bool:
    """A fixed camera keeps most of its edges in place, and little of its picture flows."""

    def edges(picture: Array) -> Array:
        small = lab(cv2.resize(picture, footage.size_at(160), interpolation=cv2.INTER_AREA))[..., 0]
        return np.asarray(np.hypot(*np.gradient(cv2.GaussianBlur(small, (0, 0), 1))) + 1e-6)

    usual = edges(footage.median)
    kept = [np.minimum(usual, now).sum() / now.sum() for now in map(edges, footage.frames[flow.pairs[:, 0]])]
    flowing = (np.linalg.norm(flow.vectors[..., :2], axis=-1) * FLOW_SIDE_PX > 0.5).mean(axis=(1, 2))
    return bool(np.median(kept) - np.median(flowing) > 0.2)


def fit_fixed(arms: list[Arm], views: list[View], flows: dict[str, Flow], pool: Executor) -> tuple[Cameras, bool]:
    """The fixed cameras, and whether the pictures clearly chose among the systems of units."""
    if not views:
        raise InputError(
            "Every camera of this recording moves. Record again with at least one fixed camera that sees the arm."
        )
    arm = arms[0]
    fits = [FixedFit(arm, view) for view in views]
    starts = list(pool.map(lambda view: search_fixed(arm, view, flows[view.key], view.known_focal), views))
    found = [fit.best(arm, each, pool) for fit, each in zip(fits, starts, strict=True)]
    arm, found, clear = _read(arms, arm, fits, starts, found, pool)
    better = [
        _with_usual_lenses(arm, fit, flows[fit.view.key], each, pool) for fit, each in zip(fits, found, strict=True)
    ]
    better = [follower(arm, fit, flows[fit.view.key], each, pool) for fit, each in zip(fits, better, strict=True)]
    if any(new is not old for new, old in zip(better, found, strict=True)):  # a poor camera may have chosen wrongly
        arm, found, clear = _read(arms, arm, fits, [[] for _ in fits], better, pool)
    blocks = {view.block: values[view.block] for view, values in zip(views, found, strict=True)}
    zeros = arm.uncorrected | {ARM: np.mean([values[ARM] for values in found], axis=0)}
    return Cameras(arm, tuple(views), blocks | zeros, {}).refined(0, [], [], [], [4, 2]), clear


def _read(
    arms: list[Arm], arm: Arm, fits: list[FixedFit], starts: list[list[Array]], found: list[Values], pool: Executor
) -> tuple[Arm, list[Values], bool]:
    """The reading that these cameras bear out, the cameras under it, and whether it won clearly."""
    clear = True
    # A reading that is tried with a camera fitted to a wrong one can lose, so the winner's camera tries them again.
    for _ in range(READING_ROUNDS if len(arms) > 1 else 0):
        fit, values = max(zip(fits, found, strict=True), key=lambda pair: pair[0].score(arm, pair[1]))
        before, (arm, clear) = arm, _best_reading(arms, fit, values, pool)
        if arm is before:
            break
        again = ([*each[:1], values[fit.view.block]] for fit, each, values in zip(fits, starts, found, strict=True))
        found = [fit.best(arm, each, pool) for fit, each in zip(fits, again, strict=True)]
    return arm, found, clear


def _with_usual_lenses(arm: Arm, fit: FixedFit, flow: Flow, values: Values, pool: Executor) -> Values:
    """Where the arm moves in one plane, its flow fits a far camera with a long lens best. So a poor fit tries again."""
    for focal in () if fit.view.lens else USUAL_FOCALS:
        if fit.score(arm, values) < SURE_AGREEMENT:
            other = fit.best(arm, search_fixed(arm, fit.view, flow, focal), pool)
            values = max(values, other, key=lambda each: fit.score(arm, each))
    return values


def _best_reading(arms: list[Arm], fit: FixedFit, values: Values, pool: Executor) -> tuple[Arm, bool]:
    scores = list(pool.map(lambda arm: fit.score(arm, fit.refined(arm, values | arm.uncorrected)), arms))
    best = arms[int(np.argmax(scores))]
    rivals = [score for score, arm in zip(scores, arms, strict=True) if arm.units != best.units]
    return best, max(scores) - max(rivals, default=0) > CLEAR_LEAD


def add_wrist(cameras: Cameras, view: View, number: int, free: Array, height_m: float) -> Cameras:
    """On the arm of this number. One of two is fitted in its own frame."""
    arm, values, robot = cameras.arm, cameras.values, cameras.arm.robot
    if len(robot.arms) == 2:
        height_m -= arm.bases(values)[number, 2, 3]
        arm = arm.alone(number, values)
        values = arm.uncorrected
    fit = WristFit(arm, view, free, height_m)
    # Pictures of one size have been through the same resizing, and a fixed camera shows that more clearly.
    twins = [each for each in cameras.views if each.footage.full_size == view.footage.full_size and not view.lens]
    aspects = [view.nearest_aspect(cameras.values[twins[0].block][ASPECT])] if twins else view.aspects
    values = cameras.values | {view.block: fit.best(values, aspects)[view.block]}
    mounted = replace(view, mount=robot.links[robot.wrist(number)])
    return Cameras(cameras.arm, (*cameras.views, mounted), values, cameras.tracks | {view.key: fit.tracks})
