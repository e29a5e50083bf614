"""When the gripper carried something."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks

from datafarm.records import Array
from datafarm.robots.robot import Robot

LEAST_CLOSING_M, LEAST_GAP_M, FLAT_M = 0.004, 0.007, 0.002
LEAST_CARRY_M = 0.015


@dataclass(frozen=True)
class Hold:
    first: int
    last: int
    """Rows of the recording."""
    gap_m: float
    arm: int = 0


def holding(holds: list[Hold], rows: Array, margin: float = 0) -> Array:
    """Which of these rows fall in a hold, or within `margin` rows of one."""
    within = [(hold.first - margin <= rows) & (rows <= hold.last + margin) for hold in holds]
    return np.asarray(np.any([np.zeros(len(rows)), *within], axis=0))


def find_holds(robot: Robot, link_poses: Array) -> list[Hold]:
    """Those in which the fingers stopped short of each other."""
    return [hold for hold in find_carries(robot, link_poses) if hold.gap_m > LEAST_GAP_M]


def find_pinches(robot: Robot, link_poses: Array) -> list[Hold]:
    """Those in which they met: on nothing, or on cloth."""
    return [hold for hold in find_carries(robot, link_poses) if hold.gap_m <= LEAST_GAP_M]


def find_carries(robot: Robot, link_poses: Array) -> list[Hold]:
    found = [hold for arm in range(len(robot.arms)) for hold in _carries_of(robot, link_poses, arm)]
    return sorted(found, key=lambda hold: hold.first)


def _carries_of(robot: Robot, link_poses: Array, arm: int) -> list[Hold]:
    """Stretches in which the fingers closed, the hand moved, and then they opened again."""
    gap, tool = robot.finger_gap(link_poses, arm), robot.tool_poses(link_poses, arm)[:, :3, 3]
    holds: list[Hold] = []
    for row in find_peaks(-gap, prominence=LEAST_CLOSING_M)[0]:
        apart = np.flatnonzero(gap > gap[row] + FLAT_M)
        first, last = int(apart[apart < row][-1]) + 1, int(apart[apart > row][0]) - 1
        carried = np.linalg.norm(tool[first : last + 1] - tool[first], axis=1).max()
        if carried > LEAST_CARRY_M and not (holds and holds[-1].first == first):
            holds.append(Hold(first, last, float(np.median(gap[first : last + 1])), arm))
    return holds
