"""The simulator's pictures beside an episode's videos, at its key moments."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from datafarm.records import Array
from datafarm.rendering.encoding import decode
from datafarm.rendering.sim import SimRenderer
from datafarm.simulation.rollout import Rollout
from datafarm.workbench.pictures import Picture, write_on

MOMENTS, WIDTH_PX = 5, 480
STILL_M = 0.003


def key_moments(rollout: Rollout) -> list[int]:
    """The first and last frames, where the props start and stop moving, and then those farthest from any other."""
    count, poses = len(rollout.state), rollout.prop_poses[:, :, :3]
    since, until = (np.abs(poses - poses[at]).max(axis=(1, 2, 3), initial=0) > STILL_M for at in (0, -1))
    moments = {0, count - 1, int(since.argmax()), count - 1 - int(until[::-1].argmax())}
    while len(moments) < min(MOMENTS, count):
        moments.add(int(np.abs(np.arange(count)[:, None] - list(moments)).min(axis=1).argmax()))
    return sorted(moments)


def side_by_side(rig_folder: Path, rollout: Rollout, videos: Mapping[str, Path]) -> list[Picture]:
    """One for each camera, with a row for each moment."""
    simulator, moments = SimRenderer(rig_folder), key_moments(rollout)
    plain, pictures = list(simulator.frames(rollout.at(moments))), []
    for key, file in videos.items():
        rendered = [frame for at, frame in enumerate(decode(file)) if at in moments]
        rows = [
            np.hstack([_labelled(truth[key], f"simulator, {at / simulator.rig.fps:.1f} s"), _labelled(frame, "render")])
            for at, truth, frame in zip(moments, plain, rendered, strict=True)
        ]
        pictures.append(Picture.of(key, np.vstack(rows)))
    return pictures


def _labelled(picture: Array, label: str) -> Array:
    height, width = picture.shape[:2]
    how = cv2.INTER_AREA if width > WIDTH_PX else cv2.INTER_CUBIC
    scaled = cv2.resize(picture, (WIDTH_PX, round(WIDTH_PX * height / width)), interpolation=how)
    write_on(scaled, label, (5, 15))
    return np.pad(scaled, ((0, 4), (0, 4), (0, 0)))
