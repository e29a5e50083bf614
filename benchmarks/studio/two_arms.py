"""A person at two leader arms: the left sets the object in the goal, while the right looks over its own side."""

import numpy as np
from scipy.optimize import least_squares

from benchmarks.studio.solids import DISH_WALL_M
from benchmarks.studio.stage import Stage
from datafarm.records import Array
from datafarm.robots.robot import load_robot

DURATION_S = 11.0
GUESSES = {"piper_dual": (0, 1.5, -0.9, 0, 0.9, 0), "so101_dual": (0, 0, 0, 1.3, -1.5)}
FINGERS = {"piper_dual": (0.034, 0.026, 0.011, 0.003), "so101_dual": (0.8, 0.5, 0.02, -0.1)}
"""Open, loose, squeezed and shut."""
FIXED_JAW_M = {"piper_dual": 0.0, "so101_dual": 0.005}

type Key = tuple[float, Array, float]
"""A time, an arm's joints, and its gripper's."""


def keys(stage: Stage) -> tuple[list[Key], list[Key]]:
    """For the left arm and the right."""
    opened, loose, squeezed, shut = FINGERS[stage.robot]
    reach, aside = load_robot(stage.robot).description.reach_m, FIXED_JAW_M[stage.robot]

    def at(arm: int, place: Array, yaw: float, above_m: float = 0, clear_m: float = 0, sway: float = 0) -> Array:
        return _reach(stage, arm, np.add(place, (0, 0, above_m)), yaw, 0.2 + 1.6 * above_m / reach, sway, clear_m)

    def roaming(arm: int, ahead: float, inward: float, up: float, turn: float) -> Array:
        """In reaches from the arm's own base."""
        side = 1 if arm else -1
        return at(
            arm,
            stage.bases[arm][:3, 3] + reach * np.array([ahead, side * inward, 0]),
            side * turn,
            reach * up,
            sway=side * turn,
        )

    block, goal = stage.object, stage.goal
    start = np.add(block.position, (0, 0, 0.001))
    end = np.add(goal.position, (0, 0, DISH_WALL_M + (block.size_m[2] - goal.size_m[2]) / 2 + 0.004))
    yaw = float(np.arctan2(*(end - stage.bases[0][:3, 3])[1::-1]))
    left = [
        (0.0, roaming(0, 0.33, -0.08, 0.3, 0), shut),
        (0.2, roaming(0, 0.33, -0.08, 0.3, 0), shut),
        (1.5, roaming(0, 0.48, 0.2, 0.27, 0.7), loose),
        (2.8, roaming(0, 0.55, -0.1, 0.2, -0.6), opened),
        (3.9, at(0, start, block.yaw, 0.06, aside), opened),
        (4.3, at(0, start, block.yaw, 0.025, aside), opened),
        (4.8, at(0, start, block.yaw, 0, aside), opened),
        (5.4, at(0, start, block.yaw), squeezed),
        (5.6, at(0, start, block.yaw), squeezed),
        (6.3, at(0, start, block.yaw, 0.09), squeezed),
        (7.3, at(0, end, yaw, 0.07), squeezed),
        (8.0, at(0, end, yaw), squeezed),
        (8.2, at(0, end, yaw), squeezed),
        (8.7, at(0, end, yaw, 0.002, aside), loose),
        (9.4, at(0, end, yaw, 0.09, aside), loose),
        (DURATION_S, roaming(0, 0.36, -0.15, 0.3, 0.5), loose),
    ]
    right = [
        (0.0, roaming(1, 0.33, -0.08, 0.3, 0), shut),
        (0.5, roaming(1, 0.33, -0.08, 0.3, 0), shut),
        (2.0, roaming(1, 0.56, -0.12, 0.2, -0.5), opened),
        (3.4, roaming(1, 0.56, 0.16, 0.17, 0.6), opened),
        (4.8, roaming(1, 0.42, 0.2, 0.15, 0.1), opened),
        (6.0, roaming(1, 0.4, -0.03, 0.09, -0.7), opened),
        (7.4, roaming(1, 0.6, -0.06, 0.1, 0.4), opened),
        (8.8, roaming(1, 0.45, -0.2, 0.22, 0.8), opened),
        (DURATION_S, roaming(1, 0.35, 0.02, 0.32, -0.3), shut),
    ]
    return left, right


def _reach(stage: Stage, arm: int, place: Array, yaw: float, lean: float, sway: float, clear_m: float) -> Array:
    """Joints that bring the tool to a place, leaning `sway` from outwards, with the fingers closing across `yaw`."""
    robot, base = load_robot(stage.robot).single, stage.bases[arm]
    bearing = np.arctan2(*(place - base[:3, 3])[1::-1]) + sway
    pointing = np.array([np.sin(lean) * np.cos(bearing), np.sin(lean) * np.sin(bearing), -np.cos(lean)])

    def misfit(joints: Array) -> Array:
        tool = base @ robot.tool_poses(robot.link_poses(np.append(joints, 0)))
        across = tool[:2, 1] @ (np.cos(yaw), np.sin(yaw))
        return np.array(
            [*(tool[:3, 3] + clear_m * tool[:3, 1] - place), *0.02 * (tool[:3, 2] - pointing), 0.02 * across]
        )

    middle, half = robot.limits[:-1].mean(axis=1), 0.48 * np.ptp(robot.limits[:-1], axis=1)
    return np.asarray(least_squares(misfit, GUESSES[stage.robot], bounds=(middle - half, middle + half)).x)
