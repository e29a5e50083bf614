"""Which seeds to try next, and when to give up."""

from collections import Counter, deque
from collections.abc import Iterable
from itertools import count, islice

from datafarm.errors import DataFarmError, GateRefusal
from datafarm.workspace.store import Outcome

MAX_FAULTS_IN_A_ROW = 3
CAUSES_SHOWN = 5


class Tally:
    """Hands out the lowest untried seeds, and never more than could be needed.

    So the episodes are the same whatever the number of workers, and wherever a run was interrupted.
    """

    def __init__(self, missing: int, first_seed: int, tried: Iterable[int], collapse: tuple[int, int]) -> None:
        """`collapse` is a number of rejections, and the number of latest attempts among which they stop the run."""
        self.missing = max(missing, 0)
        self.rejected = 0
        skipped = set(tried)
        self._seeds = (seed for seed in count(first_seed) if seed not in skipped)
        self._running = 0
        self._faults_in_a_row = 0
        self._too_many, window = collapse
        self._latest: deque[Outcome] = deque(maxlen=window)

    def take_seeds(self, most_running: int) -> list[int]:
        seeds = list(islice(self._seeds, max(min(self.missing, most_running) - self._running, 0)))
        self._running += len(seeds)
        return seeds

    def count(self, outcome: Outcome) -> None:
        self._running -= 1
        self._faults_in_a_row = 0
        self.missing -= outcome.admitted
        self.rejected += not outcome.admitted
        self._latest.append(outcome)
        rejections = [each.verdicts[-1] for each in self._latest if not each.admitted]
        if len(rejections) >= self._too_many:
            causes = Counter((verdict.gate, cause) for verdict in rejections for cause in verdict.causes)
            example = {cause: reason for v in rejections for cause, reason in zip(v.causes, v.reasons, strict=True)}
            lines = [
                f"{n} at the {gate} gate: {example[cause]}" for (gate, cause), n in causes.most_common(CAUSES_SHOWN)
            ]
            heading = (
                f"The run stopped, because {len(rejections)} of the last {len(self._latest)} attempts were rejected:"
            )
            raise GateRefusal(
                "\n- ".join([heading, *lines])
                + "\nAn attempt can have several causes. Look at the rejected ones, then mend the rig's guesses in "
                "request.yaml, or the recipe."
            )

    def count_fault(self, fault: DataFarmError) -> None:
        """The seed stays untried, for a later run."""
        self._running -= 1
        self._faults_in_a_row += 1
        if self._faults_in_a_row >= MAX_FAULTS_IN_A_ROW:
            raise fault
