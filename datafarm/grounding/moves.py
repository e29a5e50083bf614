"""Whether cameras that were found in one recording stand the same in another. Shifts are in `Footage.px`."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from datafarm.grounding.arm_outline import ArmOutline, align, outline_frames
from datafarm.grounding.cameras import FRAMES, Cameras
from datafarm.grounding.edges import EdgeFinder
from datafarm.grounding.fixed_search import search_fixed
from datafarm.grounding.flow import measure_flow
from datafarm.grounding.solids import SURFACE
from datafarm.grounding.solver import Values, prior
from datafarm.grounding.tracks import track_term
from datafarm.grounding.view import FOCAL, LAG, POSITION, View
from datafarm.records import Array

STILLS_FILE = "stills.npz"
MOST_ARM_SHIFT_PX, MOST_SCENE_SHIFT_PX = 2.0, 1.0
NEAR, FAR = [3.0, 2.0], [16.0, 10.0, 5.0, 3.0]
"""Reaches. A wide search finds a large move, and can lose a camera that has stayed."""
CLEAR_GAIN, LOST = 0.03, 0.33
"""In agreement: what a wider search must add to be believed, and below what the camera is sought anew."""
FEWEST_MATCHES = 12


def stills_of(cameras: Cameras) -> dict[str, Array]:
    return {view.key: view.footage.median for view in cameras.views if view.fixed}


def save_stills(cameras: Cameras, folder: Path) -> None:
    stills = stills_of(cameras)
    np.savez_compressed(folder / STILLS_FILE, *stills.values(), keys=list(stills))


def load_stills(folder: Path) -> dict[str, Array]:
    """A rig from before they were kept has none."""
    if not (folder / STILLS_FILE).exists():
        return {}
    with np.load(folder / STILLS_FILE) as stored:
        return {key: stored[f"arr_{index}"] for index, key in enumerate(stored["keys"].tolist())}


def measure_moves(cameras: Cameras, stills: Mapping[str, Array]) -> pd.DataFrame:
    """A row per camera: how it would have to move to fit the arm, and how far its picture is from the `stills`."""
    rows = []
    for view in cameras.views:
        outline = ArmOutline(cameras.arm, EdgeFinder(view, outline_frames(cameras.arm, view, FRAMES)[0]))
        after = _placed_again(cameras, view, outline)
        old, new = cameras.values[view.block], after[view.block]
        before = after | {view.block: np.append(old[:LAG], new[LAG])}
        turn = Rotation.from_rotvec(old[:3]).inv() * Rotation.from_rotvec(new[:3])
        rows.append(
            {
                "camera": view.key,
                "agreement": outline.agreement(before),
                "arm_shift_px": outline.shift_px(before, after),
                "scene_shift_px": _scene_shift_px(stills[view.key], view) if view.key in stills else np.nan,
                "moved_m": np.linalg.norm((new - old)[POSITION]),
                "turned_deg": np.degrees(turn.magnitude()),
            }
        )
    return pd.DataFrame(rows)


def _placed_again(cameras: Cameras, view: View, outline: ArmOutline) -> Values:
    """Only the pose and the lag are free, and a faint pull holds what the pictures leave open."""
    arm, values, block = cameras.arm, cameras.values, cameras.values[view.block]
    terms = [prior(view.block, block, np.array([*[0.3] * 3, *[0.1] * 3, *[1e-4] * 5, 0.05]))]
    if view.key in cameras.tracks:
        terms.append(track_term(arm, view, cameras.tracks[view.key], values[SURFACE][0]))
    best = align(values, [outline], terms, [view.block], NEAR)
    others = [align(values, [outline], terms, [view.block], FAR)]
    if view.fixed and max(map(outline.agreement, (best, *others))) < LOST:
        for start in search_fixed(arm, view, measure_flow(arm, view.footage), np.exp(block[FOCAL])):
            moved = np.append(start[:FOCAL], block[FOCAL:])
            lens = prior(view.block, moved, np.array([*[np.inf] * 6, *[1e-4] * 5, 0.05]))
            others.append(align(values | {view.block: moved}, [outline], [lens], [view.block], FAR[1:]))
    other = max(others, key=outline.agreement)
    return other if outline.agreement(other) > outline.agreement(best) + CLEAR_GAIN else best


def _scene_shift_px(still: Array, view: View) -> float:
    """Of the features that the two pictures share. With too few, it is not a number."""
    sift = cv2.SIFT.create(contrastThreshold=0.015)
    (old, old_looks), (new, new_looks) = (
        sift.detectAndCompute(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), None)
        for picture in (still, view.footage.median)
    )
    if min(len(old), len(new)) < FEWEST_MATCHES:
        return np.nan
    pairs = cv2.BFMatcher().knnMatch(old_looks, new_looks, k=2)
    found = np.array([(old[a.queryIdx].pt, new[a.trainIdx].pt) for a, b in pairs if a.distance < 0.7 * b.distance])
    if len(found) < FEWEST_MATCHES:
        return np.nan
    return float(np.median(np.linalg.norm(found[:, 1] - found[:, 0], axis=1)) / view.footage.px)
