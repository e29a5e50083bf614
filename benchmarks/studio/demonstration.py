"""A stand-in for a person at the leader arm: picks up the object, sets it on or in the goal, and backs away."""

from functools import cache, partial
from itertools import product

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import least_squares

from benchmarks.studio import two_arms
from benchmarks.studio.solids import DISH_WALL_M
from benchmarks.studio.stage import WRIST_LINK, Stage
from benchmarks.studio.two_arms import Key
from datafarm.records import Array
from datafarm.robots.robot import load_robot

DURATION_S = 8
FIXED_FINGER_X_M = -0.008  # its gripping face, in the wrist link
GRIP_Z_M = -0.094
PAN_AXIS = (0.0388, 0.0)
OPEN, LOOSE, SQUEEZED, SHUT = 0.8, 0.5, 0.02, -0.1  # the gripper's joint
TREMOR_RAD, AIM_RAD = 0.003, 0.025


def demonstrate(stage: Stage) -> Array:
    """The true joint targets of every frame of a calibration episode, which looks around before it starts."""
    rng = np.random.default_rng([stage.seed, 0xDE0])
    if len(stage.stands) == 2:
        return np.hstack(
            [_path(each, stage.fps, rng, load_robot(stage.robot).single.per_radian) for each in two_arms.keys(stage)]
        )
    keys, side = _task(stage, rng), np.sign(stage.object.position[1])
    upright = _at(stage, np.array(stage.object.position), stage.object.yaw, 0, 0)[4]
    rest = np.array([0.1 * side, -1.25, 0.85, 1.15, upright + 0.3]) + rng.uniform(-0.06, 0.06, 5)
    survey = np.array([-0.15 * side, -0.35, -0.25, 1.35, upright - 0.45])
    away = np.array([0.15 * side, -0.95, 0.6, 0.95, upright + 0.45])
    before = [(0.0, rest, SHUT), (0.15, rest, SHUT), (1.2, survey, 0.3)]
    return _path([*before, *keys, (DURATION_S - 0.15, away, 0.2), (DURATION_S, away, 0.2)], stage.fps, rng)


def teleoperate(stage: Stage, start: Array, rng: np.random.Generator) -> Array:
    """The same, straight to the task from these joints, at its own pace and with a first aim that is a little off."""
    pace, ((first_s, hover, gripper), *keys) = rng.uniform(0.9, 1.15), _task(stage, rng)
    keys = [(first_s, hover + rng.normal(0, AIM_RAD, 5), gripper), *keys]
    return _path([(0, start[:5], start[5]), *((pace * (at - 0.5), *rest) for at, *rest in keys)], stage.fps, rng)


def _task(stage: Stage, rng: np.random.Generator) -> list[Key]:
    block, goal = stage.object, stage.goal
    on_m = goal.size_m[2] / 2 if goal.kind == "block" else DISH_WALL_M - goal.size_m[2] / 2
    start = np.array(block.position)
    end = np.add(goal.position, (0, 0, on_m + block.size_m[2] / 2 + 0.003))
    end_yaw = goal.yaw if goal.kind == "block" else np.arctan2(end[1], end[0]) + rng.uniform(-0.3, 0.3)
    at = partial(_at, stage)
    return [
        (2.1, at(start, block.yaw, 0.06, 0.006), OPEN),
        (2.45, at(start, block.yaw, 0.025, 0.006), OPEN),
        (2.9, at(start, block.yaw, 0, 0.004), OPEN - 0.05),
        (3.45, at(start, block.yaw, 0, 0.001), SQUEEZED),
        (3.6, at(start, block.yaw, 0, 0.001), SQUEEZED),
        (4.2, at(start, block.yaw, 0.08, 0), SQUEEZED),
        (4.7, at((start + end) / 2, (block.yaw + end_yaw) / 2, 0.11, 0), SQUEEZED),
        (5.25, at(end, end_yaw, 0.05, 0), SQUEEZED),
        (5.85, at(end, end_yaw, 0, 0), SQUEEZED),
        (6.0, at(end, end_yaw, 0, 0), SQUEEZED),
        (6.4, at(end, end_yaw, 0.002, 0.004), LOOSE),
        (6.9, at(end, end_yaw, 0.07, 0.005), LOOSE + 0.05),
    ]


def _at(stage: Stage, place: Array, yaw: float, above_m: float, clear_m: float) -> Array:
    """Joints with the block's centre above a place, and the fixed finger this far from its side."""
    grip = np.array([FIXED_FINGER_X_M + stage.object.size_m[1] / 2 + clear_m, 0, GRIP_Z_M])
    return _reach(grip, np.add(place, (0, 0, above_m)), yaw, lean=0.08 + 4 * above_m)


def _path(keys: list[Key], fps: int, rng: np.random.Generator, per_radian: Array | float = 1) -> Array:
    times = np.arange(round(keys[-1][0] * fps)) / fps
    path = PchipInterpolator([key[0] for key in keys], [(*arm, gripper) for _, arm, gripper in keys])(times)
    hertz, phases = rng.uniform(0.4, 2.0, (3, path.shape[1])), rng.uniform(0, 2 * np.pi, (3, path.shape[1]))
    return np.asarray(
        path + TREMOR_RAD * per_radian * np.sin(2 * np.pi * hertz * times[:, None, None] + phases).mean(axis=1)
    )


@cache
def workspace_joints() -> Array:
    """Poses all over the workspace, which no demonstration passes through."""
    grip, joints = np.array([FIXED_FINGER_X_M, 0, GRIP_Z_M]), []
    for reach, bearing, height in product((0.17, 0.24, 0.31), np.linspace(-0.9, 0.9, 5), (0.02, 0.08, 0.15)):
        place = np.array([reach * np.cos(bearing), reach * np.sin(bearing), height])
        joints += [[*_reach(grip, place, bearing + turn, 4 * height), LOOSE] for turn in (-0.7, 0.7)]
    return np.array(joints)


def _reach(grip: Array, place: Array, yaw: float, lean: float) -> Array:
    """Arm joints that bring a point of the wrist link to a place, leaning outwards, with the camera outermost."""
    robot = load_robot("so101")
    bearing = np.arctan2(place[1] - PAN_AXIS[1], place[0] - PAN_AXIS[0])
    pointing = np.array([np.sin(lean) * np.cos(bearing), np.sin(lean) * np.sin(bearing), -np.cos(lean)])
    closing = np.array([np.sin(yaw), -np.cos(yaw), 0])

    def misfit(arm: Array) -> Array:
        wrist = robot.link_poses(np.append(arm, 0))[robot.links.index(WRIST_LINK)]
        miss = wrist[:3, :3] @ grip + wrist[:3, 3] - place
        return np.concatenate([miss, 0.02 * (wrist[:3, 2] + pointing), 0.02 * (wrist[:3, 0] - closing)])

    return np.asarray(least_squares(misfit, [-bearing, 0, 0, 1.3, -1.5], bounds=0.97 * robot.limits[:5].T).x)
