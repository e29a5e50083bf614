"""Pictures of tabletop materials, made from noise."""

from collections.abc import Callable

import cv2
import numpy as np

from datafarm.appearance.record import Cover, Material
from datafarm.records import Array

SIDE = 1024
"""A tile is repeated by mirroring, so its patterns end in the middle of a stripe."""

type Weaver = Callable[[Array, np.random.Generator], Array]


def tile(cover: Cover, rng: np.random.Generator) -> Array:
    """(SIDE, SIDE, 3), in levels of 255."""
    return np.asarray(WEAVERS[cover.material](np.array(cover.palette, np.float32), rng), np.float32)


def _noise(rng: np.random.Generator, across: int, down: int | None = None, octaves: int = 1) -> Array:
    """(SIDE, SIDE, 1), with a deviation near 1 and this many bumps each way."""
    total = np.zeros((SIDE, SIDE), np.float32)
    for octave in range(octaves):
        bumps = rng.standard_normal(((down or across) << octave, across << octave), np.float32)
        total += 0.55**octave * cv2.resize(bumps, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    return total[..., None]


def _cloth(rng: np.random.Generator) -> Array:
    """Threads and slight creases, as a factor."""
    return np.asarray(1 + 0.016 * (_noise(rng, 512, 48) + _noise(rng, 48, 512)) + 0.012 * _noise(rng, 5, 8, 2))


def _bands(rng: np.random.Generator) -> Array:
    """(SIDE, 1): 0 and 1 in turn."""
    wave = np.cos(np.pi * rng.integers(12, 30) * (np.arange(SIDE, dtype=np.float32) + 0.5) / SIDE)
    return np.asarray(np.clip(0.5 + 8 * wave, 0, 1)[:, None], np.float32)


def _blend(ground: Array, other: Array, share: Array) -> Array:
    return np.asarray(ground + share * (other - ground))


def _plain(colours: Array, rng: np.random.Generator) -> Array:
    return np.asarray(colours[0] * _cloth(rng))


def _felt(colours: Array, rng: np.random.Generator) -> Array:
    return np.asarray(colours[0] * (1 + 0.05 * _noise(rng, 400) + 0.03 * _noise(rng, 90) + 0.015 * _noise(rng, 9)))


def _striped(colours: Array, rng: np.random.Generator) -> Array:
    return np.asarray(_blend(colours[0], colours[1], _bands(rng)) * _cloth(rng))


def _checked(colours: Array, rng: np.random.Generator) -> Array:
    bands = _bands(rng)
    return np.asarray(_blend(colours[0], colours[1], (bands[:, None] + bands) / 2) * _cloth(rng))


def _dotted(colours: Array, rng: np.random.Generator) -> Array:
    wave = np.cos(2 * np.pi * rng.integers(4, 11) * (np.arange(SIDE, dtype=np.float32) + 0.5) / SIDE)
    dots = np.clip(0.5 + 12 * (wave[:, None] * wave - rng.uniform(0.55, 0.8)), 0, 1)[..., None]
    return np.asarray(_blend(colours[0], colours[1], dots) * _cloth(rng))


def _terrazzo(colours: Array, rng: np.random.Generator) -> Array:
    slab, chips = np.full((SIDE, SIDE, 3), colours[0], np.uint8), colours[[1, 1, 2, 3]].tolist()
    widest = rng.uniform(20, 50)
    for chip in rng.integers(len(chips), size=round(0.35 * (SIDE / widest) ** 2)):
        corners = rng.uniform(0, SIDE, 2) + rng.uniform(0.3, 1) * rng.uniform(-widest, widest, (6, 2))
        cv2.fillConvexPoly(slab, cv2.convexHull(corners.astype(np.int32)), chips[chip], cv2.LINE_AA)
    return np.asarray(slab * (1 + 0.02 * _noise(rng, 300)))


def _camouflage(colours: Array, rng: np.random.Generator) -> Array:
    across = int(rng.integers(8, 24))
    shade, other = (np.clip(12 * (_noise(rng, across, octaves=2) - 0.45), 0, 1) for _ in range(2))
    return np.asarray(_blend(_blend(colours[0], colours[2], shade), colours[1], other) * _cloth(rng))


def _wood(colours: Array, rng: np.random.Generator) -> Array:
    down = np.linspace(0, rng.uniform(18, 30), SIDE, dtype=np.float32)[:, None, None]
    rings = ((down + 1.1 * _noise(rng, 2, 7, 2) + 0.06 * _noise(rng, 12, 120)) % 1) ** 3
    grain = colours[1] if len(colours) > 1 else colours[0] * np.array([0.74, 0.66, 0.58], np.float32)
    fibres = 1 + 0.04 * _noise(rng, 14, 420) + 0.04 * _noise(rng, 2, 14)
    return np.asarray(_blend(colours[0], grain, 0.8 * rings) * fibres)


def _marble(colours: Array, rng: np.random.Generator) -> Array:
    veins = colours[1] if len(colours) > 1 else 0.3 * colours[0] + (45 if colours[0].mean() > 128 else 140)
    cracks = np.abs(_noise(rng, 3, 5, 6)), np.abs(_noise(rng, 8, 6, 5))
    share = 0.55 * np.exp(-cracks[0] / 0.05) + 0.2 * np.exp(-cracks[0] / 0.4) + 0.25 * np.exp(-cracks[1] / 0.06)
    return _blend(colours[0], veins, share)


def _steel(colours: Array, rng: np.random.Generator) -> Array:
    brushed = 0.035 * _noise(rng, 6, 700) + 0.02 * _noise(rng, 3, 120)
    return np.asarray(colours[0] * (1 + brushed + 0.09 * _noise(rng, 4, 2)))


WEAVERS: dict[Material, Weaver] = {
    "plain": _plain,
    "felt": _felt,
    "wood": _wood,
    "marble": _marble,
    "steel": _steel,
    "striped": _striped,
    "checked": _checked,
    "dotted": _dotted,
    "terrazzo": _terrazzo,
    "camouflage": _camouflage,
}
