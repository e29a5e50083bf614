import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest

from datafarm.admission.rollout import measure_rollout
from datafarm.authoring.attempt import Setting, replay, roll_out
from datafarm.authoring.recipe import load_recipe
from datafarm.robots.robot import load_robot
from datafarm.simulation.rollout import ARRAYS, Rollout
from tests.recipes import PICK_PLACE, edited
from tests.rigs import BLUE, panda_rig, so101_rig, swapped, thing


def with_object(rig, kind, size_m):
    return rig.but(things=(thing("blue thing", "object", kind, size_m, (0.22, 0.07), BLUE), rig.thing("goal")))


def admitted(gate, rigs, recipe):
    rows = [measure_rollout(rig, roll_out(rig, recipe, rig.task, seed)) for seed, rig in enumerate(rigs)]
    return gate("rollout", pd.concat(rows))


@pytest.mark.parametrize("name", ["pick_place", "lift"])
def test_a_recipe_that_grasps_works_with_each_kind_of_prop_and_pace(name, gate):
    box, dish = so101_rig(), so101_rig("dish")
    rigs = [
        swapped(box),
        dish,
        with_object(box, "cylinder", (0.03, 0.03, 0.04)),
        with_object(dish, "sphere", (0.03,) * 3),
        with_object(dish, "box", (0.045, 0.02, 0.02)),
        box.but(fps=5, motion=box.motion.but(tool_speed_m_s=0.05, lag_s=0.2, squeeze=0)),
    ]
    assert admitted(gate, rigs, load_recipe(name)).reasons == ()


@pytest.mark.real
def test_a_panda_stacks_both_ways_and_fills_a_plate_on_a_crowded_board(shared, gate):
    rigs = [panda_rig(height_m=-0.05), swapped(panda_rig()), panda_rig("dish", height_m=0.2)] * 2
    assert admitted(gate, rigs, PICK_PLACE).reasons == ()


def test_a_seed_gives_the_same_rollout_in_another_process_and_its_exported_actions_do_the_task():
    rig = so101_rig("dish")
    other, ours = (roll_out(rig, PICK_PLACE, "Put it in", seed).rollout for seed in (6, 7))
    values = rig.varied(7).action_map.to_values(ours.action).astype(np.float32)
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        replayed = pool.submit(replay, rig, edited(expert="1 / 0"), "Put it in", 7, values).result()
        again = pool.submit(roll_out, rig, PICK_PLACE, "Put it in", 7).result()
    assert replayed.judged
    for name in ARRAYS:
        np.testing.assert_array_equal(getattr(again.rollout, name), getattr(ours, name))
        np.testing.assert_array_equal(getattr(replayed.rollout, name), getattr(ours, name))
    assert np.abs(other.prop_poses[0] - ours.prop_poses[0])[:, :2, 3].max() > 0.01


def test_a_rollout_is_saved_whole(tmp_path):
    rollout = roll_out(so101_rig(), PICK_PLACE, 'Mets-le "là" <b>', 2**45).rollout
    rollout.save(tmp_path / "rollout.npz")
    loaded = Rollout.load(tmp_path / "rollout.npz")
    assert (loaded.seed, loaded.instruction, loaded.props) == (2**45, 'Mets-le "là" <b>', rollout.props)
    assert all(np.array_equal(getattr(loaded, name), getattr(rollout, name)) for name in ARRAYS)
    assert pickle.loads(pickle.dumps(rollout)).props == rollout.props


@pytest.mark.parametrize(("squeeze", "expected"), [(0.0, 0.065), (0.2, 0.2)])
def test_the_gripper_is_sent_only_a_little_past_contact(squeeze, expected):
    rig = so101_rig()
    rollout = roll_out(rig.but(motion=rig.motion.but(squeeze=squeeze)), PICK_PLACE, "x", 0).rollout
    highest = rollout.prop_poses[:, 1, 2, 3].argmax()
    assert rollout.state[highest, -1] - rollout.action[highest, -1] == pytest.approx(expected, abs=0.025)


def test_a_grasp_holds_by_friction_alone():
    scene = """
        def scene(world, rng):
            world.make("weight", "box", (0.028, 0.028, 0.028), (9, 9, 9), mass_kg=0.4, friction={})
            world.scatter(["weight"], graspable=["weight"])
            return "Lift it"
    """
    lift = """
        def expert(robot, world):
            robot.grasp("weight")
            at = robot.tool()
            robot.follow([(at.x, at.y, at.z + 0.04)])
    """
    judge = "def judge(trace): return trace.find('weight').z > 0.035"
    lifted = [roll_out(so101_rig(), edited(scene.format(grip), lift, judge), "x", 1).judged for grip in (1.0, 0.05)]
    assert lifted == [True, False]


def test_an_expert_can_set_a_prop_down_at_a_chosen_turn():
    scene = """
        def scene(world, rng):
            world.put(world.object, Pose(0.22, 0.05, world.surface_z + 0.014, 0.1))
            return "Turn it"
    """
    expert = """
        def expert(robot, world):
            robot.grasp(world.object)
            robot.place(0.2, -0.05, world.find(world.object).z, yaw=0.6)
            robot.retreat()
    """
    last = roll_out(so101_rig(), edited(scene, expert, "def judge(trace): return 1"), "x", 0).rollout.prop_poses[-1, 0]
    np.testing.assert_allclose(last[:3, 3], (0.2, -0.05, 0.014), atol=0.003)
    assert np.arctan2(last[1, 0], last[0, 0]) == pytest.approx(0.6, abs=0.08)


def test_the_wrist_stays_near_its_recorded_turn():
    rig = so101_rig()
    for roll in (-1.5, 0.0, 1.5):
        turned = rig.but(motion=rig.motion.but(grasp=(*rig.motion.grasp[:4], roll, 0.16)))
        setting = Setting(turned, PICK_PLACE, "x", 3)
        pinch = setting.planners[0].grasp(1, setting.physics().base_from_props, np.random.default_rng(0))
        assert abs(pinch.closed[4] - roll) < np.pi / 4 + 0.15
        tips = load_robot("so101").fingertips(load_robot("so101").link_poses(pinch.closed))
        assert np.linalg.norm(tips.mean(axis=0) - setting.layout.props[1].position) < 0.008


def test_a_skill_that_cannot_be_done_fails_the_try_even_if_the_recipe_catches_it():
    expert = """
        def expert(robot, world):
            try:
                robot.follow([(2, 0, 0)])
            except BaseException:
                pass
            robot.grasp(world.object)
    """
    attempt = roll_out(so101_rig(), edited(expert=expert), "x", 0)
    assert "cannot get to" in attempt.failure and (attempt.judged, len(attempt.rollout.action)) == (False, 1)
