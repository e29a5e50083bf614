"""Writes a LeRobot v3.0 dataset whose videos are the episodes' own files."""

import json
import os
import shutil
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from datafarm.dataset.contents import FILES_PER_CHUNK, Contents, new_file, table
from datafarm.dataset.episode import Episode, video_file
from datafarm.dataset.layout import Layout
from datafarm.recording.info import VERSION

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
EPISODES_PER_DATA_FILE = 100


def write_dataset(root: Path, layout: Layout, episodes: Sequence[Episode], link: bool = True) -> None:
    """Each episode has video files of its own, so nothing is encoded again and timestamps cannot drift.

    Linked videos are numbered by seed. So in every generation a path shows the same episode, and a trainer that holds
    an older one's rows is never handed another episode's pictures.
    """
    files = [episode.seed if link else index for index, episode in enumerate(episodes)]
    contents, entries = Contents(layout, episodes), []
    for number, indices in enumerate(batched(range(len(episodes)), EPISODES_PER_DATA_FILE)):
        tables = [table(contents.columns(index)) for index in indices]
        with pq.ParquetWriter(new_file(root, DATA_PATH.format(**_place(number))), tables[0].schema) as writer:
            for each in tables:
                writer.write_table(each)
        entries.append(pa.Table.from_pylist([_entry(contents, layout, index, files[index]) for index in indices]))
    pq.write_table(pa.concat_tables(entries), new_file(root, "meta/episodes/chunk-000/file-000.parquet"))
    for index, episode in enumerate(episodes):
        for key in layout.sizes:
            target = new_file(root, VIDEO_PATH.format(video_key=key, **_place(files[index])))
            (os.link if link else shutil.copyfile)(video_file(episode.folder, key), target)

    tasks = contents.tasks
    task_table = pd.DataFrame({"task_index": list(tasks.values())}, index=pd.Index(list(tasks), name="task"))
    task_table.to_parquet(root / "meta/tasks.parquet")
    info = contents.info(VERSION, DATA_PATH, VIDEO_PATH) | {"data_files_size_in_mb": 100, "video_files_size_in_mb": 200}
    for name, content in (("stats", contents.pooled_statistics()), ("info", info)):
        (root / f"meta/{name}.json").write_text(json.dumps(content, indent=2), encoding="utf-8")


def linked_video(root: Path, camera: str, seed: int) -> Path:
    return root / VIDEO_PATH.format(video_key=camera, **_place(seed))


def _entry(contents: Contents, layout: Layout, index: int, video: int) -> dict[str, Any]:
    entry = contents.entry(index) | _prefixed("data", _place(index // EPISODES_PER_DATA_FILE))
    entry |= {"dataset_from_index": contents.starts[index], "dataset_to_index": contents.starts[index + 1]}
    for key in layout.sizes:
        span = {"from_timestamp": 0.0, "to_timestamp": entry["length"] / layout.fps}
        entry |= _prefixed(f"videos/{key}", _place(video) | span)
    for key, statistics in contents.statistics(index).items():
        entry |= _prefixed(f"stats/{key}", statistics)
    return entry | _prefixed("meta/episodes", _place(0))


def _place(number: int) -> dict[str, Any]:
    return {"chunk_index": number // FILES_PER_CHUNK, "file_index": number % FILES_PER_CHUNK}


def _prefixed(prefix: str, entries: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{name}": value for name, value in entries.items()}
