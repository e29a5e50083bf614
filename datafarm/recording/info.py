"""A dataset's `meta/info.json`."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from datafarm.errors import InputError
from datafarm.recording.episode import ACTION, STATE

VERSION = "v3.0"
VERSIONS = ("v2.0", "v2.1", VERSION)
BOOKKEEPING = ("timestamp", "frame_index", "episode_index", "index", "task_index")
MAX_INFO_BYTES = 16 << 20
MAX_CAMERAS = 8
MAX_SIDE_PX = 4096


class Feature(BaseModel, extra="allow"):
    dtype: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    shape: list[int]
    names: Any = None


class Info(BaseModel):
    codebase_version: str
    chunks_size: int | None = Field(None, ge=1)
    fps: float = Field(ge=1, le=240)
    robot_type: str | None = None
    data_path: str
    video_path: str | None = None
    features: dict[str, Feature]

    @property
    def one_file_each(self) -> bool:
        """Whether each episode has files of its own, as before v3.0."""
        return self.codebase_version.strip().lower() != VERSION

    @property
    def cameras(self) -> list[str]:
        """The colour videos and images. Depth is left out."""

        def is_depth(feature: Feature) -> bool:
            details = dict((feature.model_extra or {}).get("info") or {})
            details |= (feature.model_extra or {}).get("video_info") or {}
            grey = feature.dtype == "image" and 3 not in feature.shape
            return bool(details.get("is_depth_map") or details.get("video.is_depth_map") or grey)

        return [
            key
            for key, feature in self.features.items()
            if feature.dtype in ("video", "image") and not is_depth(feature)
        ]


def names_of(names: Any) -> list[str]:
    """In lower case, from a feature's list, or from lists under headings such as `motors`."""
    if isinstance(names, dict):
        groups = list(names.values())
        names = sorted(names, key=names.__getitem__) if all(isinstance(each, int) for each in groups) else groups
    if not isinstance(names, list):
        return []
    return [str(name).lower() for each in names for name in (each if isinstance(each, list) else [each])]


def read_info(path: Path) -> Info:
    if path.stat().st_size > MAX_INFO_BYTES:
        raise InputError(f"{path} is larger than {MAX_INFO_BYTES >> 20} MB, so it is not LeRobot's. Restore it.")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Mend it, or copy the dataset again.") from error
    version = content.get("codebase_version") if isinstance(content, dict) else None
    if str(version).strip().lower() not in VERSIONS:
        raise InputError(
            f"The recording's LeRobot format is {version or 'not stated'}, and DataFarm reads {', '.join(VERSIONS)}. "
            "Record again with a current LeRobot."
        )
    try:
        info = Info.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}. Mend that entry.") from error
    _check_features(info)
    return info


def _check_features(info: Info) -> None:
    for key in (STATE, ACTION):
        if key not in info.features or len(info.features[key].shape) != 1:
            scalars = [
                name for name, feature in info.features.items() if "joint" in name and feature.shape in ([], [1])
            ]
            instead = f", and its {scalars[0]} has one number where all joints belong" if scalars else ""
            raise InputError(
                f"The recording has no feature {key} with a value for each joint{instead}. "
                f"Its features are {', '.join(info.features)}. Record joint positions with lerobot-record."
            )
        if {"x", "y", "z"} <= set(names_of(info.features[key].names)):
            raise InputError(f"The recording's {key} is the end effector's pose. Record joint positions instead.")
        if (dtype := info.features[key].dtype) not in ("float32", "float64"):
            raise InputError(f"The recording's {key} is of type {dtype}. Record joint positions as float32.")
    if not info.cameras:
        raise InputError("The recording has no videos or images in colour. Record with cameras.")
    if len(info.cameras) > MAX_CAMERAS:
        raise InputError(f"The recording has {len(info.cameras)} cameras; the limit is {MAX_CAMERAS}. Remove some.")
    for key in info.cameras:
        shape = info.features[key].shape
        if "/" in key:  # keys become file names
            raise InputError(f"The camera key {key} holds a slash, which LeRobot forbids. Rename it.")
        if len(shape) != 3 or max(shape) > MAX_SIDE_PX:
            raise InputError(f"{key} has shape {shape}. Record colour video of at most {MAX_SIDE_PX} pixels a side.")
