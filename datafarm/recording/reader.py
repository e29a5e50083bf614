"""Reads one episode of a LeRobot dataset, without LeRobot's loader, which can write to the dataset's folder."""

from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa

from datafarm.errors import InputError
from datafarm.recording import index
from datafarm.recording.clips import Clip, ImageClip, VideoClip
from datafarm.recording.episode import ACTION, STATE, Recording
from datafarm.recording.info import BOOKKEEPING, Info, read_info
from datafarm.recording.source import INFO_FILE, Files, open_source
from datafarm.records import Array

MAX_DURATION_S = 600
MAX_PIXELS = 40e9  # over all frames and cameras: ten minutes of two 1280x720 cameras at 30 fps fit


def read_recording(source: str, episode: int = 0) -> Recording:
    """Episode number `episode` of the dataset in the folder, or with the Hub id, `source`."""
    files = open_source(source)
    info = read_info(files.file(INFO_FILE))
    entry = index.entry_of(files, info, episode)
    _check_size(info, length := entry.length)
    data_file, stills = files.file(entry.data), [key for key in info.cameras if key not in entry.videos]
    rows = index.table(data_file, [STATE, ACTION, "frame_index", *stills], episode).sort_by("frame_index")
    if rows["frame_index"].to_pylist() != list(range(length)):
        raise InputError(
            f"{data_file} holds {len(rows)} rows of episode {episode}, not frames 0 to {length - 1} once each. "
            "Copy the dataset again, or choose another --episode."
        )
    clips: dict[str, Clip] = {
        key: VideoClip(files.file(entry.videos[key][0]), entry.videos[key][1], length, info.fps)
        if key in entry.videos
        else ImageClip(data_file, _images(files, data_file, rows, key), info.fps)
        for key in info.cameras
    }
    kept = [key for key in info.features if key in (STATE, ACTION, *info.cameras)]
    return Recording(
        robot_type=info.robot_type,
        fps=info.fps,
        task=entry.task,
        # Farmed pictures are always video.
        features={key: info.features[key].model_dump() | ({"dtype": "video"} if key in stills else {}) for key in kept},
        left_out=tuple(key for key in info.features if key not in (*kept, *BOOKKEEPING)),
        state=_values(rows, STATE, info),
        action=_values(rows, ACTION, info),
        clips=clips,
    )


def episode_numbers(source: str) -> list[int]:
    files = open_source(source)
    return index.episode_numbers(files, read_info(files.file(INFO_FILE)))


def _images(files: Files, data_file: Path, rows: pa.Table, key: str) -> tuple[bytes | Path, ...]:
    """A row holds an image's bytes, or its path within the dataset."""
    images: list[bytes | Path] = []
    for row, cell in enumerate(rows[key].to_pylist()):
        content, name = (cell.get("bytes"), cell.get("path")) if isinstance(cell, dict) else (None, None)
        inside = name and not PurePosixPath(name).is_absolute() and ".." not in PurePosixPath(name).parts
        if not (content or inside):
            raise InputError(f"{data_file} holds no image of {key} in frame {row}, nor a path within the dataset.")
        images.append(content or files.file(str(name)))
    return tuple(images)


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
