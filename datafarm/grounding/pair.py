"""Two arms. Each is found in the fixed cameras by its own motion, and where the two fits agree places the right one."""

from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from datafarm.errors import InputError
from datafarm.geometry.poses import angles, inverse
from datafarm.grounding.arm import ARM, Arm
from datafarm.grounding.cameras import Cameras, fit_fixed
from datafarm.grounding.flow import measure_flow
from datafarm.grounding.hints import Hints, Lens
from datafarm.grounding.tracks import follow_corners
from datafarm.grounding.view import POSITION, View
from datafarm.grounding.wrist_camera import slide_misfit
from datafarm.recording.columns import sides
from datafarm.recording.episode import STATE, Recording
from datafarm.records import Array
from datafarm.rig import Base
from datafarm.robots.description import SIDES
from datafarm.robots.robot import Robot, load_robot
from datafarm.robots.units import JointMap

LEAST_TRAVEL = 0.3
"""A hand that went less far than this share of the reach tells nothing of where its arm stands."""
MOST_TILT_RAD, LEVEL = 0.15, 0.06
"""Of the right arm against the left. Bases within this share of the reach in height stand on one table."""
LEAST_APART, SAME_SPACING = 0.2, 0.1


def paired(robot: Robot, recording: Recording, arms: list[Arm], hints: Hints, right: Base | None = None) -> Arm:
    """From a reading of each."""
    still = [side for side, arm in zip(SIDES, arms, strict=True) if not _moves(arm)]
    if still and hints.arm_spacing_m is None:
        raise InputError(
            f"The {still[0]} arm hardly moves in this recording, so its place cannot be found. Measure the distance "
            "between the two arms' first joints, and give it as arm_spacing_m in a request.yaml, with `cameras` "
            "listing all but that arm's wrist camera. Or record again with both arms moving."
        )
    if right is None and hints.arm_spacing_m:
        right = Base(position=(0, -hints.arm_spacing_m, 0), yaw=0)
    halves = zip(sides(robot.description, STATE, recording.features[STATE]), arms, strict=True)
    nominal = JointMap(
        columns=tuple(own[at] for own, arm in halves for at in arm.nominal.columns if at is not None),
        scale=arms[0].nominal.scale + arms[1].nominal.scale,
        offset=arms[0].nominal.offset + arms[1].nominal.offset,
    )
    return Arm(load_robot(robot.reference, right), arms[0].units, nominal, recording.state, recording.fps, bool(still))


def fit_pair(
    guessed: Arm, recording: Recording, readings: list[list[Arm]], views: list[View], hints: Hints, pool: Executor
) -> tuple[Cameras, bool]:
    """The fixed cameras, and whether the pictures clearly chose among the systems of units."""
    lead = int(np.argmax([_travel_m(each[0]) for each in readings]))
    first, clear = _fit_alone(readings[lead], views, pool)
    others = [arm for arm in readings[1 - lead] if arm.units == first.arm.units]
    if not others:
        raise InputError(
            f"The {SIDES[lead]} arm's values are in {first.arm.units}, and the other's cannot be. Check --units."
        )
    if guessed.base_given:
        # Nothing shows how its wrist was put together, so it is taken to be like its twin.
        other = min(others, key=lambda arm: np.abs(np.subtract(arm.nominal.offset, first.arm.nominal.offset)).sum())
        second, right = Cameras(other, (), other.uncorrected, {}), None
    else:
        second = _fit_alone(others, [_with_lens(view, first) for view in views], pool)[0]
    fits = [second, first] if lead else [first, second]
    if not guessed.base_given:
        right = _right_base(fits[0], fits[1], guessed.robot.description.reach_m)
        found_m = float(np.linalg.norm(right.position))
        if hints.arm_spacing_m and abs(found_m / hints.arm_spacing_m - 1) > SAME_SPACING:
            raise InputError(
                f"arm_spacing_m is {hints.arm_spacing_m:g}, but the pictures put the arms {found_m:.2f} m apart. "
                "Measure it again. It is needed only if one arm does not move."
            )
    arm = paired(guessed.robot, recording, [fit.arm for fit in fits], hints, right)
    values = arm.uncorrected | {ARM: arm.uncorrected[ARM].copy()}
    values[ARM][: len(arm.robot.joint_names)] = np.concatenate([fit.values[ARM][:-1] for fit in fits])
    for view in views:
        placed = arm.robot.bases[lead] @ view.camera(first.values).mount_from_camera
        pose = [*Rotation.from_matrix(placed[:3, :3]).as_rotvec(), *placed[:3, 3]]
        values[view.block] = np.append(pose, first.values[view.block][POSITION.stop :])
    return Cameras(arm, tuple(views), values, {}).refined(0, [], [], [], [8, 5, 3, 2]), clear


def carrier(cameras: Cameras, view: View) -> int:
    """The arm whose hand's motion explains the picture's, whatever the camera is called."""
    if len(cameras.arm.robot.arms) == 1:
        return 0
    tracks = follow_corners(cameras.arm, view)
    if not len(tracks.pixels):
        return 0  # its fit says what is wrong
    return int(np.argmin([slide_misfit(cameras.arm.alone(n, cameras.values), view, tracks)(0) for n in range(2)]))


def _travel_m(arm: Arm) -> float:
    """Sampled, so that an encoder's noise does not add up."""
    return float(arm.travel(np.arange(0, len(arm.state), max(round(arm.fps / 2), 1)))[-1])


def _moves(arm: Arm) -> bool:
    return _travel_m(arm) > LEAST_TRAVEL * arm.robot.description.reach_m


def _fit_alone(readings: list[Arm], views: list[View], pool: Executor) -> tuple[Cameras, bool]:
    return fit_fixed(readings, views, {view.key: measure_flow(readings[0], view.footage) for view in views}, pool)


def _with_lens(view: View, fitted: Cameras) -> View:
    camera = view.camera(fitted.values).resized(*view.footage.full_size)
    return replace(view, lens=Lens(focal_px=camera.focal_px, centre_px=camera.centre_px, distortion=camera.distortion))


def _right_base(left: Cameras, right: Cameras, reach_m: float) -> Base:
    def left_from_right(view: View) -> Array:
        return np.asarray(
            view.camera(left.values).mount_from_camera @ inverse(view.camera(right.values).mount_from_camera)
        )

    placed = max(map(left_from_right, left.views), key=lambda pose: pose[2, 2])
    (x, y, z), tilt = placed[:3, 3], np.arccos(min(placed[2, 2], 1))
    if tilt > MOST_TILT_RAD or np.hypot(x, y) < LEAST_APART * reach_m:
        raise InputError(
            "The two arms could not be told apart in the fixed cameras, or one of them is not upright. Record again "
            "with both in view, and let each make motions of its own."
        )
    return Base(position=(x, y, z * (abs(z) > LEVEL * reach_m)), yaw=angles(placed)[0])
