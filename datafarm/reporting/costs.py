"""What a workspace's task and episodes have cost, and what more of them will."""

import math
from typing import Self

from datafarm.records import Record
from datafarm.request import Rates
from datafarm.timing import PER_ATTEMPT, Stage
from datafarm.workspace.effort import Effort, Efforts
from datafarm.workspace.folder import Folder
from datafarm.workspace.spending import Ledger

HOUR_S = 3600
OVERHEAD, FINISHING_S = 1.1, 15
"""Orchestration, on top of making the attempts, and writing the dataset and the report. A pilot shows neither."""


class Cost(Record):
    cpu_s: float
    gpu_s: float
    tokens: float
    usd: float

    def times(self, factor: float) -> Self:
        return type(self)(**{name: factor * value for name, value in self})


class Costs(Record):
    per_task: Cost | None
    """None if the workspace was adapted before DataFarm measured that."""
    per_episode: Cost
    """Per admitted one, with its share of the rejected."""
    per_hour: Cost
    """Of data."""
    break_even_episodes: int | None
    """From which the task and its episodes cost less than teleoperating as much data. None if never, or unknown."""
    rates: Rates

    def text(self) -> str:
        task = f"{dollars(self.per_task.usd)} for the task, " if self.per_task else ""
        return (
            f"Cost: {task}{dollars(self.per_episode.usd)} an episode, "
            f"{dollars(self.per_hour.usd)} an hour of data. {self.verdict()}"
        )

    def verdict(self) -> str:
        teleoperation = f"teleoperation at ${self.rates.teleoperation_hour:g} an hour"
        if self.per_hour.usd >= self.rates.teleoperation_hour:
            return f"That is no cheaper than {teleoperation}."
        if self.break_even_episodes is None:
            return f"That is cheaper than {teleoperation}, leaving out adapting, which was not measured."
        return f"That is cheaper than {teleoperation} from episode {self.break_even_episodes} on."


def costs_of(folder: Folder, rates: Rates) -> Costs | None:
    """None until an admitted episode has been measured."""
    efforts = Efforts.of(folder)
    if not (made := efforts.episodes).admitted:
        return None
    task = _priced(efforts.task + _authoring(folder), rates) if efforts.task.cpu_s else None
    episodes = _priced(made, rates)
    saving = (rates.teleoperation_hour * made.data_s / HOUR_S - episodes.usd) / made.admitted
    return Costs(
        per_task=task,
        per_episode=episodes.times(1 / made.admitted),
        per_hour=episodes.times(HOUR_S / made.data_s),
        break_even_episodes=math.floor(task.usd / saving) + 1 if task and saving > 0 else None,
        rates=rates,
    )


def forecast(folder: Folder, rates: Rates, missing: int, cores: int, gpus: int) -> str | None:
    """For that many more episodes, from those so far, less what was spent only once."""
    if missing <= 0 or not (made := Efforts.of(folder).episodes).admitted:
        return None
    repeated = made.but(cpu_s={Stage.OTHER: OVERHEAD * made.cpu_of(*PER_ATTEMPT)}, loading_gpu_s=0)
    each = _priced(repeated, rates).times(1 / made.admitted)
    wall_s = FINISHING_S + max(each.cpu_s * math.ceil(missing / cores), each.gpu_s * math.ceil(missing / max(gpus, 1)))
    megabytes = missing * made.disk_bytes / made.admitted / 1e6
    disk = f"{megabytes / 1000:.1f} GB" if megabytes >= 1000 else f"{math.ceil(megabytes)} MB"
    episodes = f"{missing} more episode{'s' * (missing > 1)}"
    return f"For {episodes}, expect about {duration(wall_s)}, {disk} of disk and {dollars(missing * each.usd)}."


def _priced(effort: Effort, rates: Rates) -> Cost:
    gpu_s = effort.gpu_s + effort.loading_gpu_s
    usd = (effort.cpu_of() * rates.core_hour + gpu_s * rates.gpu_hour) / HOUR_S + effort.model_usd
    return Cost(cpu_s=effort.cpu_of(), gpu_s=gpu_s, tokens=effort.tokens, usd=usd)


def _authoring(folder: Folder) -> Effort:
    """The agent's latest job, over all the runs that it took, if the recipe is the agent's."""
    plan, turns = folder.plan(), [turn for turn in Ledger.load(folder.spending_file).turns if turn.job]
    paid = [turn for turn in turns if plan and plan.reviewed_on and turn.job == turns[-1].job]
    return Effort(tokens=sum(turn.tokens for turn in paid), model_usd=sum(turn.usd for turn in paid))


def dollars(usd: float) -> str:
    """With two figures at least, since an episode costs far less than a cent."""
    return f"${usd:,.{max(2, 1 - math.floor(math.log10(usd))) if usd > 0 else 2}f}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 100 * 60 else f"{seconds / HOUR_S:.1f} hours"
