"""A recording's joints, put through the renderer beside the real video."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from datafarm.grounding.cameras import Cameras
from datafarm.grounding.overlay import outlined_arm
from datafarm.grounding.sightings import Sightings
from datafarm.grounding.view import View
from datafarm.records import Array
from datafarm.rendering.encoding import encode
from datafarm.rendering.fitting.footage import replay
from datafarm.rendering.looks import Looks
from datafarm.rendering.photo import photograph
from datafarm.rig import Rig

OUT_OF_SIGHT_M = 100


def write_replays(rig: Rig, cameras: Cameras, looks: Looks | None, sightings: Sightings | None, folder: Path) -> None:
    """Without looks, the model's outline stands in for the renderer. Without sightings, the things are left out."""
    for view in cameras.views:
        rows = view.footage.rows
        made = _photographed(rig, cameras, view, looks, sightings) if looks else _outlined(cameras, view)
        pairs = (np.hstack(pair) for pair in zip(view.footage.frames, made, strict=True))
        encode(({view.key: pair[: len(pair) & ~1]} for pair in pairs), rig.fps / (rows[1] - rows[0]), folder)


def _photographed(rig: Rig, cameras: Cameras, view: View, looks: Looks, sightings: Sightings | None) -> Iterator[Array]:
    rows, camera = view.footage.rows, view.camera(cameras.values)
    poses = np.tile([thing.base_from_thing for thing in rig.things], (len(rows), 1, 1, 1))
    poses[..., :2, 3] += OUT_OF_SIGHT_M
    joints = cameras.arm.joints(cameras.values, rows - camera.lag_s * rig.fps)
    rollout = replay(rig, joints, sightings.poses[rows] if sightings else poses)
    rollout = replace(rollout, consecutive=bool(rows[1] - rows[0] == 1))
    return (pictures[view.key] for pictures in photograph(rig, looks, rollout, rig.but(cameras={view.key: camera})))


def _outlined(cameras: Cameras, view: View) -> Iterator[Array]:
    for frame in range(len(view.footage.rows)):
        yield cv2.resize(outlined_arm(cameras, view, frame), view.footage.size, interpolation=cv2.INTER_AREA)
