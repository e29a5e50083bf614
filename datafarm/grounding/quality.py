"""Measurements for the grounding gates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from datafarm.grounding.arm_outline import ArmOutline, outline_frames
from datafarm.grounding.cameras import FRAMES, Cameras
from datafarm.grounding.edges import EdgeFinder
from datafarm.grounding.fingers import finger_contrast
from datafarm.grounding.flow import Flow, FlowMatch
from datafarm.grounding.holds import Hold
from datafarm.grounding.solids import SURFACE, Solid
from datafarm.grounding.tracks import track_misses
from datafarm.grounding.view import View
from datafarm.records import Array, Vector2
from datafarm.rig import Thing

TRACK_MISS = 2.0
"""In `Footage.px`."""


def measure_cameras(cameras: Cameras, views: list[View], flows: dict[str, Flow]) -> pd.DataFrame:
    """A row per camera. The outline is scored on frames that the final fit did not use."""
    arm, values = cameras.arm, cameras.values
    rows = []
    for view in views:
        held_out = EdgeFinder(view, outline_frames(arm, view, FRAMES)[1])
        rows.append(
            {
                "camera": view.key,
                "outline_agreement": ArmOutline(arm, held_out).agreement(values),
                "motion_explained": _motion_explained(cameras, view, flows[view.key]),
                "lag_s": view.camera(values).lag_s,
            }
            | ({} if view.fixed else {"finger_contrast": finger_contrast(arm, view, values, held_out.frames)})
        )
    return pd.DataFrame(rows)


def _motion_explained(cameras: Cameras, view: View, flow: Flow) -> float:
    arm, values, camera = cameras.arm, cameras.values, view.camera(cameras.values)
    if view.fixed:
        match = FlowMatch(arm, values, view.footage, flow, cells=56, points=3000, lag_s=camera.lag_s)
        fx, fy = camera.focal_px
        return match(camera.mount_from_camera[:3, :3], np.array(camera.position), fx / camera.size[0], fy / fx)
    misses = np.linalg.norm(track_misses(arm, view, cameras.tracks[view.key], values, values[SURFACE][0]), axis=-1)
    return float((misses.mean(axis=1) < TRACK_MISS * view.footage.px).sum() / max(len(misses), 1))


def measure_things(cameras: Cameras, solids: list[Solid], things: Sequence[Thing]) -> pd.DataFrame:
    """A row for each of these solids, which are the first of the things."""
    return pd.DataFrame(
        {"thing": thing.name, "mask_overlap": solid.overlap(cameras)}
        for solid, thing in zip(solids, things, strict=False)
    )


def measure_views(cameras: Cameras, solids: list[Solid]) -> pd.DataFrame:
    """For each fixed camera, how many of these solids have a mask in it."""
    return pd.DataFrame(
        {"camera": view.key, "things_found": sum(any(b.shot.view.key == view.key for b in s.blobs) for s in solids)}
        for view in cameras.views
        if view.fixed
    )


def measure_grip(thing: Thing, hold: Hold, pick: Array, surface_m: float) -> pd.DataFrame:
    size = np.array(thing.shape.size_m)
    row = {
        "thing": thing.name,
        # The gripper may hold it across any side, or skewed.
        "grip_misfit_m": max(size.min() - hold.gap_m, hold.gap_m - np.linalg.norm(size), 0),
        "grip_beside_object_m": np.linalg.norm((pick - thing.position)[:2]) - np.linalg.norm(size[:2]) / 2,
        "grip_above_object_m": pick[2] - surface_m - size[2],
        "grip_above_surface_m": pick[2] - surface_m,
    }
    return pd.DataFrame([row])


def measure_surface(outline: tuple[Vector2, ...]) -> pd.DataFrame:
    x, y = np.reshape(outline, (-1, 2)).T
    return pd.DataFrame([{"surface_area_m2": abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2}])
