"""All cameras on one picture, so that the model draws them together and they agree."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from datafarm.records import Array

type Size = tuple[int, int]

UNIT_PX = 16
"""The model's sides are multiples of this. Tiles are too, so that none of its patches holds two cameras."""
ASPECTS = (0.5, 2.7)


@dataclass(frozen=True)
class Canvas:
    size: Size
    tiles: dict[str, tuple[int, int, int, int]]
    """By camera: left, top, width and height."""
    originals: Mapping[str, Size]

    @classmethod
    def holding(cls, cameras: Mapping[str, Size], pixels: int) -> Self:
        """The grid of about this area that gives the cameras most of it, and is neither very wide nor very tall."""

        def merit(canvas: Canvas) -> tuple[bool, float]:
            aspect, used = canvas.size[0] / canvas.size[1], sum(tile[2] * tile[3] for tile in canvas.tiles.values())
            return ASPECTS[0] <= aspect <= ASPECTS[1], used / np.prod(canvas.size) - 0.1 * abs(np.log(aspect / 1.75))

        return max((cls._grid(cameras, pixels, columns) for columns in range(1, len(cameras) + 1)), key=merit)

    @classmethod
    def _grid(cls, cameras: Mapping[str, Size], pixels: int, columns: int) -> Self:
        rows, shapes = (
            -(-len(cameras) // columns),
            [np.divide(size, np.sqrt(np.prod(size))) for size in cameras.values()],
        )
        cell = np.max(shapes, axis=0)
        scale = np.sqrt(pixels / (rows * columns * cell.prod()))
        sizes = [UNIT_PX * np.maximum(np.floor(scale * shape / UNIT_PX + 0.25), 1).astype(int) for shape in shapes]
        width, height = np.max(sizes, axis=0).tolist()
        tiles = {
            key: (at % columns * width, at // columns * height, int(size[0]), int(size[1]))
            for at, (key, size) in enumerate(zip(cameras, sizes, strict=True))
        }
        return cls((columns * width, rows * height), tiles, cameras)

    def joined(self, pictures: Mapping[str, Array]) -> Array:
        canvas = np.zeros((*self.size[::-1], 3), np.uint8)
        for key, (left, top, width, height) in self.tiles.items():
            canvas[top : top + height, left : left + width] = _resized(pictures[key], (width, height))
        return canvas

    def split(self, canvas: Array) -> dict[str, Array]:
        """At the cameras' own sizes."""
        return {
            key: _resized(canvas[top : top + height, left : left + width], self.originals[key])
            for key, (left, top, width, height) in self.tiles.items()
        }


def _resized(picture: Array, size: Size) -> Array:
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_CUBIC)
