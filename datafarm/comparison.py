"""Whether one policy succeeds more often than another, from their counts of successes."""

import math
import re
from typing import Self

from scipy.stats import binomtest, fisher_exact, norm

from datafarm.errors import InputError
from datafarm.records import Record

LEVEL, POWER = 0.05, 0.8
MOST_TRIALS = 1_000_000


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a success rate."""
    low, high = binomtest(successes, trials).proportion_ci(0.95, method="wilson")
    return float(low), float(high)


class Rate(Record):
    successes: int
    trials: int
    rate: float
    interval: tuple[float, float]
    """Wilson's, at 95%."""

    @classmethod
    def of(cls, count: str) -> Self:
        """From a text such as `93/100`."""
        if not (found := re.fullmatch(r"\s*(\d{1,20})\s*(?:/|of)\s*(\d{1,20})\s*", count)):
            raise InputError(f"Give each result as successes/trials, such as 93/100, and not as {count[:40]!r}.")
        successes, trials = map(int, found.groups())
        if not 0 < trials <= MOST_TRIALS or successes > trials:
            raise InputError(
                f"In {successes}/{trials}, the successes come first and cannot exceed the trials, "
                f"of which there are 1 to {MOST_TRIALS:,}."
            )
        return cls(successes=successes, trials=trials, rate=successes / trials, interval=wilson(successes, trials))

    def text(self) -> str:
        low, high = self.interval
        return f"{self.successes}/{self.trials}: {self.rate:.1%} (95% interval {low:.1%} to {high:.1%})"


class Comparison(Record):
    first: Rate
    second: Rate
    difference: float
    """The first rate less the second."""
    difference_interval: tuple[float, float]
    """Newcombe's, from the two Wilson intervals."""
    p_value: float
    """Of Fisher's exact test, two-sided."""
    trials_needed: int | None
    """Of each, for that test to tell these rates apart four times in five. None if they are the same."""

    @classmethod
    def of(cls, first: Rate, second: Rate) -> Self:
        difference = first.rate - second.rate
        below = math.hypot(first.rate - first.interval[0], second.interval[1] - second.rate)
        above = math.hypot(first.interval[1] - first.rate, second.rate - second.interval[0])
        return cls(
            first=first,
            second=second,
            difference=difference,
            difference_interval=(difference - below, difference + above),
            p_value=fisher_exact([[each.successes, each.trials - each.successes] for each in (first, second)]).pvalue,
            trials_needed=trials_needed(first.rate, second.rate) if difference else None,
        )

    def text(self) -> str:
        low, high = (100 * end for end in self.difference_interval)
        better = f"the {'first' if self.difference > 0 else 'second'} is better"
        lines = [
            self.first.text(),
            self.second.text(),
            f"Difference: {100 * self.difference:+z.1f} points (95% interval {low:+z.1f} to {high:+z.1f})",
            f"Fisher's exact test: p = {self.p_value:.2g}, so "
            + (f"{better}." if self.p_value < LEVEL else "these trials do not tell them apart."),
        ]
        if self.p_value >= LEVEL and low * high > 0:
            lines.append("The interval leaves out 0, but is approximate. The exact test decides.")
        if self.trials_needed and self.p_value >= LEVEL:
            lines.append(
                f"To tell these two rates apart four times in five, run about {self.trials_needed:,} trials of each."
            )
        return "\n".join(lines)


def trials_needed(one: float, other: float) -> int:
    """By Fleiss's formula, whose correction for continuity brings it close to the exact test."""
    gap, mean = abs(one - other), (one + other) / 2
    if_same = norm.ppf(1 - LEVEL / 2) * math.sqrt(2 * mean * (1 - mean))
    if_apart = norm.ppf(POWER) * math.sqrt(one * (1 - one) + other * (1 - other))
    plain = float((if_same + if_apart) / gap) ** 2
    return math.ceil(plain / 4 * (1 + math.sqrt(1 + 4 / (plain * gap))) ** 2)
