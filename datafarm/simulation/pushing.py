"""Slides a prop over the surface with closed fingers, steering by where it really goes."""

from collections.abc import Generator

import numpy as np

from datafarm.assembly import CORNERS
from datafarm.geometry.poses import transform
from datafarm.records import Array
from datafarm.simulation.aims import Aim, nearest_heading, wrapped
from datafarm.simulation.crew import SkillFailure, Stroke
from datafarm.simulation.physics import Physics
from datafarm.simulation.planner import Planner

TIP_HEIGHT_M = 0.006
FASTEST_M_S, SLOWEST_M_S, BRAKING_M_S2 = 0.09, 0.015, 0.15
JOINT_SPEED_RAD_S = 1.2
SMOOTHING_S = 0.08
STEERING = 0.3
"""The fingers' sideways speed over their forward speed, when they are a radian from straight behind the prop."""
STEERED_M = 0.08
"""Steering keeps the prop on the fingers but takes it off its line, so it fades out over this last distance."""
SLIPPED_RAD = 0.9
LAST_STRETCH_M = 0.008
"""This near the end, the direction to it swings too much to steer by."""


def behind(planner: Planner, props: Array, prop: int, goal: Array) -> Array | None:
    """Joints that put the closed fingers on the surface, just behind the prop."""
    centre, closed = props[prop, :2, 3], planner.gripper.joint(0)
    way = _unit(goal - centre)
    half_m = np.abs(
        (transform(props[prop], CORNERS * planner.scene.props[prop].shape.size_m)[:, :2] - centre) @ way
    ).max()
    for room_m in (0.014, 0.02, 0.03, 0.045):
        position = np.append(centre - way * (half_m + room_m), planner.scene.rig.surface.height_m + TIP_HEIGHT_M)
        usual = planner.usual_heading(position)
        for heading in (nearest_heading(np.arctan2(way[0], -way[1]), usual), usual):  # best with the fingers abreast
            joints = planner.aimed(Aim(position, heading, np.zeros(2)), closed, planner.posture, free_turn=True)
            if joints is not None and planner.spare_m(joints, props, target=prop) >= 0:
                return joints
    return None


def push_along(
    physics: Physics, planner: Planner, prop: int, goal: Array, speed_m_s: float
) -> Generator[Stroke, None, Array]:
    """From `behind` it, until it will stop at the goal or slips off the fingers. Returns the last direction."""
    scene, fps, target = physics.scene, physics.scene.rig.fps, physics.target[planner.joints]
    aim, velocity = planner.aim_of(target), np.zeros(2)
    way = _unit(goal - physics.base_from_props[prop, :2, 3])
    speed_m_s, keep = min(speed_m_s, FASTEST_M_S), np.exp(-1 / fps / SMOOTHING_S)
    for _ in range(int(fps * (3 + 2 * np.linalg.norm(goal - aim.position[:2]) / speed_m_s))):
        centre = physics.base_from_props[prop, :2, 3]
        tip = planner.aim_of(physics.now.qpos[physics.joint_addresses][planner.joints]).position[:2]
        if np.linalg.norm(goal - centre) > LAST_STRETCH_M:
            way = _unit(goal - centre)
        on_its_way = (aim.position[:2] - tip) @ way  # commanded, and not yet done
        left_m = (goal - centre) @ way - on_its_way
        ahead = _unit(centre + on_its_way * way - aim.position[:2])
        if left_m <= 0 or ahead @ way < np.cos(SLIPPED_RAD):
            return way
        wanted = _unit(way + STEERING * min(left_m / STEERED_M, 1) * (ahead - (ahead @ way) * way))
        wanted *= np.clip(np.sqrt(2 * BRAKING_M_S2 * left_m), SLOWEST_M_S, speed_m_s)
        velocity = keep * velocity + (1 - keep) * wanted
        position = aim.position + np.append(velocity / fps, 0)
        # The wrist keeps its turn, which may be at its limit.
        aim = Aim(position, aim.heading + wrapped(planner.bearing(position) - planner.bearing(aim.position)), aim.lean)
        if (joints := planner.aimed(aim, target[-1], target[:-1], free_turn=False)) is None:
            raise SkillFailure(f"Pushing the {scene.props[prop].name} there leads out of reach")
        if (haste := np.abs(joints - target).max() * fps / JOINT_SPEED_RAD_S) > 1:
            joints = target + (joints - target) / haste
            aim = aim._replace(position=planner.aim_of(joints).position)
        yield Stroke(joints[None])
        target = physics.target[planner.joints]
    raise SkillFailure(f"The {scene.props[prop].name} would not move")


def _unit(vector: Array) -> Array:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-9))
