"""What a workspace's task and episodes have cost, and what more of them will."""

import math
from typing import Self

from datafarm.records import Record
from datafarm.request import Rates
from datafarm.timing import PER_ATTEMPT
from datafarm.workspace.effort import Effort, Efforts
from datafarm.workspace.folder import Folder
from datafarm.workspace.spending import Ledger

HOUR_S = 3600
OVERHEAD = 1.1
"""Orchestration and assembling, on top of making the attempts. A pilot is too short to show it."""


class Cost(Record):
    cpu_s: float
    gpu_s: float
    tokens: float
    usd: float

    def times(self, factor: float) -> Self:
        return type(self)(**{name: factor * value for name, value in self})


class Costs(Record):
    per_task: Cost
    per_episode: Cost
    """Per admitted one, with its share of the rejected."""
    per_hour: Cost
    """Of data."""
    break_even_episodes: int | None
    """From which the task and its episodes cost less than teleoperating as much data. None if they never do."""
    rates: Rates

    def text(self) -> str:
        return (
            f"Cost: {dollars(self.per_task.usd)} for the task, {dollars(self.per_episode.usd)} an episode, "
            f"{dollars(self.per_hour.usd)} an hour of data. {self.verdict()}"
        )

    def verdict(self) -> str:
        teleoperation = f"teleoperation at ${self.rates.teleoperation_hour:g} an hour"
        if self.break_even_episodes is None:
            return f"That is no cheaper than {teleoperation}."
        return f"That is cheaper than {teleoperation} from episode {self.break_even_episodes} on."


def costs_of(folder: Folder, rates: Rates) -> Costs | None:
    """None until an admitted episode has been measured."""
    efforts, turns = Efforts.of(folder), Ledger.load(folder.spending_file).turns
    if not (made := efforts.episodes).admitted:
        return None

    def cost(effort: Effort, authoring: bool) -> Cost:
        paid = [turn for turn in turns if bool(turn.job) == authoring]
        machines = (effort.cpu_of() * rates.core_hour + effort.gpu_s * rates.gpu_hour) / HOUR_S
        tokens = sum(turn.input_tokens + turn.output_tokens for turn in paid)
        return Cost(cpu_s=effort.cpu_of(), gpu_s=effort.gpu_s, tokens=tokens, usd=machines + sum(t.usd for t in paid))

    task, episodes = cost(efforts.task, True), cost(made, False)
    saving = (rates.teleoperation_hour * made.data_s / HOUR_S - episodes.usd) / made.admitted
    return Costs(
        per_task=task,
        per_episode=episodes.times(1 / made.admitted),
        per_hour=episodes.times(HOUR_S / made.data_s),
        break_even_episodes=math.floor(task.usd / saving) + 1 if saving > 0 else None,
        rates=rates,
    )


def forecast(folder: Folder, rates: Rates, missing: int, cores: int, gpus: int) -> str | None:
    """For that many more episodes, from those so far."""
    if missing <= 0 or (costs := costs_of(folder, rates)) is None:
        return None
    made, each = Efforts.of(folder).episodes, costs.per_episode
    cpu_s = OVERHEAD * made.cpu_of(*PER_ATTEMPT) / made.admitted
    wall_s = max(cpu_s * math.ceil(missing / cores), each.gpu_s * math.ceil(missing / max(gpus, 1)))
    usd = missing * (each.usd + (cpu_s - each.cpu_s) * rates.core_hour / HOUR_S)
    megabytes = missing * made.disk_bytes / made.admitted / 1e6
    disk = f"{megabytes / 1000:.1f} GB" if megabytes >= 1000 else f"{math.ceil(megabytes)} MB"
    episodes = f"{missing} more episode{'s' * (missing > 1)}"
    return f"For {episodes}, expect about {duration(wall_s)}, {disk} of disk and {dollars(usd)}."


def dollars(usd: float) -> str:
    """With two figures at least, since an episode costs far less than a cent."""
    return f"${usd:,.{max(2, 1 - math.floor(math.log10(usd))) if usd > 0 else 2}f}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 100 * 60 else f"{seconds / HOUR_S:.1f} hours"
