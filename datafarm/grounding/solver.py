"""Robust least squares over named blocks of unknowns, where each term depends on only a few blocks."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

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


@dataclass(frozen=True)
class Spread:
    """The covariance of a fit."""

    slots: dict[str, Array]
    """Each block's rows."""
    matrix: Array

    @classmethod
    def at(cls, values: Values, terms: Sequence[Term], free: Collection[str]) -> Self:
        slots = slots_of({block: len(values[block]) for block in free})
        hessian, _ = _normal_equations(values, [term for term in terms if slots.keys() & term.blocks], slots)
        return cls(slots, np.linalg.inv(hessian + np.eye(len(hessian))))  # nothing is off by more than a unit

    def of(self, blocks: Sequence[str]) -> "Spread":
        rows = np.concatenate([self.slots[block] for block in blocks])
        return Spread(slots_of({block: len(self.slots[block]) for block in blocks}), self.matrix[np.ix_(rows, rows)])

    def draws(self, values: Values, count: int) -> list[Values]:
        steps = np.random.default_rng(0).standard_normal((count, len(self.matrix))) @ np.linalg.cholesky(self.matrix).T
        return [values | {block: values[block] + step[slot] for block, slot in self.slots.items()} for step in steps]

    def prior(self, mean: Values) -> Term:
        whiten = np.linalg.inv(np.linalg.cholesky(self.matrix))

        def residuals(values: Values) -> Array:
            return np.asarray(whiten @ np.concatenate([values[block] - mean[block] for block in self.slots]))

        return Term(list(self.slots), residuals, robust=False)

    def save(self, file: Path) -> None:
        np.savez(file, blocks=list(self.slots), sizes=list(map(len, self.slots.values())), matrix=self.matrix)

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as stored:
            return cls(slots_of(dict(zip(stored["blocks"].tolist(), stored["sizes"], strict=True))), stored["matrix"])


def slots_of(sizes: dict[str, int]) -> dict[str, Array]:
    ends = np.cumsum(list(sizes.values()))
    return {block: np.arange(end - size, end) for (block, size), end in zip(sizes.items(), ends, strict=True)}


def solve(values: Values, terms: Sequence[Term], free: Collection[str], steps: int = 3) -> Values:
    """Levenberg-Marquardt with reweighting. Blocks that are not `free` keep their values."""
    slots = slots_of({block: len(values[block]) for block in free})
    if not (terms := [term for term in terms if slots.keys() & term.blocks]):
        return values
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
