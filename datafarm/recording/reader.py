"""Reads one episode of a LeRobot v3.0 dataset, without LeRobot's loader, which can write to the dataset's folder."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from datafarm.errors import InputError
from datafarm.recording.episode import ACTION, STATE, Clip, Recording
from datafarm.recording.info import BOOKKEEPING, Info, read_info
from datafarm.recording.source import INFO_FILE, Folder, HubRepository, open_source
from datafarm.records import Array

MAX_DURATION_S = 600
MAX_PIXELS = 40e9  # over all frames and cameras: ten minutes of two 1280x720 cameras at 30 fps fit


def read_recording(source: str, episode: int = 0) -> Recording:
    """Episode number `episode` of the dataset in the folder, or with the Hub id, `source`."""
    files = open_source(source)
    info = read_info(files.file(INFO_FILE))
    entry = _episode_entry(files, episode)
    try:
        length = int(entry["length"])
        _check_size(info, length)
        data_name = info.data_path.format(**_file_indices(entry, "data"))
        videos = {
            key: (
                str(info.video_path).format(video_key=key, **_file_indices(entry, f"videos/{key}")),
                float(entry[f"videos/{key}/from_timestamp"]),
            )
            for key in info.cameras
        }
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"The recording's meta/ does not say where episode {episode}'s files are ({error}). "
            "Write the dataset with LeRobot."
        ) from error

    data_file = files.file(data_name)
    rows = _table(data_file, [STATE, ACTION, "frame_index"], episode).sort_by("frame_index")
    if rows["frame_index"].to_pylist() != list(range(length)):
        raise InputError(
            f"{data_file} holds {len(rows)} rows of episode {episode}, not frames 0 to {length - 1} once each. "
            "Copy the dataset again, or choose another --episode."
        )
    kept = [key for key in info.features if key in (STATE, ACTION, *info.cameras)]
    return Recording(
        robot_type=info.robot_type,
        fps=info.fps,
        task=str(next(iter(entry.get("tasks") or []), "")).strip(),
        features={key: info.features[key].model_dump() for key in kept},
        left_out=tuple(key for key in info.features if key not in (*kept, *BOOKKEEPING)),
        state=_values(rows, STATE, info),
        action=_values(rows, ACTION, info),
        clips={key: Clip(files.file(name), start_s, length, info.fps) for key, (name, start_s) in videos.items()},
    )


def episode_numbers(source: str) -> list[int]:
    files = open_source(source)
    read_info(files.file(INFO_FILE))
    tables = (_table(files.file(name), ["episode_index"]) for name in files.episode_tables())
    if not (numbers := sorted(number for table in tables for number in table["episode_index"].to_pylist())):
        raise InputError(f"{source} lists no episodes in meta/episodes. Copy the dataset again.")
    return numbers


def _table(path: Path, columns: list[str] | None = None, episode: int | None = None) -> pa.Table:
    try:
        return pq.read_table(
            path, columns=columns, filters=None if episode is None else [("episode_index", "=", episode)]
        )
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} cannot be read ({str(error).splitlines()[0]}). Copy the dataset again; "
            "if the recorder was interrupted, record again."
        ) from error


def _episode_entry(files: Folder | HubRepository, episode: int) -> dict[str, Any]:
    found: list[int] = []
    for name in files.episode_tables():
        indices = _table(files.file(name), ["episode_index"])["episode_index"].to_pylist()
        if episode in indices:
            return dict(_table(files.file(name), episode=episode).to_pylist()[0])
        found += indices
    if not found:
        raise InputError("The recording lists no episodes in meta/episodes. Copy the dataset again, or record again.")
    raise InputError(f"The recording has no episode {episode}. Choose --episode from {min(found)} to {max(found)}.")


def _file_indices(entry: dict[str, Any], prefix: str) -> dict[str, int]:
    return {name: int(entry[f"{prefix}/{name}"]) for name in ("chunk_index", "file_index")}


def _check_size(info: Info, length: int) -> None:
    if length < 2:
        raise InputError(f"The episode has {length} frames. Choose another --episode.")
    if length / info.fps > MAX_DURATION_S:
        raise InputError(
            f"The episode lasts {length / info.fps:.0f} s; the limit is {MAX_DURATION_S} s. Record one run of the task."
        )
    pixels = length * sum(np.prod(info.features[key].shape, dtype=float) / 3 for key in info.cameras)
    if pixels > MAX_PIXELS:
        raise InputError(
            f"The videos hold {pixels / 1e9:.0f} billion pixels; the limit is {MAX_PIXELS / 1e9:.0f} billion. "
            "Record a shorter episode, or smaller pictures."
        )


def _values(rows: pa.Table, key: str, info: Info) -> Array:
    width = info.features[key].shape[0]
    cells = rows[key].to_pylist()
    if not all(isinstance(cell, list) and len(cell) == width for cell in cells):
        raise InputError(f"Not every row of {key} holds the {width} values that info.json states. Record again.")
    values = np.array(cells, dtype=float)
    if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=1))):
        raise InputError(
            f"{key} is not a finite number in {len(bad)} frames, first in frame {bad[0]}. "
            "Choose another --episode, or record again."
        )
    return values
