"""The things on the surface: found in a few shots, and given shapes."""

from dataclasses import dataclass, replace

import numpy as np

from datafarm.errors import InputError
from datafarm.geometry.shapes import ShapeKind
from datafarm.grounding.blobs import Blob, blob_at, find_blobs
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.candidates import Candidate, gather, unseen_in
from datafarm.grounding.hints import Pointer
from datafarm.grounding.holds import Hold
from datafarm.grounding.shots import Shot, choose_shots, seen_in, take_shot
from datafarm.grounding.solids import SURFACE, Solid, fit_solid
from datafarm.grounding.solver import Values
from datafarm.recording.cameras import camera_key
from datafarm.records import Array
from datafarm.rig import Thing

KINDS: tuple[ShapeKind, ...] = ("box", "cylinder", "sphere", "dish", "rod")
FITTED_AS: dict[ShapeKind, ShapeKind] = {"bin": "box", "cup": "dish", "fruit": "sphere"}
WORK_RADIUS = 0.3
"""How far past the pick and the place the work area runs, as a share of the robot's reach."""
BEYOND_M = 0.1
"""A thing whose middle is this far outside the work area may reach into it."""
FIRST_APPROACH = 0.75
"""The share of the time before the first hold in which the gripper has probably touched nothing."""


@dataclass(frozen=True)
class WorkArea:
    pick: Array
    place: Array
    """Where the tool was as the first hold began, and as the last one ended. With no hold, where it was lowest."""
    radius_m: float
    rows: tuple[int, int]
    """Of those two moments."""

    @property
    def targets(self) -> Array:
        """Both, at the height of the pick."""
        return np.array([self.pick, [*self.place[:2], self.pick[2]]])

    @property
    def centre(self) -> Array:
        return np.asarray(self.targets[:, :2].mean(axis=0))


@dataclass(frozen=True)
class Finding:
    """One thing, as each kind of shape."""

    block: str
    blobs: tuple[Blob, ...]
    fits: dict[ShapeKind, tuple[float, Array]]
    """The cost and the block of each."""

    @property
    def solid(self) -> Solid:
        return Solid(self.block, min(self.fits, key=lambda kind: self.fits[kind][0]), self.blobs)

    def values(self, solid: Solid) -> Values:
        return {self.block: self.fits[FITTED_AS.get(solid.kind, solid.kind)][1]}


def work_area(cameras: Cameras, holds: list[Hold]) -> WorkArea:
    arm = cameras.arm
    tools = arm.robot.all_tool_poses(arm.link_poses(cameras.values, np.arange(len(arm.state))))[..., :3, 3]
    first = last = tuple(map(int, np.unravel_index(tools[..., 2].argmin(), tools.shape[:2])))
    if holds:
        first, last = (holds[0].first, holds[0].arm), (holds[-1].last, holds[-1].arm)
    apart_m = float(np.linalg.norm((tools[first] - tools[last])[:2]))
    # With two arms, it runs as far past the one that is further from the work.
    bases, middle = arm.bases(cameras.values)[:, :2, 3], (tools[first] + tools[last])[:2] / 2
    abreast = np.diff(bases, axis=0) / np.linalg.norm(np.diff(bases, axis=0), axis=1, keepdims=True)
    half_m = np.abs((bases - middle) @ abreast.T).max(initial=apart_m / 2)
    return WorkArea(
        tools[first], tools[last], WORK_RADIUS * arm.robot.description.reach_m + half_m, (first[0], last[0])
    )


def first_shots(cameras: Cameras, holds: list[Hold], area: WorkArea) -> list[Shot]:
    last_rows = (int(FIRST_APPROACH * holds[0].first), holds[0].last) if holds else (area.rows[0] // 4,) * 2
    return [shot for view in cameras.views for shot in choose_shots(cameras, view, area.targets, last_rows)]


def pointed_blob(cameras: Cameras, shots: list[Shot], role: str, pointer: Pointer) -> Blob:
    views = {view.key: view for view in cameras.views}
    view = views[camera_key(pointer.camera, views, f"{role}.at.camera")]
    size = np.array(view.footage.full_size)
    if (size <= pointer.pixel).any():
        raise InputError(f"{role}.at.pixel is outside the {size[0]}x{size[1]} picture. Give it as [x, y].")
    shot = next((shot for shot in shots if shot.view is view and shot.frame == 0), None) or take_shot(cameras, view, 0)
    blob = blob_at(shot, np.array(pointer.pixel) * shot.camera.size / size, cameras.values[SURFACE][0])
    if blob is None:
        raise InputError(f"Nothing of an object's size is at {role}.at.pixel in the first frame of {view.key}.")
    return blob


def find_things(
    cameras: Cameras, shots: list[Shot], area: WorkArea, pointed: list[Blob], described: list[Thing]
) -> list[Finding]:
    height_m = cameras.values[SURFACE][0]
    found = [blob for shot in shots for blob in find_blobs(shot, area.targets, area.radius_m + BEYOND_M, height_m)]
    blobs = [*pointed, *(b for b in found if not any(b.shot is p.shot and b.overlap(p) > 0.5 for p in pointed))]
    for candidate in gather(blobs, height_m):
        again = (blob_at(shot, shot.project(candidate.centre), height_m) for shot in unseen_in(candidate, shots))
        blobs += [b for b in again if b and not any(b.shot is old.shot and b.overlap(old) > 0.5 for old in blobs)]

    known = {shot: seen_in(shot, described) >= 0 for shot in {blob.shot for blob in blobs}}
    blobs = [blob for blob in blobs if blob in pointed or known[blob.shot][blob.mask].mean() < 0.5]

    def believed(candidate: Candidate) -> bool:
        """A mask that other cameras should have matched, and did not, is a shadow or something off the surface."""
        near = np.linalg.norm(candidate.centre[:2] - area.centre) < area.radius_m + candidate.radius_m
        whole = not candidate.blobs[0].cut_off.any()
        borne_out = len(candidate.blobs) > 1 or (whole and not unseen_in(candidate, shots))
        return bool(near and borne_out) or any(blob in pointed for blob in candidate.blobs)

    candidates = filter(believed, gather(blobs, height_m))
    return [_finding(cameras, f"thing {index}", candidate) for index, candidate in enumerate(candidates)]


def _finding(cameras: Cameras, block: str, candidate: Candidate) -> Finding:
    solid = Solid(block, "box", candidate.blobs)
    start = cameras.values, candidate.centre, candidate.radius_m
    return Finding(
        block, solid.blobs, {kind: fit_solid(cameras.arm, replace(solid, kind=kind), *start) for kind in KINDS}
    )
