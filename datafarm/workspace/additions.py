"""What total `--add` comes to. It is recorded before the run starts, so that a retry adds nothing twice."""

from dataclasses import dataclass

from datafarm.records import Record
from datafarm.workspace.files import read_record, write_record
from datafarm.workspace.folder import Folder
from datafarm.workspace.generations import delivered


@dataclass(frozen=True)
class Addition:
    count: int
    until: int | None = None
    key: str = ""
    """Of a run that may be retried even after it has delivered."""

    def total(self, workspace: Folder) -> int:
        origin, wanted = delivered(workspace), total_after(workspace, self.count, self.key)
        return max(min(wanted, self.until or wanted), len(origin.seeds) if origin else 0)


class _Adding(Record):
    bases: dict[str, int]
    """By a run's key, the count that it adds to."""


def total_after(folder: Folder, add: int, key: str = "") -> int:
    """A retry of the run with this key comes to the same total."""
    bases = _bases(folder)
    if key not in bases:
        origin = delivered(folder)
        bases[key] = len(origin.seeds) if origin else 0
        write_record(folder.adding_file, _Adding(bases=bases))
    return bases[key] + add


def end_keyless_addition(folder: Folder) -> None:
    """A command has no key, so once it has ended, the same command must add again."""
    if (bases := _bases(folder)).pop("", None) is not None:
        write_record(folder.adding_file, _Adding(bases=bases))


def _bases(folder: Folder) -> dict[str, int]:
    return adding.bases if (adding := read_record(_Adding, folder.adding_file)) else {}
