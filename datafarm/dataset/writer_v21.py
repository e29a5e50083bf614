"""Writes a LeRobot v2.1 dataset, which openpi and GR00T read: a file for each episode, and metadata as JSON lines."""

import json
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from datafarm.dataset.contents import FILES_PER_CHUNK, Contents, new_file, table
from datafarm.dataset.episode import Episode, video_file
from datafarm.dataset.layout import Layout

DATA_PATH = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
VIDEO_PATH = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"


def write_v21(root: Path, layout: Layout, episodes: Sequence[Episode], gripper_column: int) -> None:
    contents, entries, statistics = Contents(layout, episodes), [], []
    for index, episode in enumerate(episodes):
        place = {"episode_chunk": index // FILES_PER_CHUNK, "episode_index": index}
        pq.write_table(table(contents.columns(index)), new_file(root, DATA_PATH.format(**place)))
        for key in layout.sizes:
            shutil.copyfile(video_file(episode.folder, key), new_file(root, VIDEO_PATH.format(video_key=key, **place)))
        entries.append(contents.entry(index))
        statistics.append({"episode_index": index, "stats": contents.statistics(index)})
    tasks = ({"task_index": index, "task": text} for text, index in contents.tasks.items())
    for name, lines in (("episodes", entries), ("episodes_stats", statistics), ("tasks", tasks)):
        _write_lines(new_file(root, f"meta/{name}.jsonl"), lines)
    info = contents.info("v2.1", DATA_PATH, VIDEO_PATH) | {
        "total_videos": len(episodes) * len(layout.sizes),
        "total_chunks": -(-len(episodes) // FILES_PER_CHUNK),
    }
    documents = {"info": info, "stats": contents.pooled_statistics(), "modality": _modality(layout, gripper_column)}
    for name, content in documents.items():
        (root / f"meta/{name}.json").write_text(json.dumps(content, indent=2), encoding="utf-8")


def _modality(layout: Layout, gripper_column: int) -> dict[str, Any]:
    """How GR00T is to split the vectors and name the cameras."""
    count = layout.features["action"]["shape"][0]
    spans = {"gripper": (gripper_column, gripper_column + 1)}
    arm = [span for span in ((0, gripper_column), (gripper_column + 1, count)) if span[0] < span[1]]
    spans = dict(zip(("single_arm", "single_arm_rest"), arm, strict=False)) | spans
    parts = {name: {"start": start, "end": end} for name, (start, end) in spans.items()}
    return {
        "state": parts,
        "action": parts,
        "video": {key.removeprefix("observation.images."): {"original_key": key} for key in layout.sizes},
        "annotation": {"human.task_description": {"original_key": "task_index"}},
    }


def _write_lines(path: Path, lines: Iterable[dict[str, Any]]) -> None:
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")
