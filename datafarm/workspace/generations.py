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
    appearances: tuple[str, ...] = ()
    """The same. A dataset without them has only the original look."""
    frames: int
    hashes: Hashes


def delivered(folder: Folder) -> Origin | None:
    return read_record(Origin, folder.dataset / ORIGIN_FILE)


def require_delivered(folder: Folder) -> Origin:
    if (origin := delivered(folder)) is None:
        raise InputError(f"{folder.root} has no dataset. Run `datafarm farm` first.")
    return origin


def build_generation(folder: Folder, layout: Layout, hashes: Hashes, episodes: Sequence[Episode]) -> Path:
    candidate = folder.generations_folder / PARTIAL
    remove(candidate)
    write_dataset(candidate, layout, episodes)
    seeds, frames = tuple(episode.seed for episode in episodes), sum(episode.length for episode in episodes)
    appearances = tuple(episode.appearance for episode in episodes)
    write_record(candidate / ORIGIN_FILE, Origin(seeds=seeds, appearances=appearances, frames=frames, hashes=hashes))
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
