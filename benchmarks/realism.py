"""KID, on DINOv2 features, from farmed frames to the real frames of another episode of the same rig.

python -m benchmarks.realism WORK RECORDING EPISODE
"""

import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import cyclopts
import numpy as np
import pandas as pd
import torch
import transformers

from benchmarks.frames import Frames, farmed_frames, real_frames
from datafarm.geometry.poses import inverse, transform
from datafarm.records import Array
from datafarm.rendering.looks import Looks
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of
from datafarm.workspace.folder import Folder

MODEL = "facebook/dinov2-small"
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
WHOLE_SIZE, CROP_SIZE, CROP_SHARE = (224, 168), (168, 168), 0.5
"""A crop's side is this share of the picture's height."""


@cache
def _model() -> Any:
    return transformers.AutoModel.from_pretrained(MODEL).eval()


def features(pictures: list[Array], size: tuple[int, int]) -> Array:
    levels = np.stack([cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in pictures]) / 255
    batches = torch.tensor((levels - MEAN) / DEVIATION, dtype=torch.float32).permute(0, 3, 1, 2).split(16)
    with torch.inference_mode():
        return np.concatenate([_model()(batch).pooler_output.numpy() for batch in batches]).astype(float)


def kid(one: Array, other: Array) -> float:
    """The unbiased squared MMD with the cubic kernel."""

    def kernel(a: Array, b: Array) -> Array:
        return np.asarray((a @ b.T / a.shape[1] + 1) ** 3)

    within = [
        (kernel(each, each).sum() - kernel(each, each).trace()) / len(each) / (len(each) - 1) for each in (one, other)
    ]
    return float(sum(within) - 2 * kernel(one, other).mean())


def views(rig: Rig, frames: Frames) -> Iterator[tuple[tuple[str, str], Array]]:
    robot = robot_of(rig)
    hand = frames.link_poses[:, robot.links.index(robot.description.tool.link), :3, 3]
    middles = (hand + robot.tool_poses(frames.link_poses)[:, :3, 3]) / 2
    for key, pictures in frames.pictures.items():
        camera = rig.cameras[key]
        yield ("whole" if camera.fixed else "wrist", key), features(list(pictures), WHOLE_SIZE)
        if camera.fixed:
            side = round(CROP_SHARE * camera.size[1])
            pixels = camera.project(transform(inverse(camera.mount_from_camera), middles))
            corners = np.clip(pixels - side / 2, 0, np.subtract(camera.size, side)).astype(int)
            crops = [picture[y : y + side, x : x + side] for picture, (x, y) in zip(pictures, corners, strict=True)]
            yield ("arm", key), features(crops, CROP_SIZE)


def main(work: Path, recording: str, episode: int, *, episodes: int = 20, each: int = 3) -> None:
    """Each figure is the mean over its cameras. `own` is the real episode that the rig was grounded on."""
    rig, source = Folder(work).rig(), Folder(work).source()
    assert source
    real = dict(views(rig, real_frames(rig, recording, episode)))
    with tempfile.TemporaryDirectory() as scratch:
        sets = {name: farmed_frames(work, name, episodes, each, Path(scratch)) for name in ("photo", "sim")}
    links, plates = sets["photo"].link_poses[::4], Looks.load(work / "rig").backdrops
    bare = {key: cv2.resize(plates[key], camera.size) for key, camera in rig.cameras.items() if camera.fixed}
    sets["plate"] = Frames({key: np.stack([plate] * len(links)) for key, plate in bare.items()}, links)
    sets["own"] = real_frames(rig, source.calibration, source.episode)
    scores = {
        name: {view: kid(found, real[view]) for view, found in views(rig, frames)} for name, frames in sets.items()
    }
    table = pd.DataFrame(scores).groupby(level=0).mean()
    print(table.join(table.div(table["sim"], axis=0).drop(columns="sim"), rsuffix=" / sim").round(2).to_string())


if __name__ == "__main__":
    cyclopts.run(main)
