"""Finds the lamps from the shadows that move over the surface."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from scipy.optimize import least_squares, minimize, nnls

from datafarm.geometry.mesh import Mesh
from datafarm.geometry.poses import inverse, transform
from datafarm.records import Array, Vector3
from datafarm.rendering.backdrops import sampled
from datafarm.rendering.fitting.footage import Footage
from datafarm.rendering.fitting.pictures import brightness
from datafarm.rendering.light import Lamp, Light, dimmed
from datafarm.rendering.shadows import Window, blocked

MOST_LAMPS = 4
"""Besides the sky. Each costs time in every frame."""
FRAMES, CELLS, SAMPLES = 14, 128, 40_000
WORTHWHILE = 0.015
"""The share of the unexplained variance that a further lamp must remove."""
SKY_SOFTNESS, SKY = 0.5, 0.4
"""At least this much of the light that no lamp explains comes from all around. It darkens the foot of an object."""
MOST_TILT = 1.7
"""The tangent of a lamp's angle from straight above."""
DISTANCES, SOFTNESSES = (1.2, 6.0), (0.015, 0.5)
"""A lamp's height is in reaches of the robot."""


class Evidence:
    """The logarithm of brightness on the surface, less each spot's own colour and each frame's exposure."""

    def __init__(self, footage: Footage, clear: Mapping[str, Array], caster: Mesh) -> None:
        count = len(footage.exact)
        chosen = np.unique(np.linspace(0, count - 1, FRAMES).astype(int))
        self.window = Window(np.array(footage.dome.focus), 1.1 * footage.reach_m, CELLS)
        self.faces, self.vertices = caster.faces, [footage.placed(caster, index) for index in chosen]
        points = self.window.points()
        known: Array = np.zeros((CELLS, CELLS), np.uint8)
        cv2.fillPoly(known, [self.window.cells(np.array(footage.rig.surface.outline)).astype(np.int32)], (1,))
        known = cv2.dilate(known, np.ones((CELLS // 6,) * 2, np.uint8))
        places, colours = [], []
        for number, (key, take) in enumerate(footage.takes.items()):
            for slot, index in enumerate(chosen):
                local = transform(inverse(take.base_from_camera[index]), points)
                pixels = take.camera.project(local).astype(np.float32)
                colour = sampled(cv2.blur(take.frames[index], (3, 3)), pixels)
                usable = sampled(clear[key][index].astype(np.float32), pixels) > 0.05
                usable &= take.camera.sees(local, 2) & (known > 0) & (brightness(colour) > 12)
                cells = np.flatnonzero(usable)
                places.append(np.column_stack([np.full((len(cells), 2), [number, slot]), cells]))
                colours.append(colour[usable])
        place, colour = np.vstack(places), np.vstack(colours)
        kept = np.random.default_rng(0).random(CELLS**2)[place[:, 2]] < SAMPLES / max(len(place), 1)
        self.camera, self.slot, self.cell = place[kept].T
        self.groups = [self.camera * CELLS**2 + self.cell, self.camera * FRAMES + self.slot]
        self.weights = np.minimum(brightness(colour[kept]) / 100, 1).astype(float) ** 2
        self.colours = -np.log(colour[kept] + 4.0)
        self.dark = self.colours.mean(axis=1)

    def varying(self, values: Array) -> Array:
        """What is left of a value for each sample, scaled for least squares."""
        for group in self.groups * 2:
            values = (
                values - (np.bincount(group, values * self.weights) / (np.bincount(group, self.weights) + 1e-9))[group]
            )
        return np.asarray(values * np.sqrt(self.weights))

    def cast(self, lamps: Sequence[Lamp]) -> Array:
        maps = np.stack([blocked(vertices, self.faces, lamps, self.window).ravel() for vertices in self.vertices])
        return np.asarray(maps[self.slot, self.cell])


def fit_light(footage: Footage, clear: Mapping[str, Array], caster: Mesh) -> tuple[Light, dict[str, Vector3]]:
    """The light, with the sky as its first lamp, and how deep its shadows are in each channel of each camera."""
    evidence, focus = Evidence(footage, clear, caster), np.array(footage.dome.focus)

    def lamp(x: Array) -> Lamp:
        """From its tilt each way, and the logarithms of its softness and its height."""
        tilt = x[:2] * min(1, MOST_TILT / (np.hypot(*x[:2]) + 1e-9))
        position = focus + np.append(tilt, 1) * np.clip(np.exp(x[3]), *DISTANCES) * footage.reach_m
        return Lamp(position=tuple(position), softness=np.clip(np.exp(x[2]), *SOFTNESSES), share=1)

    def column(x: Array) -> Array:
        return evidence.varying(evidence.cast([lamp(x)]))

    def misfit(columns: list[Array]) -> float:
        # A little damping keeps a lamp whose shadow is never seen at zero.
        matrix = np.array(columns)
        root = np.linalg.cholesky(matrix @ matrix.T + 0.5 * np.eye(len(matrix)))
        strengths = nnls(root.T, np.linalg.solve(root, matrix @ target))[0]
        return float(((target - strengths @ matrix) ** 2).sum())

    found = [np.array([0, 0, np.log(SKY_SOFTNESS), np.log(DISTANCES[1])])]
    sky = evidence.cast([lamp(found[0])])
    target, columns = evidence.varying(evidence.dark - SKY / 4 * sky), [evidence.varying(sky)]
    starts = [np.array([*tilt, np.log(0.12), np.log(2.5)]) for tilt in _tilts()]
    tried = [column(start) for start in starts]
    for _ in range(MOST_LAMPS):
        before = misfit(columns)
        start = starts[int(np.argmin([misfit([*columns, candidate]) for candidate in tried]))]
        simplex = start + np.vstack([np.zeros(4), np.diag([0.12, 0.12, -0.8, -0.5])])
        options = {"initial_simplex": simplex, "maxfev": 45}
        best = minimize(lambda x: misfit([*columns, column(x)]), start, method="Nelder-Mead", options=options)
        if not best.fun < (1 - WORTHWHILE) * before:
            break
        found.append(best.x)
        columns.append(column(best.x))

    # The search took shadows to add up in their logarithm. Deep ones do not, so the shares are fitted properly.
    casts = np.array([evidence.cast([lamp(x)]) for x in found])

    def with_sky(shares: Array) -> Array:
        return np.append(shares[0] + SKY * max(1 - shares[1:].sum(), 0.3), shares[1:])

    def errors(shares: Array) -> Array:
        return np.append(evidence.varying(evidence.dark + np.log(dimmed(with_sky(shares) @ casts))), 0.3 * shares)

    shares = with_sky(least_squares(errors, np.full(len(found), 0.1), bounds=(0, 0.8), max_nfev=15).x)
    shares /= max(shares.sum(), 1)
    lamps = tuple(lamp(x).but(share=share) for x, share in zip(found, shares, strict=True))
    lamps = (lamps[0], *(lamp for lamp in lamps[1:] if lamp.share > 0.03))

    predicted = evidence.varying(-np.log(dimmed(evidence.cast(lamps))))
    seen = np.column_stack([evidence.varying(channel) for channel in evidence.colours.T])
    tints = {}
    for number, key in enumerate(footage.takes):
        own = predicted * (evidence.camera == number)
        red, green, blue = np.clip((own @ seen + 5) / (own @ own + 5), 0.6, 1.3)
        tints[key] = (red, green, blue)
    return Light(focus=footage.dome.focus, lamps=lamps), tints


def _tilts(count: int = 60) -> Array:
    """Directions spread evenly over the part of the sky where lamps are sought."""
    steps = np.arange(count) + 0.5
    up = 1 - steps / count * (1 - 1 / np.hypot(1, MOST_TILT))
    turn = steps * np.pi * (3 - np.sqrt(5))
    return np.asarray(np.column_stack([np.cos(turn), np.sin(turn)]) * (np.sqrt(1 - up**2) / up)[:, None])
