"""Writes a LeRobot v3.0 dataset whose videos are hard links to the episodes' own files."""

import json
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from datafarm.dataset.episode import Episode, video_file
from datafarm.dataset.layout import Layout
from datafarm.dataset.statistics import Statistics, colour_statistics, row_statistics
from datafarm.recording.episode import ACTION, STATE
from datafarm.recording.info import BOOKKEEPING, VERSION
from datafarm.records import Array
from datafarm.rendering.video import pixel_format

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
FILES_PER_CHUNK = 1000
EPISODES_PER_DATA_FILE = 100


def write_dataset(root: Path, layout: Layout, episodes: Sequence[Episode]) -> None:
    """Each episode has video files of its own, so nothing is encoded again and timestamps cannot drift."""
    tasks = {text: index for index, text in enumerate(dict.fromkeys(episode.instruction for episode in episodes))}
    starts = np.cumsum([0, *(episode.length for episode in episodes)])
    columns = [
        _columns(layout, episode, index, starts[index], tasks[episode.instruction])
        for index, episode in enumerate(episodes)
    ]
    for number, group in enumerate(batched(columns, EPISODES_PER_DATA_FILE)):
        tables = [_table(rows) for rows in group]
        with pq.ParquetWriter(_new_file(root, DATA_PATH.format(**_place(number))), tables[0].schema) as writer:
            for table in tables:
                writer.write_table(table)

    entries = []
    for index, (episode, rows) in enumerate(zip(episodes, columns, strict=True)):
        entry: dict[str, Any] = {"episode_index": index, "tasks": [episode.instruction], "length": episode.length}
        entry |= _prefixed("data", _place(index // EPISODES_PER_DATA_FILE))
        entry |= {"dataset_from_index": starts[index], "dataset_to_index": starts[index + 1]}
        for key in layout.sizes:
            link = _new_file(root, VIDEO_PATH.format(video_key=key, **_place(index)))
            link.hardlink_to(video_file(episode.folder, key))
            span = {"from_timestamp": 0.0, "to_timestamp": episode.length / layout.fps}
            entry |= _prefixed(f"videos/{key}", _place(index) | span)
        for key, statistics in _statistics(layout, rows, episode.colours).items():
            entry |= _prefixed(f"stats/{key}", statistics)
        entries.append(entry | _prefixed("meta/episodes", _place(0)))
    pq.write_table(pa.Table.from_pylist(entries), _new_file(root, "meta/episodes/chunk-000/file-000.parquet"))

    task_table = pd.DataFrame({"task_index": list(tasks.values())}, index=pd.Index(list(tasks), name="task"))
    task_table.to_parquet(root / "meta/tasks.parquet")
    pooled = {key: np.concatenate([rows[key] for rows in columns]) for key in columns[0]}
    colours = {key: np.sum([episode.colours[key] for episode in episodes], axis=0) for key in layout.sizes}
    info = _info(layout, len(episodes), int(starts[-1]), len(tasks))
    for name, content in (("stats", _statistics(layout, pooled, colours)), ("info", info)):
        (root / f"meta/{name}.json").write_text(json.dumps(content, indent=2), encoding="utf-8")


def _columns(layout: Layout, episode: Episode, index: int, start: int, task_index: int) -> dict[str, Array]:
    frames = np.arange(episode.length)
    return {key: episode.values[key].astype(layout.features[key]["dtype"]) for key in (ACTION, STATE)} | {
        "timestamp": (frames / layout.fps).astype(np.float32),
        "frame_index": frames,
        "episode_index": np.full_like(frames, index),
        "index": start + frames,
        "task_index": np.full_like(frames, task_index),
    }


def _table(columns: dict[str, Array]) -> pa.Table:
    def column(values: Array) -> pa.Array:
        return (
            pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]) if values.ndim > 1 else pa.array(values)
        )

    return pa.table({key: column(values) for key, values in columns.items()})


def _statistics(layout: Layout, columns: dict[str, Array], colours: dict[str, Array]) -> dict[str, Statistics]:
    rows = {key: row_statistics(values, np.array(layout.least_spread.get(key, 0))) for key, values in columns.items()}
    return rows | {key: colour_statistics(counts) for key, counts in colours.items()}


def _info(layout: Layout, episodes: int, frames: int, tasks: int) -> dict[str, Any]:
    fps = int(layout.fps) if layout.fps.is_integer() else layout.fps
    features = {
        key: {name: spec.get(name) for name in ("dtype", "shape", "names")} for key, spec in layout.features.items()
    }
    for key, (width, height) in layout.sizes.items():
        video = {"height": height, "width": width, "codec": "h264", "fps": fps, "channels": 3}
        video["pix_fmt"] = pixel_format((width, height))
        flags = {"has_audio": False, "is_depth_map": False}
        features[key]["info"] = {f"video.{name}": value for name, value in video.items()} | flags
    for key in BOOKKEEPING:
        features[key] = {"dtype": "float32" if key == "timestamp" else "int64", "shape": [1], "names": None}
    return {
        "codebase_version": VERSION,
        "robot_type": layout.robot_type,
        "fps": fps,
        "total_episodes": episodes,
        "total_frames": frames,
        "total_tasks": tasks,
        "splits": {"train": f"0:{episodes}"},
        "chunks_size": FILES_PER_CHUNK,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "data_path": DATA_PATH,
        "video_path": VIDEO_PATH,
        "features": features,
    }


def _place(number: int) -> dict[str, Any]:
    return {"chunk_index": number // FILES_PER_CHUNK, "file_index": number % FILES_PER_CHUNK}


def _prefixed(prefix: str, entries: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{name}": value for name, value in entries.items()}


def _new_file(root: Path, name: str) -> Path:
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    return root / name
