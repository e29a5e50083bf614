"""The ledger of what models were paid, and the cap on one run."""

from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from datafarm.errors import DataFarmError
from datafarm.records import Record
from datafarm.request import Prices
from datafarm.workspace.files import read_record, write_record

MOST_OUTPUT_TOKENS, LEAST_OUTPUT_TOKENS = 32_000, 2_000


class Usage(Record):
    input_tokens: int = 0
    cached_tokens: int = 0
    """Of the input."""
    output_tokens: int = 0
    """With the reasoning."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def cost(self, prices: Prices) -> float:
        fresh = self.input_tokens - self.cached_tokens
        return (fresh * prices.input + self.cached_tokens * prices.cached + self.output_tokens * prices.output) / 1e6


class Spent(Usage):
    usd: float = 0


class Turn(Spent):
    time: datetime
    job: str
    role: str
    model: str


class Ledger(Record):
    turns: tuple[Turn, ...] = ()

    @classmethod
    def load(cls, path: Path) -> "Ledger":
        return read_record(cls, path) or cls()

    @property
    def usd(self) -> float:
        return sum(turn.usd for turn in self.turns)

    def by_role(self) -> dict[str, Spent]:
        roles: dict[str, list[Turn]] = defaultdict(list)
        for turn in self.turns:
            roles[turn.role].append(turn)
        return {
            role: Spent(**{name: sum(getattr(turn, name) for turn in turns) for name in Spent.model_fields})
            for role, turns in roles.items()
        }


class Purse:
    """What one run may still spend. `job` names the agent's folder; other work has none, and its turns are summed."""

    def __init__(self, ledger_file: Path, job: str, model: str, prices: Prices, budget_usd: float) -> None:
        self._file, self._job, self._model, self._prices, self._budget_usd = ledger_file, job, model, prices, budget_usd
        self.spent_usd = 0.0

    def allowance(self, role: str, input_tokens: int) -> int:
        """The output that can be paid for, even if none of the input is cached."""
        left = self._budget_usd - self.spent_usd - Usage(input_tokens=input_tokens).cost(self._prices)
        tokens = min(int(1e6 * left / self._prices.output), MOST_OUTPUT_TOKENS)
        if tokens < LEAST_OUTPUT_TOKENS:
            spent = f"${self.spent_usd:.2f} is spent, and the {role}'s next turn could pass it."
            if not self._job:
                raise DataFarmError(
                    f"Stopped at the cap of ${self._budget_usd:.2f}: {spent} Finished work is kept. "
                    "Run the same command to go on with a new --budget."
                )
            raise DataFarmError(
                f"Stopped at the cap of ${self._budget_usd:.2f}, with no certificate: {spent} "
                f"The transcripts are in {self._file.parent / self._job}. "
                "Run the same command to go on with a new --budget, or name a stronger --model."
            )
        return tokens

    def pay(self, role: str, usage: Usage) -> None:
        usd = usage.cost(self._prices)
        self.spent_usd += usd
        turn = Turn(time=datetime.now(UTC), job=self._job, role=role, model=self._model, usd=usd, **dict(usage))
        turns = list(Ledger.load(self._file).turns)
        if turns and (turns[-1].job, turns[-1].role, turns[-1].model) == ("", role, self._model) and not self._job:
            earlier = turns.pop()
            turn = turn.but(**{name: getattr(earlier, name) + getattr(turn, name) for name in Spent.model_fields})
        self._file.parent.mkdir(exist_ok=True)
        write_record(self._file, Ledger(turns=(*turns, turn)))
