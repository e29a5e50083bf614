"""What a gate answers."""

from collections.abc import Callable

import pandas as pd

from datafarm.errors import GateRefusal
from datafarm.records import Record

type Bounds = tuple[float | None, float | None]
"""Lowest and highest allowed value; None leaves that end as it is."""


class Verdict(Record):
    gate: str
    reasons: tuple[str, ...]
    """One sentence for each rule that failed, with what was observed."""
    causes: tuple[str, ...] = ()
    """The same without the observations, to count rejections by."""
    failed_rows: tuple[int, ...] = ()
    """Positions of the rows that broke a rule or lack a measurement."""

    @property
    def passed(self) -> bool:
        return not self.reasons

    def require(self) -> None:
        if not self.passed:
            raise GateRefusal("\n- ".join([f"The {self.gate} gate refused:", *self.reasons]))


type Gate = Callable[[str, pd.DataFrame], Verdict]
"""Runs the named suite on a frame of measurements."""
