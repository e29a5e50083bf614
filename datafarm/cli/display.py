"""Progress and errors, on stderr."""

import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from datafarm.errors import DataFarmError
from datafarm.progress import Progress, Step


def say(text: str, file: TextIO) -> None:
    print(_printable(text).encode(file.encoding or "utf-8", "replace").decode(file.encoding or "utf-8"), file=file)


def _printable(text: str) -> str:
    """A recording's text must not steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)


@contextmanager
def progress_display() -> Iterator[Progress]:
    """Bars on a terminal. Elsewhere, a line for each step that says something new."""
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(20), TimeElapsedColumn())
    bars = Bars(*columns, TextColumn("{task.fields[detail]}", markup=False), console=console, redirect_stdout=False)
    rows: dict[str, TaskID] = {}
    lines: dict[str, str] = {}

    def show(step: Step | str) -> None:
        if isinstance(step, str):
            say(step, sys.stderr)
            return
        count = "" if step.total is None else "done" if step.total == step.done == 1 else f"{step.done}/{step.total}"
        detail = _printable(", ".join(filter(None, [count, step.note])))
        if console.is_terminal:
            if step.stage not in rows:
                bars.start()
                rows[step.stage] = bars.add_task(step.stage, total=step.total, detail=detail)
            bars.update(rows[step.stage], completed=step.done, total=step.total, detail=detail)
        elif lines.get(step.stage) != detail:
            lines[step.stage] = detail
            say(": ".join(filter(None, [step.stage, detail])), sys.stderr)

    try:
        yield show
    finally:
        if rows:
            bars.stop()


def explain(error: Exception) -> str:
    """One message. The traceback of an error that nobody foresaw goes to a file."""
    if isinstance(error, DataFarmError) and not getattr(error, "__notes__", None):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        place = f" ({error.filename})" if error.filename else ""
        return f"{error.strerror}{place}. Mend that, and run the same command to go on."
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="datafarm-", suffix=".log", delete=False) as log:
        traceback.print_exception(error, file=log)
    cause = str(error) if isinstance(error, DataFarmError) else f"{type(error).__name__}: {error}"
    return f"{cause}\nFinished work is kept. The details, for a bug report, are in {log.name}"
