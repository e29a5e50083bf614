"""Ways to spoil a successful run. Most replay its actions with one thing wrong, so that all else still looks right."""

from contextlib import suppress

import numpy as np

from datafarm.authoring.attempt import Setting
from datafarm.authoring.recipe import RecipeError
from datafarm.simulation.crew import SkillFailure
from datafarm.simulation.physics import Physics
from datafarm.simulation.scene import Part

ALWAYS = ("do_nothing", "stop_early")
PAUSE_S = 0.6


def sabotaged(name: str, setting: Setting, success: Physics) -> Physics:
    if name == "wrong_object":
        physics = setting.physics()
        world = setting.world(physics)
        world.object, world.goal = world.goal, world.object
        with suppress(RecipeError):  # an expert that breaks on the wrong object has not done the task
            setting.run_expert(physics, world)
        return physics

    if name == "carry":
        return _carried(setting, success)

    actions, frames = np.array(success.actions), success.frames[:-1]
    grips, wide_open = setting.scene.robot.grips, [planner.gripper.joint(np.inf) for planner in setting.planners]
    gripped = np.array([frame.gripped for frame in frames])
    aloft = np.array([~frame.touching[Part.PROP :, Part.SURFACE :].any(axis=1) for frame in frames])
    aloft[:, list(setting.scene.cloths)] = True  # part of it stays down
    carrying = np.flatnonzero((gripped & aloft).any(axis=1))
    if name in ("let_go", "keep_hold") and not len(carrying):
        raise RecipeError(f"scene.py lists the sabotage {name}, but nothing is ever carried. Take it off the list.")
    # An action takes effect this many frames after it is given.
    lag = int(np.ceil(success.lag_frames))
    if name == "do_nothing":
        actions[:] = setting.start
    elif name == "stop_early":
        poses = np.array([frame.poses[setting.scene.first_prop :] for frame in frames])
        travel = np.cumsum(np.abs(np.diff(poses[:, :, :3, 3], axis=0, prepend=poses[:1, :, :3, 3])).sum(axis=(1, 2)))
        actions = actions[: max(int(np.searchsorted(travel, travel[-1] / 2)) - lag, 1)]
    elif name == "never_close":
        actions[:, grips] = wide_open
    elif name == "let_go":
        actions[max(carrying[len(carrying) // 5] - lag, 0) :, grips] = wide_open
    elif name == "keep_hold":
        # It stops where the fingers would begin to open, with everything in place.
        last = np.split(carrying, np.flatnonzero(np.diff(carrying) > PAUSE_S * setting.rig.fps) + 1)[-1]
        fingers = actions[:, grips][: carrying[-1] + 1, frames[carrying[-1]].gripped_by.any(axis=1).argmax()]
        actions = actions[: np.flatnonzero(np.abs(fingers - fingers[last[len(last) // 2]]) < 1e-4)[-1] + 1]
    physics = setting.replay(actions)
    physics.hold(PAUSE_S)
    return physics


def _carried(setting: Setting, success: Physics) -> Physics:
    physics = setting.physics()
    hands, ends = setting.hands(physics), success.base_from_props[:, :3, 3]
    prop = int(np.linalg.norm(ends - physics.base_from_props[:, :3, 3], axis=1).argmax())
    skills = hands.nearest(prop)
    with suppress(SkillFailure):
        hands.alone(skills, skills.grasp(prop), skills.place(ends[prop], None), skills.retreat())
    physics.hold(PAUSE_S)
    return physics
