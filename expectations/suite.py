"""How a suite is written down. `expectations/<gate>.py` holds one, named `SUITE`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from datafarm.admission.verdict import Bounds


@dataclass(frozen=True)
class Rule:
    """Every row's value in `column` lies in `low..high`, ends included. True counts as 1."""

    column: str
    sentence: str
    """What is wrong when it does not, for the user and with no full stop: "The video is blank"."""
    low: float = -math.inf
    high: float = math.inf
    mend: str = ""
    """What the user can do about it, as a whole sentence."""

    def __post_init__(self) -> None:
        if math.isinf(self.low) and math.isinf(self.high):
            raise ValueError(f"the rule on {self.column} has no bound, so it cannot fail")


@dataclass(frozen=True)
class Suite:
    rules: tuple[Rule, ...]
    labels: tuple[str, ...] = ()
    """Columns that name a row in a reason, such as `camera`."""
    min_rows: int = 1

    def __post_init__(self) -> None:
        if not self.rules or self.min_rows < 1:
            raise ValueError("a suite needs a rule and a row, or it passes anything")

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(rule.column for rule in self.rules))

    def tightened(self, bounds: Mapping[str, Bounds]) -> Self:
        """With these bounds by column, where they are stricter than its own."""
        if unknown := set(bounds) - {rule.column for rule in self.rules}:
            raise ValueError(f"no rule to tighten on {', '.join(sorted(unknown))}")

        def tighten(rule: Rule) -> Rule:
            low, high = bounds.get(rule.column, (None, None))
            return replace(
                rule,
                low=rule.low if low is None else max(rule.low, low),
                high=rule.high if high is None else min(rule.high, high),
            )

        return replace(self, rules=tuple(map(tighten, self.rules)))
