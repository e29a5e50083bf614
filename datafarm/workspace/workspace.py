"""A workspace's format, its lock, and how a finished draft becomes part of it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from datafarm.errors import InputError
from datafarm.recording.source import INFO_FILE
from datafarm.workspace.files import PARTIAL, next_number, read_record, remove, write_record, write_whole
from datafarm.workspace.folder import Folder

FORMAT = 1
MARK_FILE, LOCK_FILE = "workspace.json", ".lock"
SET_ASIDE_ORDER = ".set-aside-to"
MAY_PRECEDE = {"request.yaml", "expectations.yaml", LOCK_FILE, MARK_FILE + PARTIAL, ".DS_Store"}
"""What a folder may hold before it becomes a workspace."""


class Mark(BaseModel):
    format: int


class Workspace(Folder):
    def __init__(self, root: Path) -> None:
        super().__init__(root.expanduser().resolve())
        self.draft = Folder(self.root / ".draft")
        """Where adapting works. It outlives a kill, so that finished stages are not redone."""
        self.draft.appearances_folder = self.appearances_folder
        self.set_aside_folder = self.root / "set-aside"
        self._incoming = self.root / ".incoming"
        self._lock = FileLock(self.root / LOCK_FILE, timeout=0)
        self._created: list[Path] = []

    @property
    def exists(self) -> bool:
        return (self.root / MARK_FILE).exists()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Locks the workspace if it exists, and writes nothing if it does not: `create` does that."""
        self._check_place()
        try:
            if self.exists:
                self._acquire()
                self._take_in()
            yield
        finally:
            self._undo_empty_creation()
            self._lock.release(force=True)

    def create(self) -> None:
        if self._lock.is_locked:
            return
        absent = [folder for folder in (self.root, *self.root.parents) if not folder.exists()]
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            self._acquire()
        except OSError as error:
            raise InputError(f"Cannot write to {self.root}: {error.strerror}. Choose another --out.") from error
        if self.exists:
            raise InputError(f"Another run has just made {self.root}. Run this command again.")
        self._created = [self.root / MARK_FILE, self.root / LOCK_FILE, *absent]
        write_record(self.root / MARK_FILE, Mark(format=FORMAT))

    def commit(self, set_aside: bool) -> Path | None:
        """Make the draft's entries the workspace's. With `set_aside`, what they void moves to the folder returned."""
        number = next_number(self.set_aside_folder)
        if set_aside:
            write_whole(self.draft.root / SET_ASIDE_ORDER, number)
        self.draft.root.rename(self._incoming)  # from here on, whoever holds the lock next finishes the move
        self._take_in()
        return self.set_aside_folder / number if set_aside else None

    def _take_in(self) -> None:
        if not self._incoming.exists():
            return
        if (order := self._incoming / SET_ASIDE_ORDER).exists():
            target = self.set_aside_folder / order.read_text(encoding="utf-8")
            target.mkdir(parents=True, exist_ok=True)
            made = (self.dataset, self.generations_folder, self.report_file, self.episodes_folder, self.rejected_folder)
            logs = (self.dropped_folder, self.runs_folder, self.data_docs_folder, self.adding_file, self.round_file)
            makers = (self.plan_file, self.certificate_file, self.contract_file, self.recipe_folder, self.rig_folder)
            for entry in (*made, *logs, *makers, self.effort_file):
                with suppress(FileNotFoundError):
                    entry.rename(target / entry.name)
            order.unlink()
        for entry in sorted(self._incoming.iterdir()):
            if entry.is_dir():
                remove(self.root / entry.name)
            entry.replace(self.root / entry.name)
        self._incoming.rmdir()

    def _check_place(self) -> None:
        for folder in (self.root, *self.root.parents):
            if (folder / INFO_FILE).exists():
                raise InputError(
                    f"{self.root} lies in the dataset {folder}, which is never changed. Choose another --out."
                )
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"{self.root} is a file. Name a new or empty folder with --out.")
        if mark := read_record(Mark, self.root / MARK_FILE):
            if mark.format != FORMAT:
                raise InputError(
                    f"{self.root} is a workspace of format {mark.format}, and this DataFarm reads format {FORMAT}. "
                    "Use the version that made it, or another --out."
                )
        elif self.root.exists() and {entry.name for entry in self.root.iterdir()} - MAY_PRECEDE:
            raise InputError(f"{self.root} holds other files and is not a workspace. Name a new or empty folder.")

    def _acquire(self) -> None:
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"Another run is using {self.root}. Wait for it to end, or stop it.") from None

    def _undo_empty_creation(self) -> None:
        if self._created and {entry.name for entry in self.root.iterdir()} <= {MARK_FILE, *MAY_PRECEDE}:
            for path in self._created:
                with suppress(OSError):
                    path.rmdir() if path.is_dir() else path.unlink()
        self._created = []
