"""`dataset` is a link to one of `generations/`, so that a new dataset replaces the old in one step."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from datafarm.dataset.episode import Episode
from datafarm.dataset.layout import Layout
from datafarm.dataset.writer import write_dataset
from datafarm.errors import InputError
from datafarm.records import Record
from datafarm.workspace.files import PARTIAL, next_number, read_record, remove, write_record, write_whole
from datafarm.workspace.folder import Folder, Hashes

ORIGIN_FILE = "meta/datafarm.json"


class Origin(Record):
    """What a dataset was made from."""

    seeds: tuple[int, ...]
    """By episode index."""
    frames: int
    hashes: Hashes


def delivered(folder: Folder) -> Origin | None:
    return read_record(Origin, folder.dataset / ORIGIN_FILE)


def require_delivered(folder: Folder) -> Origin:
    if (origin := delivered(folder)) is None:
        raise InputError(f"{folder.root} has no dataset. Run `datafarm farm` first.")
    return origin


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


def build_generation(folder: Folder, layout: Layout, hashes: Hashes, episodes: Sequence[Episode]) -> Path:
    candidate = folder.generations_folder / PARTIAL
    remove(candidate)
    write_dataset(candidate, layout, episodes)
    seeds, frames = tuple(episode.seed for episode in episodes), sum(episode.length for episode in episodes)
    write_record(candidate / ORIGIN_FILE, Origin(seeds=seeds, frames=frames, hashes=hashes))
    return candidate


def accept(folder: Folder, candidate: Path, measurements: pd.DataFrame) -> None:
    """Deliver a generation that has passed its gate."""
    write_whole(folder.dataset_measurements_file, measurements.to_csv(index=False))
    folder.report_file.unlink(missing_ok=True)  # a kill must not leave the old dataset's report beside the new
    swap_in(folder, candidate)


def swap_in(folder: Folder, candidate: Path) -> None:
    def keep(path: Path) -> Path:
        return path.rename(folder.generations_folder / next_number(folder.generations_folder))

    if folder.dataset.exists() and not folder.dataset.is_symlink():  # the workspace was copied, following links
        keep(folder.dataset)
    generation = keep(candidate)
    link = folder.generations_folder / f"link{PARTIAL}"
    remove(link)
    link.symlink_to(generation.relative_to(folder.root))
    link.replace(folder.dataset)
