"""What a gate answers."""

from collections.abc import Callable

import pandas as pd

from datafarm.records import Record


class Verdict(Record):
    gate: str
    reasons: tuple[str, ...]
    """One sentence for each rule that failed."""

    @property
    def passed(self) -> bool:
        return not self.reasons


type Gate = Callable[[str, pd.DataFrame], Verdict]
"""Runs the named suite on a frame of measurements."""
