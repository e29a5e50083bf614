"""Holds each frame to the one before it, moved as the states say that things moved."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from datafarm.admission.render.ground import Ground
from datafarm.admission.render.tones import grown, offset, surprise, worst_patch
from datafarm.admission.render.tracing import DOUBTFUL, STILL, Layers, Tracer
from datafarm.admission.render.truth import FIRST_PROP, UNSURE, Sight
from datafarm.geometry.camera import Camera
from datafarm.kernels import kernel
from datafarm.records import Array

EDGE = 0.06
"""The change of tone over two pixels from which a pixel takes part in judging motion."""
NOISE, HUE_WEIGHT = 0.03, 0.15
"""Video keeps hues coarser and noisier than lightness."""
SLACK_PX, SLACK_PX_S = 0.6, 8.0
"""A miss is set against the motion that is due, and this much more. A fast fixed camera sees smaller steps."""
LEAST_EDGES, LEAST_PROP_EDGES, LEAST_FINGER_EDGES = 0.5, 1.5, 3.0
"""Added to that too, so that a few faint edges decide nothing."""
PROP_MOTION = 0.2
LAGS = np.arange(-3, 4)
LEAST_CROSSED_PX = 200
"""By outlines, over a whole episode."""
FROZEN_PACE, LEAST_MISSED = 0.25, 0.03
STALLED_PACE, STALLED_CHANGE = 0.05, 0.25
"""A frame that repeats the last has not changed in any other way either."""
RESTLESS_WORTH = 0.4
"""With the edges that were already moving, a jump counts this much: a background may shake all along."""
FARTHEST_PX = 16
CONTACT_PX = 16
"""A shadow is crisp only near what casts it, so a new edge that is farther from any body counts double."""


@dataclass(frozen=True)
class _Frame:
    tones: Array
    layers: Layers
    lightness: float


class Motion:
    def __init__(self, camera: Camera, ground: Ground, fingers: Array, fps: float) -> None:
        """`fingers` are the numbers of the links that the gripper's joint moves."""
        self._fingers, self._slack_px = fingers, min(SLACK_PX, SLACK_PX_S / fps) if camera.fixed else SLACK_PX
        self._tracer, self._fixed = Tracer(camera, ground), camera.fixed
        self._some = camera.pixels()[::12, ::12].astype(np.float32)
        self._last: _Frame | None = None
        self._restless = np.zeros(camera.size[::-1], bool)
        self._steps: list[dict[str, float]] = []
        self._recent: deque[tuple[Array, Array, Array]] = deque(maxlen=len(LAGS))
        self._by_lag, self._crossed = np.zeros(len(LAGS)), 0

    def see(self, tones: Array, sight: Sight) -> None:
        frame = _Frame(tones, Layers(sight), float(np.einsum("ij->", tones[..., 0])) / sight.labels.size)
        if self._last:
            self._steps.append(self._step(self._last, frame))
            self._time(self._last, frame)
        self._last = frame

    def row(self) -> dict[str, float]:
        if not self._steps:
            return {}
        steps = {name: np.array([step[name] for step in self._steps]) for name in self._steps[0]}
        return {
            "frozen_frames": steps["frozen"].sum(),
            "lag_frames": self._lag(),
            "motion": 1 / (1 + steps["slip"].max()),
            **{name: values.max() for name, values in steps.items() if name not in ("frozen", "slip")},
        }

    def _lag(self) -> float:
        """The camera of an arm that waits may see nothing move, and then nothing can be late in it."""
        if not self._fixed and self._crossed < LEAST_CROSSED_PX:
            return 0
        return LAGS[self._by_lag.argmax()] if self._by_lag.any() else np.nan

    def _step(self, before: _Frame, now: _Frame) -> dict[str, float]:
        trace = self._tracer.trace(before.layers, now.layers)
        past, expected = trace.past, trace.carry(before.tones)
        shift = offset(now.tones, expected, past >= DOUBTFUL)
        sight = now.layers.sight
        front = now.layers.front[0]
        # A shadow travels with its body: a fixed camera saw its edges move a frame ago, and a wrist's has them near.
        shadowy = self._restless if self._fixed else grown(front >= 0, 2 * CONTACT_PX)
        judged = past, trace.mixed, front, shadowy
        sums, in_shadows, changed = _sums(now.tones, expected, before.tones, shift, judged, len(sight.poses))
        jump = 0.0
        if self._fixed:
            jump = max(_jump(sums[-1]), RESTLESS_WORTH * _jump(sums[-1] + in_shadows))
            self._restless = grown(changed, 1)
        travel = cv2.absdiff(trace.where[::12, ::12], self._some)[past[::12, ::12] != STILL]
        radii = (past >= STILL) + (past == DOUBTFUL) * np.uint8(min(3 + travel.max(initial=0), FARTHEST_PX))
        found = surprise(now.tones, expected, shift, radii * ~trace.mixed)
        found[1] *= 2 - grown((sight.bodies >= 0) | sight.riders, CONTACT_PX).view(np.uint8)
        colour, sharp = worst_patch(found, self._fixed)
        # Auto-exposure answers a change of the view, and so keeps the picture's mean steadier than it would have been.
        change = np.abs(shift)
        change[0] = np.clip(np.sign(shift[0]) * (now.lightness - before.lightness), 0, change[0])
        return self._agreement(sums, sight.label_of) | {
            "background_jump": jump,
            "flicker": change.max(),
            "sudden_colour": colour,
            "sudden_edges": sharp,
        }

    def _agreement(self, sums: Array, labels: Array) -> dict[str, float]:
        """When only the fingers move, the rest of the arm would drown them, so they are also judged alone."""
        missed, due, followed, edges, changed = (sums[:-1] if self._fixed else sums).sum(axis=0)
        floor, fingers = self._slack_px**2 * edges + LEAST_EDGES, sums[self._fingers].sum(axis=0)
        # Where one body slides over another, what is due is a guess. It counts only if the rest misses too.
        sure = missed > LEAST_MISSED * due
        row = {
            "slip": max(
                missed / (due + floor), fingers[0] / (fingers[1] + SLACK_PX**2 * fingers[3] + LEAST_FINGER_EDGES)
            ),
            "pace_error": sure * abs(followed - due) / (due + floor),
            "frozen": sure and due > SLACK_PX**2 * edges + LEAST_EDGES and followed < FROZEN_PACE * due,
            "stalled": due * (abs(followed) < STALLED_PACE * due and changed < STALLED_CHANGE * due),
        }
        if not self._fixed:  # the shadows that cross a prop so close by would count
            return row | {"prop_jump": 0}
        props = [sums[labels == label].sum(axis=0) for label in range(FIRST_PROP, labels.max() + 1)]
        missed, due, _, edges, _ = np.reshape(props, (-1, 5)).T
        jumps = np.sqrt(missed / (PROP_MOTION * due + SLACK_PX**2 * edges + LEAST_PROP_EDGES))
        return row | {"prop_jump": jumps.max(initial=0)}

    def _time(self, before: _Frame, now: _Frame) -> None:
        """Is the picture's change where the outlines of the middle step moved, or of another?"""
        old, new = before.layers.sight.labels, now.layers.sight.labels
        crossed = np.flatnonzero((old != new) & (old != UNSURE) & (new != UNSURE))
        self._crossed += len(crossed)
        self._recent.append((before.tones, now.tones, crossed))
        if len(self._recent) == len(LAGS):
            middle = self._recent[len(LAGS) // 2][2]
            self._by_lag += [_change_at(first, second, middle) for first, second, _ in self._recent]


def _jump(sums: Array) -> float:
    """In pixels, about."""
    return float(np.sqrt(sums[0] / (sums[3] + LEAST_EDGES)))


@kernel
def _change_at(first: Array, second: Array, pixels: Array) -> float:
    one, other, total = first.reshape(-1), second.reshape(-1), 0.0
    for pixel in pixels:
        for c in range(3):
            total += abs(one[np.uint64(3 * pixel + c)] - other[np.uint64(3 * pixel + c)])
    return total


@kernel
def _sums(
    seen: Array, expected: Array, before: Array, shift: Array, judged: tuple[Array, ...], count: int
) -> tuple[Array, Array, Array]:
    """Over the edges of each body, and last the background's: the square of the miss, that of the change which is due,
    the change that was seen along it, the square of what one pixel of motion would change, and that of all change.

    Also the same for the shadowy background, which those leave out, and where the lightness has changed.
    """
    past, mixed, bodies, shadowy = judged
    (height, width), real = past.shape, np.float32
    sums, terms = np.zeros((count + 1, 5)), np.empty((5, width), np.float32)
    counts, restless = np.zeros(width, np.bool_), np.zeros(past.shape, np.bool_)
    ours, theirs, old = seen.reshape(-1), expected.reshape(-1), before.reshape(-1)
    for y in range(height):
        for x in range(width):
            light = np.uint64(3 * (y * width + x))
            restless[y, x] = abs(ours[light] - old[light] - shift[0]) > real(EDGE)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            missed = due = followed = edge = changed = real(0)
            for c in range(3):
                at = 3 * (y * width + x) + c
                across = theirs[np.uint64(at + 3)] - theirs[np.uint64(at - 3)]
                down = theirs[np.uint64(at + 3 * width)] - theirs[np.uint64(at - 3 * width)]
                change = ours[np.uint64(at)] - shift[c] - old[np.uint64(at)]
                step, weight = theirs[np.uint64(at)] - old[np.uint64(at)], real(HUE_WEIGHT if c else 1.0)
                missed, due = missed + weight * (change - step) * (change - step), due + weight * step * step
                followed, edge = followed + weight * change * step, edge + weight * (across * across + down * down)
                changed += weight * change * change
            terms[0, x], terms[1, x], terms[2, x] = max(missed - real(NOISE**2), real(0)), due, followed
            terms[3, x], terms[4, x] = edge * real(1 / 8), max(changed - real(NOISE**2), real(0))
            counts[x] = max(edge, due) > real(EDGE**2)
        for x in range(1, width - 1):
            if counts[x] and past[y, x] >= STILL:
                group = np.uint32(bodies[y, x] if bodies[y, x] >= 0 else count - 1 + shadowy[y, x])
                sums[group, 0] += 0 if mixed[y, x] else terms[0, x]
                for term in range(1, 5):
                    sums[group, term] += terms[term, x]
    return sums[:count], sums[count], restless
