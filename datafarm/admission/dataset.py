"""Measures a written dataset from its files alone, and through LeRobot's own loader."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import av
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from datafarm.dataset.episode import Episode
from datafarm.dataset.layout import Layout
from datafarm.recording.episode import ACTION, STATE
from datafarm.records import Array
from datafarm.timing import Stage, timed

WAYPOINTS = 20


def measure_dataset(
    root: Path, layout: Layout, episodes: Sequence[Episode], earlier: pd.DataFrame | None = None
) -> pd.DataFrame:
    """One row per episode. What holds for the whole dataset is repeated in each.

    Videos that `earlier` measured are the same read-only files, and are not opened again.
    """
    known = {} if earlier is None else dict(zip(earlier["episode"], earlier["contrast"], strict=True))
    info, stats = (json.loads((root / f"meta/{name}.json").read_bytes()) for name in ("info", "stats"))
    table = pd.concat(map(pd.read_parquet, sorted(root.glob("data/*/*.parquet"))), ignore_index=True)
    listed = pd.concat(map(pd.read_parquet, sorted(root.glob("meta/episodes/*/*.parquet"))))
    entries = listed.filter(regex="^(?!stats/)").to_dict("records")
    pooled = {key: np.stack(table[key].tolist()).astype(float) for key in (STATE, ACTION)}

    rows, paths = [], []
    for index, (episode, entry) in enumerate(zip(episodes, entries, strict=True)):
        span = slice(entry["dataset_from_index"], entry["dataset_to_index"])
        own, frames = table[span], np.arange(entry["length"])
        state, action = pooled[STATE][span], pooled[ACTION][span]
        expected = {"frame_index": frames, "index": span.start + frames, "episode_index": np.full_like(frames, index)}
        videos = {key: root / _video_name(info, entry, key) for key in layout.sizes}
        rows.append(
            {
                "episode": episode.name,
                "indices_right": all(np.array_equal(own[key], values) for key, values in expected.items()),
                "timestamp_error_s": np.abs(own["timestamp"].to_numpy() - np.arange(len(own)) / layout.fps).max(),
                "finite": np.isfinite(state).all() and np.isfinite(action).all(),
                "action_differs": not np.array_equal(state, action),
                "task_letters": len(entry["tasks"][0].strip()),
                "videos_right": all(
                    video.exists() if episode.name in known else _video_is_right(video, layout, key, len(frames))
                    for key, video in videos.items()
                ),
            }
        )
        paths.append(action[np.linspace(0, len(action) - 1, WAYPOINTS).astype(int)])

    frame = pd.DataFrame(rows).assign(
        totals_right=(info["total_episodes"], info["total_frames"]) == (len(episodes), len(table)),
        distinctness=_distinctness(np.nan_to_num(paths), np.array([each.origin == "farmed" for each in episodes])),
        statistics_error=np.max([_statistics_error(stats[key], pooled[key], layout, key) for key in pooled]),
        least_divisor=np.min([_least_divisor(stats[key], layout, key) for key in pooled]),
    )
    # LeRobot turns to the Hub for any file that it misses, so it sees only a dataset that has them all.
    if frame[["videos_right", "totals_right", "finite"]].all(axis=None):
        new = [
            index for index, episode in enumerate(episodes) if episode.name not in known or index in (0, len(rows) - 1)
        ]
        ends = [(entries[index]["dataset_from_index"], entries[index]["dataset_to_index"] - 1) for index in new]
        frame["contrast"] = frame["episode"].map(known).astype(float)
        frame.loc[new, "contrast"] = _loaded_contrast(root, ends)
    return frame


def still_values(root: Path, layout: Layout) -> list[str]:
    """The state and action values that barely move, whose stated deviation is therefore the least allowed."""
    stats = json.loads((root / "meta/stats.json").read_bytes())
    return [
        layout.value_name(key, int(column))
        for key, least in layout.least_spread.items()
        for column in np.flatnonzero(np.array(stats[key]["std"]) <= least)
    ]


def _video_name(info: dict[str, Any], entry: dict[Any, Any], key: str) -> str:
    place = {name: entry[f"videos/{key}/{name}"] for name in ("chunk_index", "file_index")}
    return str(info["video_path"].format(video_key=key, **place))


def _video_is_right(path: Path, layout: Layout, key: str, length: int) -> bool:
    try:
        with av.open(str(path)) as container:
            stream = container.streams.video[0]
            form = (stream.codec_context.name, (stream.width, stream.height))
            times = sorted(float(p.pts * p.time_base) for p in container.demux(stream) if p.pts is not None)
    except av.FFmpegError:
        return False
    on_grid = len(times) == length and np.allclose(times, np.arange(length) / layout.fps, rtol=0, atol=5e-5)
    return on_grid and form == ("h264", layout.sizes[key])


def _distinctness(paths: Array, farmed: Array) -> Array:
    """How far each farmed path lies from the nearest other at its farthest, as a share of that value's range.

    Real episodes may be repeated on purpose.
    """
    points = (paths / np.maximum(np.ptp(paths, axis=(0, 1)), 1e-9)).reshape(len(paths), -1)
    return np.where(farmed, np.minimum(KDTree(points[farmed]).query(points, k=2, p=np.inf)[0][:, 1], 1), 1)


def _statistics_error(stated: dict[str, list[float]], rows: Array, layout: Layout, key: str) -> float:
    """In units of the least spread, by which the statistics of a still value may differ."""
    low, high = np.quantile(rows, [0.01, 0.99], axis=0)
    truth = {"mean": rows.mean(0), "std": rows.std(0), "min": rows.min(0), "max": rows.max(0), "q01": low, "q99": high}
    return float(np.max([np.abs(values - stated[name]) / layout.least_spread[key] for name, values in truth.items()]))


def _least_divisor(stated: dict[str, list[float]], layout: Layout, key: str) -> float:
    """In units of the least spread."""
    ranges = [np.subtract(stated[high], stated[low]) for low, high in (("min", "max"), ("q01", "q99"), ("q10", "q90"))]
    return float((np.array([stated["std"], *ranges]) / layout.least_spread[key]).min())


def _loaded_contrast(root: Path, ends: list[tuple[int, int]]) -> list[float]:
    """The least deviation of any picture in each episode's first and last frame, on a scale of 0 to 1."""
    with timed(Stage.OTHER):
        import datasets.config
        from lerobot.datasets.lerobot_dataset import LeRobotDataset

    # The loader copies the rows into a cache, which would otherwise grow with every generation.
    usual_cache = datasets.config.HF_DATASETS_CACHE
    with tempfile.TemporaryDirectory() as cache:
        datasets.config.HF_DATASETS_CACHE = Path(cache)
        try:
            dataset = LeRobotDataset("local/farm", root=root, video_backend="pyav")
            items = ([dataset[int(index)] for index in pair] for pair in ends)
            return [min(float(item[key].std()) for item in pair for key in dataset.meta.camera_keys) for pair in items]
        finally:
            datasets.config.HF_DATASETS_CACHE = usual_cache
