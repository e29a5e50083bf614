"""Poses of the fingertips, as people think of them: a place, the line that the fingers close along, and a lean."""

from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.transform import Rotation

from datafarm.geometry.poses import pose, upright
from datafarm.records import Array


class Aim(NamedTuple):
    position: Array
    heading: float
    """Of the line that the fingers close along, before they lean."""
    lean: Array
    """(2,): the way that the fingers point, as long as their angle from straight down."""

    @classmethod
    def of(cls, base_from_tip: Array) -> Self:
        ahead = base_from_tip[:3, 2]
        lean = ahead[:2] / max(float(np.linalg.norm(ahead[:2])), 1e-9) * np.arccos(np.clip(-ahead[2], -1, 1))
        return cls(base_from_tip[:3, 3], heading_of(_leaning(lean).T @ base_from_tip[:3, :3]), lean)

    @property
    def base_from_tip(self) -> Array:
        return pose(_leaning(self.lean) @ pointing_down(self.position, self.heading, 0)[:3, :3], self.position)


def wrapped(angle: float) -> float:
    return float((angle + np.pi) % (2 * np.pi) - np.pi)


def nearest_heading(line: float, near: float) -> float:
    """Of a line's two headings."""
    return near + wrapped(2 * (line - near)) / 2


def towards(heading: float) -> Array:
    return np.array([np.cos(heading), np.sin(heading)])


def heading_of(base_from_tool: Array) -> float:
    return float(np.arctan2(base_from_tool[1, 1], base_from_tool[0, 1]))


def pointing_down(position: Array, heading: float, pitch: float) -> Array:
    """A tool pose whose fingers close level along `heading`, leaning by `pitch` about that line."""
    down = pose([[0, 1, 0], [1, 0, 0], [0, 0, -1]] @ Rotation.from_rotvec((0, pitch, 0)).as_matrix(), (0, 0, 0))
    return np.asarray(upright(position, heading) @ down)


def _leaning(lean: Array) -> Array:
    return np.asarray(Rotation.from_rotvec((lean[1], -lean[0], 0)).as_matrix())
