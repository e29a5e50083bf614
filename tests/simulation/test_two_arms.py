"""Two arms in one scene."""

import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datafarm.admission.rollout import measure_rollout
from datafarm.authoring.attempt import Setting, replay, roll_out
from datafarm.authoring.recipe import RecipeError, load_recipe
from datafarm.geometry.poses import pose
from datafarm.rig import Base, Rig
from datafarm.robots.robot import robot_of
from datafarm.simulation.scene import Scene
from tests.recipes import PICK_PLACE, edited
from tests.rigs import dual_rig

RIG = dual_rig()
MIDDLE_Y = RIG.right_base.position[1] / 2


def acting(body):
    """With the props out of the way."""
    lines = "\n".join(f"    {line.strip()}" for line in body.strip().splitlines())
    scene = "def scene(world, rng):\n    world.put(world.goal, world.standing(world.goal, 0.36, 0.05))\n    return 'x'"
    return edited(
        scene,
        f"from datafarm.authoring.api import Waypoint\ndef expert(robot, world):\n{lines}",
        "def judge(trace): return True",
    )


def moving(rollout):
    """(frames, arms)."""
    return np.abs(np.diff(rollout.action, axis=0)).reshape(-1, 2, 6).max(axis=2) > 1e-4


@pytest.mark.real
def test_a_scene_keeps_the_capsules_that_fit_a_mesh_and_not_the_mesh():
    scene = Scene(dual_rig("piper_dual"), [])
    full, link = scene.robot.model, "link3"
    own = np.flatnonzero(scene.model.geom_bodyid == scene.robot.link(link, 0))
    fitted = np.flatnonzero((full.geom_bodyid == full.body(link).id) & (full.geom_contype > 0))
    assert scene.model.nmesh == 0 and len(own) == len(fitted) == 1
    for name in ("geom_pos", "geom_quat", "geom_size"):
        np.testing.assert_allclose(getattr(scene.model, name)[own], getattr(full, name)[fitted], atol=1e-9)


@given(st.floats(-1, 1), st.floats(-3, 3), st.integers(0, 99))
def test_the_pairs_kinematics_agree_with_its_simulated_model(y, yaw, seed):
    rig = RIG.but(right_base=Base(position=(0.1, y, 0.02), yaw=yaw))
    robot, model = robot_of(rig), Scene(rig, []).model
    joints, data = np.random.default_rng(seed).uniform(*robot.limits.T), mujoco.MjData(model)
    data.qpos[:] = robot.qpos(joints)
    mujoco.mj_kinematics(model, data)
    np.testing.assert_allclose(robot.link_poses(joints), pose(data.xmat.reshape(-1, 3, 3), data.xpos), atol=1e-9)


def test_a_recipe_for_one_arm_takes_the_one_nearer_the_object_and_replays():
    used = set()
    for seed in range(4):
        attempt = roll_out(RIG, PICK_PLACE, "x", seed)
        (arm,) = np.flatnonzero(moving(attempt.rollout).any(axis=0))
        assert attempt.judged and (attempt.rollout.prop_poses[0, 1, 1, 3] < MIDDLE_Y) == bool(arm)
        used.add(arm)
    again = replay(RIG, PICK_PLACE, "x", seed, RIG.varied(seed).action_map.to_values(attempt.rollout.action))
    assert used == {0, 1} and again.judged
    np.testing.assert_allclose(again.rollout.state, attempt.rollout.state, atol=1e-6)


def test_arms_move_at_once(gate):
    attempts = [roll_out(RIG, load_recipe("stack_cups"), "x", seed) for seed in range(4)]
    attempt = max(attempts, key=lambda each: moving(each.rollout).all(axis=1).sum())
    assert moving(attempt.rollout).all(axis=1).mean() > 0.15
    assert gate("rollout", measure_rollout(RIG, attempt)).passed


def test_one_waits_until_the_other_has_left_the_spot_that_both_want():
    spot = f"Waypoint(0.2, {MIDDLE_Y}, 0.06)"
    attempt = roll_out(
        RIG,
        acting(f"""
            robot.start_together()
            robot.use("left")
            robot.reach({spot})
            robot.park()
            robot.use("right")
            robot.reach({spot})
            robot.finish_together()
        """),
        "x",
        0,
    )
    tools = robot_of(RIG).all_tool_poses(attempt.rollout.link_poses)[..., :3, 3]
    assert not attempt.failure and attempt.audit.collisions == 0
    assert (np.linalg.norm(tools - (0.2, MIDDLE_Y, 0.06), axis=-1).min(axis=0) < 0.025).all()


@pytest.mark.parametrize("move", ["robot.reach({})", "robot.follow([{}])"])
def test_an_arm_is_not_driven_into_the_other(move):
    spot = f"Waypoint(0.2, {MIDDLE_Y}, 0.06)"
    attempt = roll_out(
        RIG, acting(f"robot.use('left')\nrobot.reach({spot})\nrobot.use('right')\n{move.format(spot)}"), "x", 0
    )
    assert attempt.failure and attempt.audit.collisions == 0


def test_the_audit_sees_hands_that_meet():
    setting = Setting(RIG, acting("pass"), "x", 0)
    meeting = np.concatenate([planner.over(np.array([0.2, MIDDLE_Y, 0.06])) for planner in setting.planners])
    assert setting.conclude(setting.replay(np.linspace(setting.start, meeting, 40))).audit.collisions > 0


@pytest.mark.parametrize(
    ("body", "message"),
    [("robot.start_together()\nrobot.park()", "never finish_together"), ("robot.use('only')", "no arm 'only'")],
)
def test_a_slip_in_a_recipe_is_named(body, message):
    with pytest.raises(RecipeError, match=message):
        roll_out(RIG, acting(body), "x", 0)


def test_a_rig_keeps_its_right_base(tmp_path):
    RIG.save(tmp_path)
    assert Rig.load(tmp_path) == RIG
