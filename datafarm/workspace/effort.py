"""`effort.json`: the machine time that went into a workspace's task and episodes."""

from collections import Counter
from typing import Self

from pydantic import Field

from datafarm.records import Record
from datafarm.timing import PER_ATTEMPT, Stage
from datafarm.workspace.files import read_record, write_record
from datafarm.workspace.folder import Folder


class Effort(Record):
    cpu_s: dict[Stage, float] = Field(default_factory=dict)
    gpu_s: float = 0
    loading_gpu_s: float = 0
    """Besides that: each GPU worker's first call, which loads the model and may download it."""
    tokens: int = 0
    model_usd: float = 0
    """These two leave out the recipe's authors, who have a job in the ledger of spending."""
    admitted: int = 0
    data_s: float = 0
    """The length of those episodes."""
    disk_bytes: int = 0
    """Rejected attempts included."""

    def __add__(self, other: Self) -> Self:
        cpu_s = Counter(self.cpu_s)
        cpu_s.update(other.cpu_s)
        sums = {name: value + getattr(other, name) for name, value in self if name != "cpu_s"}
        return type(self)(cpu_s=dict(cpu_s), **sums)

    def cpu_of(self, *stages: Stage) -> float:
        """With none, of all."""
        return sum(self.cpu_s.get(stage, 0) for stage in stages or Stage)


class Efforts(Record):
    task: Effort = Effort()
    episodes: Effort = Effort()

    @classmethod
    def of(cls, folder: Folder) -> Self:
        return read_record(cls, folder.effort_file) or cls()

    def add_to(self, folder: Folder) -> None:
        kept = self.of(folder)
        write_record(folder.effort_file, Efforts(task=kept.task + self.task, episodes=kept.episodes + self.episodes))


def book(folder: Folder, effort: Effort, adapting: bool) -> None:
    """While adapting, only the making of the pilot's episodes counts as theirs."""
    task = Effort()
    if adapting:
        own = {stage: spent for stage, spent in effort.cpu_s.items() if stage in PER_ATTEMPT}
        rest = {stage: spent for stage, spent in effort.cpu_s.items() if stage not in own}
        task, effort = Effort(cpu_s=rest, loading_gpu_s=effort.loading_gpu_s), effort.but(cpu_s=own, loading_gpu_s=0)
    Efforts(task=task, episodes=effort).add_to(folder)
