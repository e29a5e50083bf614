"""Where each episode's files lie, in each version of LeRobot's format."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from datafarm.errors import InputError
from datafarm.recording.info import MAX_INFO_BYTES, Info
from datafarm.recording.source import Files

EPISODES_V2 = "meta/episodes.jsonl"


@dataclass(frozen=True)
class Entry:
    length: int
    task: str
    data: str
    videos: dict[str, tuple[str, float]]
    """By camera key: the file, and the second at which the episode starts in it."""


def episode_numbers(files: Files, info: Info) -> list[int]:
    if info.one_file_each:
        numbers = list(_lines(files))
    else:
        tables = (table(files.file(name), ["episode_index"]) for name in files.episode_tables())
        numbers = [number for each in tables for number in each["episode_index"].to_pylist()]
    if not numbers:
        raise InputError("The recording lists no episodes in meta/episodes. Copy the dataset again, or record again.")
    return sorted(numbers)


def entry_of(files: Files, info: Info, episode: int) -> Entry:
    if episode not in (numbers := episode_numbers(files, info)):
        raise InputError(
            f"The recording has no episode {episode}. Choose --episode from {numbers[0]} to {numbers[-1]}."
        )
    if info.one_file_each:
        row = _lines(files)[episode]
    else:
        row = next(row for name in files.episode_tables() for row in table(files.file(name), None, episode).to_pylist())

    def place(prefix: str) -> dict[str, int]:
        """Recorders differ in what they call the numbers in a path."""
        if info.one_file_each:
            chunk = file = episode // (info.chunks_size or 1000)
        else:
            chunk, file = (int(row[f"{prefix}/{name}"]) for name in ("chunk_index", "file_index"))
        return {
            "chunk_index": chunk,
            "episode_chunk": chunk,
            "file_index": file,
            "episode_file": file,
            "episode_index": episode,
        }

    try:
        videos = {
            key: (
                str(info.video_path).format(video_key=key, **place(f"videos/{key}")),
                0.0 if info.one_file_each else float(row[f"videos/{key}/from_timestamp"]),
            )
            for key in info.cameras
            if info.features[key].dtype == "video"
        }
        tasks = row.get("tasks") or [""]
        task = str(tasks if isinstance(tasks, str) else tasks[0]).strip()
        return Entry(int(row["length"]), task, info.data_path.format(**place("data")), videos)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"The recording's meta/ does not say where episode {episode}'s files are ({error}). "
            "Write the dataset with LeRobot."
        ) from error


def table(path: Path, columns: list[str] | None = None, episode: int | None = None) -> pa.Table:
    try:
        return pq.read_table(
            path, columns=columns, filters=None if episode is None else [("episode_index", "=", episode)]
        )
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} cannot be read ({str(error).splitlines()[0]}). Copy the dataset again; "
            "if the recorder was interrupted, record again."
        ) from error


def _lines(files: Files) -> dict[int, dict[str, Any]]:
    path = files.file(EPISODES_V2)
    if path.stat().st_size > 4 * MAX_INFO_BYTES:
        raise InputError(f"{path} is larger than {4 * MAX_INFO_BYTES >> 20} MB, the limit. Record a small dataset.")
    try:
        rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        return {int(row["episode_index"]): row for row in rows}
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} does not hold an episode on each line ({error}). Copy the dataset again.") from error
