"""A way round whatever is too tall to pass over: RRT-Connect (Kuffner and LaValle, 2000), then shortcuts."""

from collections.abc import Callable

import numpy as np

from datafarm.records import Array

STEP_RAD, BEYOND_RAD = 0.08, 0.9
"""The second is how far outside the range between its ends a joint may stray."""
DRAWS, SHORTCUTS = 250, 40


def detour(
    start: Array, end: Array, limits: Array, free: Callable[[Array], bool], rng: np.random.Generator
) -> Array | None:
    """Postures about a step apart, all of them `free`, if there is a way."""
    low = np.maximum(np.minimum(start, end) - BEYOND_RAD, limits[:, 0])
    high = np.minimum(np.maximum(start, end) + BEYOND_RAD, limits[:, 1])
    if not (free(start) and free(end)):
        return None
    trees = _Tree(start), _Tree(end)
    for draw in range(DRAWS):
        grown, other = trees[draw % 2], trees[1 - draw % 2]
        grown.extend(rng.uniform(low, high), free)
        if other.extend(grown.postures[-1], free):
            return _shortened(np.array([*trees[0].to_root()[::-1], *trees[1].to_root()[1:]]), free, rng)
    return None


class _Tree:
    def __init__(self, root: Array) -> None:
        self.postures, self._parents = [root], [-1]

    def extend(self, goal: Array, free: Callable[[Array], bool]) -> bool:
        """As far towards it as there is room. Whether that was all the way."""
        parent = int(np.linalg.norm(self.postures - goal, axis=1).argmin())
        for posture in _line(self.postures[parent], goal):
            if not free(posture):
                return False
            self.postures.append(posture)
            self._parents.append(parent)
            parent = len(self.postures) - 1
        return True

    def to_root(self) -> list[Array]:
        """From the newest posture."""
        path, at = [], len(self.postures) - 1
        while at >= 0:
            path.append(self.postures[at])
            at = self._parents[at]
        return path


def _line(start: Array, end: Array) -> Array:
    """Without its start."""
    return np.linspace(start, end, int(np.abs(end - start).max() / STEP_RAD) + 2)[1:]


def _shortened(path: Array, free: Callable[[Array], bool], rng: np.random.Generator) -> Array:
    for _ in range(SHORTCUTS):
        first, last = np.sort(rng.choice(len(path), 2, replace=False))
        if all(map(free, line := _line(path[first], path[last]))):
            path = np.vstack([path[: first + 1], line, path[last + 1 :]])
    return path
