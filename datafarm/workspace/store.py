"""The episode store: attempts in progress, and the immutable folders of admitted and rejected ones."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from datafarm.admission.verdict import Verdict
from datafarm.appearance.record import ORIGINAL, Appearance
from datafarm.dataset.episode import Episode
from datafarm.errors import InputError
from datafarm.records import Record
from datafarm.workspace.files import read_record, remove, write_record
from datafarm.workspace.folder import Folder, Hashes

RECORD_FILE, ROLLOUT_FILE = "episode.json", "rollout.npz"


class Outcome(Record):
    """`episode.json`: what made an attempt, and what the gates said of it."""

    seed: int
    instruction: str
    renderer: str
    appearance: Appearance = ORIGINAL
    hashes: Hashes
    verdicts: tuple[Verdict, ...]
    """In order, up to the first that failed."""

    @property
    def admitted(self) -> bool:
        gates = [verdict.gate for verdict in self.verdicts]
        return gates[:2] == ["rollout", "render"] and all(verdict.passed for verdict in self.verdicts)


class Store:
    """Workers write only into a folder from `begin`. The coordinator, which holds the lock, settles it."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def admitted_seeds(self) -> list[int]:
        return _seeds(self._folder.episodes_folder)

    def rejected_seeds(self) -> list[int]:
        return _seeds(self._folder.rejected_folder)

    def dropped_seeds(self) -> list[int]:
        return _seeds(self._folder.dropped_folder)

    def drop(self, seed: int) -> None:
        if self.path(seed).exists():
            self._folder.dropped_folder.mkdir(exist_ok=True)
            self.path(seed).rename(self._folder.dropped_folder / self.path(seed).name)

    def path(self, seed: int, admitted: bool = True) -> Path:
        return (self._folder.episodes_folder if admitted else self._folder.rejected_folder) / f"{seed:06}"

    def outcome(self, seed: int, admitted: bool = True) -> Outcome:
        folder = self.path(seed, admitted)
        if (outcome := read_record(Outcome, folder / RECORD_FILE)) is None:
            raise InputError(f"{folder} lacks {RECORD_FILE}. Move that folder out of the workspace, and run again.")
        return outcome

    def episode(self, seed: int, hashes: Hashes) -> Episode:
        outcome = self.outcome(seed)
        if outcome.hashes != hashes or outcome.seed != seed or not outcome.admitted:
            raise InputError(
                f"{self.path(seed)} was not admitted with this rig, recipe and contract. "
                "Move that folder out of the workspace, and run again."
            )
        return replace(Episode.load(self.path(seed), seed, outcome.instruction), appearance=outcome.appearance.text)

    def begin(self, seed: int) -> Path:
        """A new folder, whose name no worker of an earlier try can still be writing to."""
        self._folder.attempts_folder.mkdir(exist_ok=True)
        attempt = Path(tempfile.mkdtemp(prefix=f"{seed:06}-", dir=self._folder.attempts_folder))
        attempt.chmod(self._folder.attempts_folder.stat().st_mode)
        return attempt

    def settle(self, attempt: Path, outcome: Outcome) -> None:
        write_record(attempt / RECORD_FILE, outcome)
        for path in filter(Path.is_file, attempt.rglob("*")):
            with path.open("rb") as file:
                os.fsync(file.fileno())
            path.chmod(path.stat().st_mode & ~0o222)
        target = self.path(outcome.seed, outcome.admitted)
        target.parent.mkdir(exist_ok=True)
        attempt.rename(target)

    def clear_attempts(self) -> None:
        remove(self._folder.attempts_folder)


def _seeds(folder: Path) -> list[int]:
    return sorted(int(path.name) for path in folder.glob("[0-9]*") if path.name.isdecimal())
