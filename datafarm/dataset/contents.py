"""A dataset's rows, statistics and description, whatever version of the format they are written in."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from datafarm.dataset.episode import Episode
from datafarm.dataset.layout import Layout
from datafarm.dataset.statistics import Statistics, colour_statistics, row_statistics
from datafarm.recording.episode import ACTION, STATE
from datafarm.recording.info import BOOKKEEPING
from datafarm.records import Array
from datafarm.rendering.encoding import pixel_format

FILES_PER_CHUNK = 1000


class Contents:
    def __init__(self, layout: Layout, episodes: Sequence[Episode]) -> None:
        self._layout, self._episodes = layout, episodes
        self.tasks = {text: index for index, text in enumerate(dict.fromkeys(each.instruction for each in episodes))}
        self.starts = np.cumsum([0, *(episode.length for episode in episodes)]).tolist()

    def columns(self, index: int) -> dict[str, Array]:
        episode, layout = self._episodes[index], self._layout
        frames = np.arange(episode.length)
        return {key: episode.values[key].astype(layout.features[key]["dtype"]) for key in (ACTION, STATE)} | {
            "timestamp": (frames / layout.fps).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full_like(frames, index),
            "index": self.starts[index] + frames,
            "task_index": np.full_like(frames, self.tasks[episode.instruction]),
        }

    def entry(self, index: int) -> dict[str, Any]:
        episode = self._episodes[index]
        return {
            "episode_index": index,
            "tasks": [episode.instruction],
            "length": episode.length,
            "origin": episode.origin,
        }

    def statistics(self, index: int) -> dict[str, Statistics]:
        return self._statistics(self.columns(index), self._episodes[index].colours)

    def pooled_statistics(self) -> dict[str, Statistics]:
        columns = [self.columns(index) for index in range(len(self._episodes))]
        colours = {key: np.sum([each.colours[key] for each in self._episodes], axis=0) for key in self._layout.sizes}
        return self._statistics({key: np.concatenate([rows[key] for rows in columns]) for key in columns[0]}, colours)

    def info(self, version: str, data_path: str, video_path: str) -> dict[str, Any]:
        layout = self._layout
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
            "codebase_version": version,
            "robot_type": layout.robot_type,
            "fps": fps,
            "total_episodes": len(self._episodes),
            "total_frames": self.starts[-1],
            "total_tasks": len(self.tasks),
            "splits": {"train": f"0:{len(self._episodes)}"},
            "chunks_size": FILES_PER_CHUNK,
            "data_path": data_path,
            "video_path": video_path,
            "features": features,
        }

    def _statistics(self, columns: dict[str, Array], colours: dict[str, Array]) -> dict[str, Statistics]:
        least = self._layout.least_spread
        rows = {key: row_statistics(values, np.array(least.get(key, 0))) for key, values in columns.items()}
        return rows | {key: colour_statistics(counts) for key, counts in colours.items()}


def table(columns: dict[str, Array]) -> pa.Table:
    def column(values: Array) -> pa.Array:
        return (
            pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]) if values.ndim > 1 else pa.array(values)
        )

    return pa.table({key: column(values) for key, values in columns.items()})


def new_file(root: Path, name: str) -> Path:
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    return root / name
