"""Which of a raster's samples are worth painting, and the pixels that are filled in between them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from datafarm.geometry.raster import Box, Raster
from datafarm.kernels import inlined, kernel
from datafarm.records import Array
from datafarm.rendering.faces import BODY, FINEST, NORMALS, PART

SAMPLES = 2
"""Each way, per pixel."""
SAME_SURFACE, SAME_WAY = 0.02, 0.9
"""Samples of one part are painted once, if their depths are within this share and their normals within this cosine."""
EMPTY, ONE, FOUR, ACROSS, DOWN = 0, 1, 2, 3, 4
"""What a pixel takes: nothing, one sample, all four, or the mean of its two neighbours in a row or a column."""
NORMAL = NORMALS.start


@dataclass(frozen=True)
class Samples:
    box: Box
    """In pixels."""
    plan: Array
    """What each pixel takes."""
    places: Array
    """(samples, 2): the row and column in the raster, with those of one pixel together."""

    @classmethod
    def of(cls, found: Raster, records: Array, painted: Array, focal_px: float, wanted: Array | None = None) -> Self:
        """`painted` tells by body whether it shows, and `wanted` by pixel."""
        left, top, right, bottom = found.box
        box = left // SAMPLES, top // SAMPLES, -(-right // SAMPLES), -(-bottom // SAMPLES)
        wanted = np.ones(np.floor_divide(found.face.shape, SAMPLES), bool) if wanted is None else wanted
        return cls(box, *_choose(found.face, found.nearness, records, painted, focal_px, wanted, box))

    def fill_between(self, layer: Array) -> None:
        _fill_between(layer.view(np.uint32)[..., 0], self.plan, self.box)


@kernel
def _choose(
    face: Array, nearness: Array, records: Array, painted: Array, focal_px: float, wanted: Array, box: Box
) -> tuple[Array, Array]:
    rows, columns = range(np.uint32(box[1]), np.uint32(box[3])), range(np.uint32(box[0]), np.uint32(box[2]))
    plan, inside = np.zeros(wanted.shape, np.uint8), np.empty(wanted.shape, np.int32)
    for y in rows:
        for x in columns:
            four = _four(face, y, x)
            plan[y, x] = FOUR * (wanted[y, x] & (max(four) >= 0))
            inside[y, x] = four[0] if wanted[y, x] & (min(four) == max(four)) else -1
    places, count, one = np.empty((4 * len(rows) * len(columns) + 1, 2), np.uint16), 0, np.uint32(1)
    for y in rows:
        for x in columns:
            if not plan[y, x]:
                continue
            f = inside[y, x]
            if f >= 0:
                plan[y, x] = ONE
                # On a face that is seen from so close that it has nothing finer than two pixels, one in four will do.
                if y & one and box[1] < y < box[3] - 1 and inside[y - one, x] == f and inside[y + one, x] == f:
                    plan[y, x] = DOWN
                elif x & ~y & one and box[0] < x < box[2] - 1 and inside[y, x - one] == f and inside[y, x + one] == f:
                    plan[y, x] = ACROSS
                if plan[y, x] != ONE and records[np.uint32(f), FINEST] * focal_px * nearness[y + y, x + x] >= 2:
                    continue
                plan[y, x] = ONE
            elif _one_surface(_four(face, y, x), _four(nearness, y, x), records):
                plan[y, x] = ONE
            for sample in range(1 if plan[y, x] == ONE else 4):
                row, column = np.uint32(2 * np.int64(y) + sample // 2), np.uint32(2 * np.int64(x) + sample % 2)
                seen = face[row, column]
                places[np.uint32(count), 0], places[np.uint32(count), 1] = row, column
                count += (seen >= 0) & painted[np.uint32(records[np.uint32(max(seen, 0)), BODY])]
    return plan, places[:count]


@inlined
def _four(fine: Array, y: np.uint32, x: np.uint32) -> tuple[float, float, float, float]:
    top, left, one = np.uint64(y + y), np.uint64(x + x), np.uint64(1)
    return fine[top, left], fine[top, left + one], fine[top + one, left], fine[top + one, left + one]


@inlined
def _one_surface(faces: tuple[int, ...], near: tuple[float, ...], records: Array) -> bool:
    if min(near) <= (1 - SAME_SURFACE) * max(near):
        return False
    f, alike = np.uint32(faces[0]), True
    for other in faces[1:]:
        g = np.uint32(other)
        turn = records[g, NORMAL] * records[f, NORMAL] + records[g, NORMAL + 1] * records[f, NORMAL + 1]
        turn += records[g, NORMAL + 2] * records[f, NORMAL + 2]
        alike &= (records[g, PART] == records[f, PART]) & (turn >= SAME_WAY)
    return alike


@kernel
def _fill_between(pixels: Array, plan: Array, box: Box) -> None:
    """Even rows are completed first, since the odd ones are filled from them."""
    one = np.uint32(1)
    for y in range(np.uint32(box[1] + box[1] % 2), np.uint32(box[3]), np.uint32(2)):
        for x in range(np.uint32(box[0] | 1), np.uint32(box[2]), np.uint32(2)):
            if plan[y, x] == ACROSS:
                pixels[y, x] = _mean(pixels[y, x - one], pixels[y, x + one])
    for y in range(np.uint32(box[1] | 1), np.uint32(max(box[3] - 1, 0)), np.uint32(2)):
        for x in range(np.uint32(box[0]), np.uint32(box[2])):
            between = _mean(pixels[y - one, x], pixels[y + one, x])
            pixels[y, x] = between if plan[y, x] == DOWN else pixels[y, x]


@inlined
def _mean(one: int, other: int) -> np.uint32:
    """Of each of the four bytes."""
    return np.uint32((one | other) - (((one ^ other) & 0xFEFEFEFE) >> 1))
