"""What each run of the farm did, for the report's trends."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from pydantic import AwareDatetime

from datafarm.records import Record
from datafarm.workspace.files import next_number, read_record, write_record
from datafarm.workspace.folder import Folder


class Run(Record):
    started: AwareDatetime
    seconds: float = 0
    workers: int
    admitted: int = 0
    rejected: int = 0
    generation: str = ""
    """That it delivered."""
    error: str = ""


class Logbook:
    """Written after every attempt, so a run that is killed is counted too."""

    def __init__(self, folder: Folder, workers: int) -> None:
        folder.runs_folder.mkdir(exist_ok=True)
        self._file = folder.runs_folder / next_number(folder.runs_folder)
        self.run = Run(started=datetime.now().astimezone(), workers=workers)

    def note(self, **changes: object) -> None:
        seconds = (datetime.now().astimezone() - self.run.started).total_seconds()
        self.run = self.run.but(seconds=seconds, **changes)
        write_record(self._file, self.run)

    def count(self, admitted: bool) -> None:
        self.note(admitted=self.run.admitted + admitted, rejected=self.run.rejected + (not admitted))


@contextmanager
def logged(folder: Folder, workers: int) -> Iterator[Logbook]:
    logbook = Logbook(folder, workers)
    try:
        yield logbook
    except Exception as error:
        with suppress(OSError):  # the error may be a full disk
            logbook.note(error=str(error) or type(error).__name__)
        raise
    logbook.note(generation=folder.dataset.resolve().name)


def runs(folder: Folder) -> list[Run]:
    files = sorted(file for file in folder.runs_folder.glob("[0-9]*") if file.name.isdecimal())
    return [run for file in files if (run := read_record(Run, file))]
