"""Holds each frame to the one before it, moved as the states say that things moved."""

from collections import deque
from dataclasses import dataclass

import cv2
import numba
import numpy as np

from datafarm.admission.render.ground import Ground
from datafarm.admission.render.tones import grown, offset, surprise, warped, worst_patch
from datafarm.admission.render.tracing import DOUBTFUL, STILL, Layers, Tracer
from datafarm.admission.render.truth import FIRST_PROP, UNSURE, Sight
from datafarm.geometry.camera import Camera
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
        self._changes: deque[tuple[Array, Array]] = deque(maxlen=len(LAGS))
        self._by_lag, self._crossed = np.zeros(len(LAGS)), 0

    def see(self, tones: Array, sight: Sight) -> None:
        frame = _Frame(tones, Layers(sight), cv2.mean(tones)[0])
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
        past, expected = trace.past, warped(before.tones, trace.where)
        shift = offset(now.tones, expected, past >= DOUBTFUL)
        sight = now.layers.sight
        front = now.layers.front[0]

        def summed(judged: Array) -> Array:
            return _sums(now.tones, expected, before.tones, shift, judged, trace.mixed, front, len(sight.poses))

        # A shadow travels with its body: a fixed camera saw its edges move a frame ago, and a wrist's has them near.
        shadowy = self._restless if self._fixed else grown(front >= 0, 2 * CONTACT_PX)
        sums, jump = summed(past * ((front >= 0) | ~shadowy)), 0.0
        if self._fixed:
            jump = max(_jump(sums[-1]), RESTLESS_WORTH * _jump(summed(past * (front < 0))[-1]))
            self._restless = grown(np.abs(now.tones[..., 0] - before.tones[..., 0] - shift[0]) > EDGE, 1)
        travel = cv2.absdiff(trace.where[::12, ::12], self._some)[past[::12, ::12] != STILL]
        radii = np.array([0, min(3 + travel.max(initial=0), FARTHEST_PX), 1, 1], np.uint8).take(past * ~trace.mixed)
        found = surprise(now.tones, expected, shift, radii)
        found[..., 1] *= 2 - grown((sight.bodies >= 0) | sight.riders, CONTACT_PX).view(np.uint8)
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
        change = cv2.transform(cv2.absdiff(before.tones, now.tones), np.ones((1, 3))).ravel()
        self._crossed += len(crossed)
        self._changes.append((change, crossed))
        if len(self._changes) == len(LAGS):
            self._by_lag += [change[self._changes[len(LAGS) // 2][1]].sum() for change, _ in self._changes]


def _jump(sums: Array) -> float:
    """In pixels, about."""
    return float(np.sqrt(sums[0] / (sums[3] + LEAST_EDGES)))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sums(
    seen: Array, expected: Array, before: Array, shift: Array, past: Array, mixed: Array, bodies: Array, count: int
) -> Array:
    """Over the edges of each body, and last the background's: the square of the miss, that of the change which is due,
    the change that was seen along it, the square of what one pixel of motion would change, and that of all change."""
    sums = np.zeros((count, 5))
    for y in range(1, past.shape[0] - 1):
        for x in range(1, past.shape[1] - 1):
            if past[y, x] >= STILL:
                missed = due = followed = edge = changed = 0.0
                for c in range(3):
                    across = expected[y, x + 1, c] - expected[y, x - 1, c]
                    down = expected[y + 1, x, c] - expected[y - 1, x, c]
                    change, step = seen[y, x, c] - shift[c] - before[y, x, c], expected[y, x, c] - before[y, x, c]
                    weight = HUE_WEIGHT if c else 1.0
                    missed, due = missed + weight * (change - step) ** 2, due + weight * step * step
                    followed, edge = followed + weight * change * step, edge + weight * (across**2 + down**2)
                    changed += weight * change * change
                if max(edge, due) > EDGE**2:
                    group = bodies[y, x]
                    sums[group, 0] += 0 if mixed[y, x] else max(missed - NOISE**2, 0)
                    sums[group, 1] += due
                    sums[group, 2] += followed
                    sums[group, 3] += edge / 8
                    sums[group, 4] += max(changed - NOISE**2, 0)
    return sums
