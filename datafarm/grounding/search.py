"""Global search, for fits that have no first guess."""

from collections.abc import Callable

import numpy as np
from cmaes import CMA

from datafarm.records import Array

type Score = Callable[[Array], float]


def best_apart(score: Score, candidates: Array, count: int, apart: Array) -> list[Array]:
    """The best candidates, no two of which are within `apart` in every coordinate."""
    chosen: list[Array] = []
    for candidate in candidates[np.argsort([-score(each) for each in candidates])]:
        if all((np.abs(candidate - other) > apart).any() for other in chosen):
            chosen.append(candidate)
        if len(chosen) == count:
            break
    return chosen


def climb(score: Score, start: Array, spread: Array, generations: int) -> Array:
    """The best point that CMA-ES finds, starting with this spread in each coordinate."""
    optimizer = CMA(np.zeros(len(start)), 1.0, seed=0, population_size=16)
    best = score(start), start
    for _ in range(generations):
        steps = [optimizer.ask() for _ in range(optimizer.population_size)]
        scored = [(score(point), point) for point in start + spread * np.array(steps)]
        optimizer.tell([(step, -value) for step, (value, _) in zip(steps, scored, strict=True)])
        best = max(best, *scored, key=lambda pair: pair[0])
    return best[1]
