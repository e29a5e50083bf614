"""What `verify` returns and prints."""

from typing import Any

from datafarm.records import Record


class Verified(Record):
    index: int
    seed: int
    appearance: str
    passed: bool
    gates: tuple[str, ...]
    """Those that judged it."""
    reasons: tuple[str, ...]
    measurements: tuple[dict[str, Any], ...]
    """The render gate's row for each camera."""

    def text(self) -> str:
        which = f"Episode {self.index} (seed {self.seed}, appearance {self.appearance})"
        if self.passed:
            return f"{which} passes the render gate{' and the review' * ('review' in self.gates)}."
        return "\n- ".join([f"{which} is rejected:", *self.reasons])
