"""`dataset` is a link to one of `generations/`, so that a new dataset replaces the old in one step."""

from collections.abc import Sequence
from pathlib import Path

from datafarm.dataset.layout import Layout
from datafarm.dataset.writer import write_dataset
from datafarm.records import Record
from datafarm.workspace.files import PARTIAL, next_number, read_record, remove, write_record, write_whole
from datafarm.workspace.folder import Folder, Hashes
from datafarm.workspace.store import Store

ORIGIN_FILE = "meta/datafarm.json"


class Origin(Record):
    """What a dataset was made from."""

    seeds: tuple[int, ...]
    """By episode index."""
    frames: int
    hashes: Hashes


def delivered(folder: Folder) -> Origin | None:
    return read_record(Origin, folder.dataset / ORIGIN_FILE)


def total_after(folder: Folder, add: int) -> int:
    """The count to add to is kept until the run has ended, so the same command after a kill comes to the same total."""
    if not folder.adding_file.exists():
        origin = delivered(folder)
        write_whole(folder.adding_file, str(len(origin.seeds) if origin else 0))
    return int(folder.adding_file.read_text(encoding="utf-8")) + add


def build_generation(folder: Folder, layout: Layout, hashes: Hashes, seeds: Sequence[int]) -> Path:
    candidate = folder.generations_folder / PARTIAL
    remove(candidate)
    store = Store(folder)
    episodes = [store.episode(seed, hashes) for seed in seeds]
    write_dataset(candidate, layout, episodes)
    frames = sum(episode.length for episode in episodes)
    write_record(candidate / ORIGIN_FILE, Origin(seeds=tuple(seeds), frames=frames, hashes=hashes))
    return candidate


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
