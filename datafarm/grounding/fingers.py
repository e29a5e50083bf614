"""The fingers as a wrist camera sees them: a patch of the picture that differs from the rest."""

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
COLOURED_FRAMES, RARE = 5, 10
"""A colour with fewer pixels than `RARE` tells little."""
BAND = 10
"""On each side of the outline, in `Footage.px`."""


class _Silhouettes:
    def __init__(self, arm: Arm, values: Values, view: View, rows: Array) -> None:
        links = arm.link_poses(values, rows)
        self._tool_from_links = inverse(arm.robot.tool_poses(links))[:, None] @ links
        self._mesh, self._size = gripper_mesh(arm.robot), view.footage.size_at(SILHOUETTE_SIDE_PX)

    def __call__(self, rotation: Array, position: Array, focal: float) -> Array:
        """All their pixels in one row, for a camera in the tool's frame."""
        width, height = self._size
        lens = {"focal_px": (focal * width,) * 2, "centre_px": ((width - 1) / 2, (height - 1) / 2)}
        camera = Camera(mount="tool", position=(0, 0, 0), rotation=(0, 0, 0), size=self._size, **lens)
        poses = inverse(pose(rotation, position)) @ self._tool_from_links
        return np.ravel([rasterize(self._mesh, each, camera).mask for each in poses])


class StillFingers:
    """Scores cameras by how well the silhouette holds what stays, at one opening, while the scene slides past."""

    def __init__(self, arm: Arm, values: Values, view: View, free: Array) -> None:
        frames = _commonest_opening(arm, values, view, free)
        pictures = np.stack([lab(view.footage.small(frame, SILHOUETTE_SIDE_PX)) for frame in evenly(frames, 30)])
        usual = np.median(pictures, axis=0)
        change = np.log(np.linalg.norm(pictures - usual, axis=-1).mean(axis=0) + 1).reshape(-1, 1)
        self._features = np.hstack([_standard(usual.reshape(-1, 3)), _standard(change)])
        self._silhouettes = _Silhouettes(arm, values, view, view.footage.rows[frames[len(frames) // 2, None]])

    def __call__(self, rotation: Array, position: Array, focal: float) -> float:
        inside = self._silhouettes(rotation, position, focal)
        sums = inside @ self._features
        return _share(inside, (sums[:3] @ sums[:3] - sums[3] * abs(sums[3])) / 2)


class ColouredFingers:
    """A plain surface stays too. This scores how well a pixel's colour tells whether the silhouette covers it."""

    def __init__(self, arm: Arm, values: Values, view: View, free: Array, lag_s: float) -> None:
        """A thing that is held would stand out more than the fingers, so only `free` frames count."""
        frames = evenly(free[len(free) // (2 * COLOURED_FRAMES) :], COLOURED_FRAMES)
        cells = np.ravel([_cells(view.footage.small(frame, SILHOUETTE_SIDE_PX)) for frame in frames])
        _, self._colours, self._counts = np.unique(cells, return_inverse=True, return_counts=True)
        self._silhouettes = _Silhouettes(arm, values, view, view.footage.rows[frames] - lag_s * arm.fps)

    def __call__(self, rotation: Array, position: Array, focal: float) -> float:
        inside = self._silhouettes(rotation, position, focal)
        surplus = np.bincount(self._colours[inside], minlength=len(self._counts)) - inside.mean() * self._counts
        return _share(inside, (surplus**2 / (self._counts + RARE)).sum())


def _share(inside: Array, explained: float) -> float:
    """Of the silhouette's variance. From inside the hand, the few pixels that are not hidden would explain as much."""
    share = inside.mean()
    return float((share < MOST_HIDDEN) * explained / (len(inside) * share * (1 - share) + 1))


def _cells(picture: Array) -> Array:
    """Each pixel's colour, as one of 4096."""
    return np.asarray((picture // 16).astype(int) @ [256, 16, 1])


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
        cells = _cells(view.footage.frames[frame])
        inside.append(np.bincount(cells[(depth > 1) & (depth < BAND)], minlength=4096))
        around.append(np.bincount(cells[(depth < -1) & (depth > -BAND)], minlength=4096))

    def shares(counts: list[Array]) -> Array:
        return np.asarray(np.sum(counts, axis=0) / max(np.sum(counts), 1))

    theirs = shares(inside[::2]) > shares(around[::2])
    return float((shares(inside[1::2]) - shares(around[1::2])) @ theirs) if len(frames) > 1 else 0.0
