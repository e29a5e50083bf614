"""Robust least squares over named blocks of unknowns, where each term depends on only a few blocks."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from datafarm.records import Array

type Values = dict[str, Array]

STEP = 1e-5


@dataclass(frozen=True)
class Term:
    blocks: Sequence[str]
    residuals: Callable[[Values], Array]
    """In standard deviations."""
    weight: Array | float = 1.0
    robust: bool = True
    """Whether to expect outliers, and use Cauchy's loss."""

    def cost(self, values: Values) -> float:
        squares = self.residuals(values) ** 2
        return float(np.sum(self.weight * (np.log1p(squares) if self.robust else squares)))


def prior(block: str, mean: Array, deviation: Array) -> Term:
    return Term([block], lambda values: (values[block] - mean) / deviation, robust=False)


def solve(values: Values, terms: Sequence[Term], free: Collection[str], steps: int = 3) -> Values:
    """Levenberg-Marquardt with reweighting. Blocks that are not `free` keep their values."""
    ends = np.cumsum([len(values[block]) for block in free])
    slots: Values = {block: np.arange(end - len(values[block]), end) for block, end in zip(free, ends, strict=True)}
    terms = [term for term in terms if slots.keys() & term.blocks]
    cost, damping = sum(term.cost(values) for term in terms), 1e-7
    for _ in range(steps):
        hessian, gradient = _normal_equations(values, terms, slots)
        for _ in range(6):
            step = np.linalg.solve(hessian + np.diag(damping * np.diag(hessian) + 1e-9), -gradient)
            trial = values | {block: values[block] + step[slot] for block, slot in slots.items()}
            if (trial_cost := sum(term.cost(trial) for term in terms)) < cost:
                values, cost, damping = trial, trial_cost, damping / 10
                break
            damping *= 30
        else:
            break
    return values


def _normal_equations(values: Values, terms: Sequence[Term], slots: dict[str, Array]) -> tuple[Array, Array]:
    count = sum(map(len, slots.values()))
    hessian, gradient = np.zeros((count, count)), np.zeros(count)
    for term in terms:
        residuals = term.residuals(values)
        blocks = [block for block in term.blocks if block in slots]
        nudged = (values | {block: values[block] + row} for block in blocks for row in STEP * np.eye(len(slots[block])))
        jacobian = np.array([term.residuals(each) - residuals for each in nudged]) / STEP
        weighted = jacobian * (term.weight / (1 + residuals**2) if term.robust else term.weight)
        slot = np.concatenate([slots[block] for block in blocks])
        hessian[np.ix_(slot, slot)] += weighted @ jacobian.T
        gradient[slot] += weighted @ residuals
    return hessian, gradient
