"""The fingers as a wrist camera sees them: a patch of the picture that differs from the rest."""

from typing import Self

import numpy as np
from scipy import ndimage

from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse, pose
from datafarm.geometry.raster import rasterize
from datafarm.grounding.arm import Arm
from datafarm.grounding.footage import evenly, lab
from datafarm.grounding.solver import Values
from datafarm.grounding.view import View
from datafarm.records import Array
from datafarm.robots.surface import gripper_mesh

SILHOUETTE_SIDE_PX, MOST_HIDDEN = 96, 0.55
BAND = 10
"""On each side of the outline, in `Footage.px`."""


class FingerSilhouette:
    """Scores cameras by how well the fingers' silhouette parts pictures into two kinds of pixel."""

    def __init__(self, arm: Arm, values: Values, view: View, frames: Array, features: Array) -> None:
        """`features` is (frames, pixels, 4): three of colour, and one that is lower on the fingers."""
        links = arm.link_poses(values, view.footage.rows[frames])
        self._tool_from_links = inverse(arm.robot.tool_poses(links))[:, None] @ links
        self._mesh, self._size = gripper_mesh(arm.robot), view.footage.size_at(SILHOUETTE_SIDE_PX)
        self._features = features.reshape(-1, 4)

    @classmethod
    def keeping_still(cls, arm: Arm, values: Values, view: View, free: Array) -> Self:
        """At one opening, the fingers are what stays while the scene slides past."""
        frames = _commonest_opening(arm, values, view, free)
        pictures = np.stack([lab(view.footage.small(frame, SILHOUETTE_SIDE_PX)) for frame in evenly(frames, 30)])
        usual = np.median(pictures, axis=0)
        change = np.log(np.linalg.norm(pictures - usual, axis=-1).mean(axis=0) + 1).reshape(-1, 1)
        features = np.hstack([_standard(usual.reshape(-1, 3)), _standard(change)]) / np.sqrt(2)
        return cls(arm, values, view, frames[len(frames) // 2, None], features)

    @classmethod
    def opening(cls, arm: Arm, values: Values, view: View) -> Self:
        """A plain surface stays too. There, the fingers are the patches of one colour that part as they open."""
        gaps = arm.robot.finger_gap(arm.link_poses(values, view.footage.rows))
        # While they move, the video's lag, which is not yet known, would misplace them.
        unsteady = ndimage.maximum_filter1d(gaps, 5) - ndimage.minimum_filter1d(gaps, 5)
        frames = (np.abs(gaps - np.linspace(gaps.min(), gaps.max(), 3)[:, None]) + 10 * unsteady).argmin(axis=1)
        colours = np.stack([lab(view.footage.small(frame, SILHOUETTE_SIDE_PX)) for frame in frames])
        colours -= np.median(colours, axis=(1, 2), keepdims=True)
        return cls(arm, values, view, frames, np.pad(_standard(colours.reshape(-1, 3)), [(0, 0), (0, 1)]))

    def __call__(self, rotation: Array, position: Array, focal: float) -> float:
        width, height = self._size
        lens = {"focal_px": (focal * width,) * 2, "centre_px": ((width - 1) / 2, (height - 1) / 2)}
        camera = Camera(mount="tool", position=(0, 0, 0), rotation=(0, 0, 0), size=self._size, **lens)
        poses = inverse(pose(rotation, position)) @ self._tool_from_links
        inside = np.ravel([rasterize(self._mesh, each, camera).mask for each in poses])
        sums, share = inside @ self._features, inside.mean()
        # The variance explained. From inside the hand, the few pixels that are not hidden would explain as much.
        explained = sums[:3] @ sums[:3] - sums[3] * abs(sums[3])
        return float((share < MOST_HIDDEN) * explained / (len(inside) * share * (1 - share) + 1))


def _standard(columns: Array) -> Array:
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred / (np.linalg.norm(centred) + 1e-9))


def _commonest_opening(arm: Arm, values: Values, view: View, free: Array) -> Array:
    """The largest set of the `free` frames, counted by the hand's travel, in which the fingers are equally open."""
    gap = arm.robot.finger_gap(arm.link_poses(values, view.footage.rows))[free]
    alike = np.abs(gap - gap[:, None]) < 0.002
    travel = np.gradient(arm.travel(view.footage.rows))[free]
    # Closed fingers are one blob, which fits many cameras.
    return np.asarray(free[alike[(alike @ travel * np.sqrt(gap)).argmax()]])


def finger_contrast(arm: Arm, view: View, values: Values, frames: Array) -> float:
    """How well the fingers' colours, learned from half the frames, tell them from their surroundings in the rest.

    From 0, by chance, to 1. Chance edges can hold an outline in the wrong place, but they do not enclose one colour.
    """
    camera, mesh, inside, around = view.camera(values), gripper_mesh(arm.robot), [], []
    for frame, poses in zip(frames, view.camera_from_links(arm, values, frames), strict=True):
        mask = rasterize(mesh, poses, camera).mask
        depth = (ndimage.distance_transform_edt(mask) - ndimage.distance_transform_edt(~mask)) / view.footage.px
        cells = (view.footage.frames[frame] // 16).astype(int) @ [256, 16, 1]
        inside.append(np.bincount(cells[(depth > 1) & (depth < BAND)], minlength=4096))
        around.append(np.bincount(cells[(depth < -1) & (depth > -BAND)], minlength=4096))

    def shares(counts: list[Array]) -> Array:
        return np.asarray(np.sum(counts, axis=0) / max(np.sum(counts), 1))

    theirs = shares(inside[::2]) > shares(around[::2])
    return float((shares(inside[1::2]) - shares(around[1::2])) @ theirs) if len(frames) > 1 else 0.0
