"""Procedural textures, as linear RGB (rows, columns, 3)."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from benchmarks.studio.stage import Colour
from datafarm.records import Array


def linear(colour: ArrayLike) -> Array:
    return np.asarray((np.asarray(colour) / 255) ** 2.2)


def wood(rng: np.random.Generator, colour: Colour, shape: tuple[int, int] = (1536, 2304)) -> Array:
    """Glued planks whose grain runs along the rows."""
    planks = []
    for rows in np.array_split(np.arange(shape[0]), 9):
        plank = (len(rows), shape[1])
        across = np.linspace(-1, 1, len(rows))[:, None] + rng.uniform(-0.8, 0.8)
        depth = 0.6 + 0.3 * _noise(rng, plank, (2, 5))
        years = 9 * np.hypot(across + 0.08 * _noise(rng, plank, (4, 9)), depth) + 0.1 * _noise(rng, plank, (30, 40))
        dark = 0.2 * (0.5 + 0.5 * np.sin(2 * np.pi * years)) ** 3 + rng.normal(0, 0.06)
        dark += 0.04 * _noise(rng, plank, (80, 70)) + 0.05 * _noise(rng, plank, (12, 8))
        dark += 0.12 * np.maximum(_noise(rng, plank, (70, 260)) - 1.3, 0)
        dark[:1] += 0.25
        planks.append(dark)
    return _tinted(colour, np.exp(-np.concatenate(planks)[..., None] * (0.9, 1.1, 1.3)))


def cutting_mat(rng: np.random.Generator, colour: Colour, size_m: tuple[float, float]) -> Array:
    """With a 50 mm grid, a ruler round its edge, and scratches."""
    px_per_mm = 2
    rows, columns = (round(side * 1000 * px_per_mm) for side in size_m)
    ink, edge = np.zeros((rows, columns), np.uint8), 20 * px_per_mm
    for view in (ink, ink.T):
        for at in range(edge, view.shape[0] - edge + 1, 10 * px_per_mm):
            view[at : at + 2, edge - 10 : edge] = view[at : at + 2, -edge : 10 - edge] = 150
        for at in range(edge, view.shape[0] - edge + 1, 50 * px_per_mm):
            view[at : at + 2, edge:-edge] = 110
    for start in rng.uniform((0, 0), (columns, rows), (90, 2)):
        end = start + rng.normal(0, 45, 2)
        cv2.line(ink, start.astype(int).tolist(), end.astype(int).tolist(), int(rng.integers(8, 36)), 1, cv2.LINE_AA)
    wear = sum(0.035 * _noise(rng, (rows, columns), (cells, cells)) for cells in (7, 40, 260))
    share = cv2.GaussianBlur(ink, (0, 0), 0.7)[..., None] / 255
    return np.asarray(_tinted(colour, np.exp(wear)[..., None]) * (1 - share) + 0.5 * share, dtype=np.float32)


def flowers(rng: np.random.Generator, colour: Colour, shape: tuple[int, int] = (1024, 1536)) -> Array:
    """A printed cloth, with blossoms some 4 cm across and leaves between them."""
    cloth = np.full((*shape, 3), colour, np.uint8)
    for x, y, turn in rng.uniform(0, (*shape[::-1], 360), (420, 3)):
        cv2.ellipse(cloth, ((x, y), (38, 14), turn), (70, 120, 66), -1, cv2.LINE_AA)
    for x, y, turn in rng.uniform(0, (*shape[::-1], 360), (260, 3)):
        for angle in turn + np.arange(0, 360, 72):
            middle = x + 11 * np.cos(np.radians(angle)), y + 11 * np.sin(np.radians(angle))
            cv2.ellipse(cloth, (middle, (20, 12), angle), (238, 232, 220), -1, cv2.LINE_AA)
        cv2.circle(cloth, (round(x), round(y)), 5, (222, 170, 50), -1, cv2.LINE_AA)
    return np.asarray(linear(cloth) * np.exp(0.05 * _noise(rng, shape, (300, 450)))[..., None], np.float32).clip(0, 0.9)


def plaster(rng: np.random.Generator, colour: Colour) -> Array:
    blotches = np.sum([0.012 * _noise(rng, (512, 1024), (cells, 2 * cells)) for cells in (5, 30, 200)], axis=0)
    return _tinted(colour, 1 + blotches[..., None])


def notes(rng: np.random.Generator) -> Array:
    """A ruled sheet with lines of scribble."""
    sheet = np.full((420, 300, 3), (232, 230, 220), np.uint8)
    for row in range(50, 400, 22):
        cv2.line(sheet, (0, row), (300, row), (180, 195, 215), 1)
        for start in range(24, int(rng.integers(60, 250)), 44):
            along = np.arange(start, start + rng.integers(18, 38), 2)
            stroke = np.column_stack([along, row - rng.integers(2, 12, len(along))]).astype(np.int32)
            cv2.polylines(sheet, [stroke], False, (50, 60, 110), 1, cv2.LINE_AA)
    return linear(sheet).astype(np.float32)


def _noise(rng: np.random.Generator, shape: tuple[int, int], cells: tuple[int, int]) -> Array:
    return cv2.resize(rng.standard_normal(cells, dtype=np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)


def _tinted(colour: Colour, factor: Array) -> Array:
    return np.asarray(np.clip(linear(colour) * factor, 0, 0.9), dtype=np.float32)
