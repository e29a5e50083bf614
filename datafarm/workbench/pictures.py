"""Pictures for an author or a reviewer to look at."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse, transform
from datafarm.records import Array
from datafarm.rendering.photo import PhotoRenderer
from datafarm.rig import Rig
from datafarm.simulation.rollout import Rollout

TILE_PX, COLUMNS, MOMENTS = 384, 4, 8
LEAST_SHARE = 0.45
"""A fixed camera is cropped to the action, but to no less than this share of its width."""


@dataclass(frozen=True)
class Picture:
    caption: str
    png: bytes

    @classmethod
    def of(cls, caption: str, rgb: Array) -> "Picture":
        return cls(caption, cv2.imencode(".png", rgb[..., ::-1])[1].tobytes())


def write_on(picture: Array, text: str, at: tuple[int, int], ink: tuple[int, int, int] = (255, 255, 255)) -> None:
    for colour, thickness in (((0, 0, 0), 3), (ink, 1)):
        cv2.putText(picture, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, thickness, cv2.LINE_AA)


def sheet(tiles: Sequence[tuple[str, Array]]) -> Array:
    """Labelled pictures of one size, in rows."""
    height, width = tiles[0][1].shape[:2]
    size, scaled = (TILE_PX, round(TILE_PX * height / width)), []
    for label, tile in tiles:
        scaled.append(cv2.resize(tile, size, interpolation=cv2.INTER_AREA if width > TILE_PX else cv2.INTER_CUBIC))
        write_on(scaled[-1], label[:48], (5, 15))
    columns = min(COLUMNS, len(scaled))
    scaled += [0 * scaled[0]] * (-len(scaled) % columns)
    return np.vstack([np.hstack(row) for row in batched(scaled, columns)])


def photographs(rig_folder: Path, rollout: Rollout, frames: Sequence[int] | Array) -> list[dict[str, Array]]:
    return list(PhotoRenderer(rig_folder).frames(rollout.at(frames)))


def filmstrips(rig_folder: Path, rollout: Rollout, span: tuple[float, float] | None = None) -> dict[str, Picture]:
    """By camera: moments of a rollout, more of them where the props move, or evenly over a span in seconds."""
    rig, count = Rig.load(rig_folder), len(rollout.state)
    if span:
        first, last = np.clip(np.multiply(span, rig.fps), 0, count - 1)
        frames = np.linspace(first, last, MOMENTS).round().astype(int)
    else:
        steps = np.abs(np.diff(rollout.prop_poses[:, :, :3] * [0.05, 0.05, 0.05, 1], axis=0)).sum(axis=(1, 2, 3))
        path = np.append(0, np.cumsum(steps + steps.sum() / count + 1e-9))
        frames = np.interp(np.linspace(0, path[-1], MOMENTS), path, np.arange(count)).round().astype(int)
    shots, strips = photographs(rig_folder, rollout, frames), {}
    for key, camera in rig.cameras.items():
        crop = _action(camera, rollout) if camera.fixed else np.s_[:, :]
        tiles = [(f"{frame / rig.fps:.1f} s", shot[key][crop]) for frame, shot in zip(frames, shots, strict=True)]
        strips[key] = Picture.of(f"{key}, in reading order" + ", cropped" * camera.fixed, sheet(tiles))
    return strips


def _action(camera: Camera, rollout: Rollout) -> tuple[slice, slice]:
    radii = np.array([np.linalg.norm(prop.shape.size_m) / 2 + 0.04 for prop in rollout.props])
    points = rollout.prop_poses[:, :, None, :3, 3] + radii[:, None, None] * np.vstack([np.eye(3), -np.eye(3)])
    size = np.array(camera.size)
    pixels = camera.project(transform(inverse(camera.mount_from_camera), points.reshape(-1, 3))).clip(0, size)
    extent = size * np.clip((np.ptp(pixels, axis=0) / size).max(), LEAST_SHARE, 1)
    left, top = np.clip((pixels.min(axis=0) + pixels.max(axis=0) - extent) / 2, 0, size - extent).astype(int)
    return slice(top, top + int(extent[1])), slice(left, left + int(extent[0]))
