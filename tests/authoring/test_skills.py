"""Each way of building and handling things, through a small recipe and the rollout gate."""

import numpy as np
import pandas as pd
import pytest

from datafarm.admission.rollout import measure_rollout
from datafarm.authoring.attempt import Setting, roll_out
from datafarm.geometry.poses import inverse, upright
from datafarm.robots.robot import robot_of
from tests.recipes import DRAWER, LID, PICK_PLACE, PUSH, TIP
from tests.rigs import panda_rig, so101_rig


@pytest.mark.parametrize(
    ("recipe", "rig"),
    [(PUSH, so101_rig), (PUSH, panda_rig), (TIP, so101_rig), (TIP, panda_rig), (LID, panda_rig), (DRAWER, panda_rig)],
    ids=lambda each: getattr(each, "name", None),
)
def test_the_task_is_done_and_passes_the_rollout_gate(recipe, rig, gate):
    rig = rig()
    frame = pd.concat([measure_rollout(rig, roll_out(rig, recipe, "x", seed)) for seed in range(3)], ignore_index=True)
    assert gate("rollout", frame).reasons == ()


@pytest.mark.parametrize("rig", [so101_rig, panda_rig])
def test_a_grasp_comes_down_off_its_mark_and_is_put_right_before_it_touches(rig):
    rig, corrections = rig(), []
    robot = robot_of(rig)
    for seed in range(6):
        rollout = roll_out(rig, PICK_PLACE, "x", seed).rollout
        block = rollout.prop_poses[:, [prop.name for prop in rollout.props].index(rig.thing("object").name)]
        tools = robot.tool_poses(rollout.link_poses)
        lifted = np.argmax(block[:, 2, 3] > block[0, 2, 3] + 0.001)
        down = np.argmax(tools[:, 2, 3] < tools[:lifted, 2, 3].min() + 0.002)
        along = (inverse(tools) @ block)[:, 0, 3]
        corrections.append(abs(along[down] - along[lifted]))
        assert np.linalg.norm(block[lifted - 2, :2, 3] - block[0, :2, 3]) < 0.003
    assert max(corrections) > 0.006


@pytest.mark.parametrize("rig", [so101_rig, panda_rig])
def test_the_errors_of_a_grasp_leave_room_for_those_of_grounding(rig):
    rig, rooms = rig(), []
    for seed in range(10):
        setting, rollout = Setting(rig, PICK_PLACE, "x", seed), roll_out(rig, PICK_PLACE, "x", seed).rollout
        block = [prop.name for prop in rollout.props].index(rig.thing("object").name)
        gaps = np.array([setting.planners[0].gripper.gap_m(joint) for joint in rollout.action[:, -1]])
        closing = np.flatnonzero(np.diff(gaps[: 1 + np.argmin(gaps[5:]) + 5]) > -1e-4)[-1] + 1
        clearance = setting.planners[0].clearance
        rooms += [clearance.gap_m(each, rollout.prop_poses[0], block) for each in rollout.action[:closing]]
    assert 0.005 < min(rooms) < 0.02


def test_the_first_move_of_a_grasp_does_not_tell_on_which_side_the_prop_lies():
    rig, pans = so101_rig(), []
    for seed in range(16):
        rollout = roll_out(rig, PICK_PLACE, "x", seed).rollout
        pan, opened = rollout.action[:, 0], np.argmax(np.diff(rollout.action[:, -1]) < -1e-3)
        pans.append(pan[[round(0.4 * rig.fps), opened]] - pan[0])
    assert np.corrcoef(np.transpose(pans))[0, 1] < 0.6


def test_which_side_of_a_block_is_grasped_does_not_hang_on_the_recorded_blocks_yaw():
    rig, rolls = so101_rig(), []
    for turn in (-0.3, 0.3):
        turned = rig.but(motion=rig.motion.but(grasp=tuple(rig.motion.grasp + turn * np.eye(6)[4])))
        setting = Setting(turned, PICK_PLACE, "x", 0)
        block = [prop.name for prop in setting.scene.props].index(rig.thing("object").name)
        props = setting.physics().base_from_props.copy()
        for yaw in np.linspace(0, np.pi / 2, 12, endpoint=False):
            props[block] = upright(props[block, :3, 3], yaw)
            rolls.append(setting.planners[0].grasp(block, props, np.random.default_rng(0)).closed[4])
    assert np.abs(np.subtract(rolls[:12], rolls[12:])).max() < 0.3


def test_the_hand_drifts_only_over_the_surface_and_the_way_to_it():
    rig = so101_rig()
    robot, outline = robot_of(rig), np.array(rig.surface.outline)
    start = robot.tool_poses(robot.link_poses(np.array(rig.motion.start)))[:2, 3]
    outline[:, 1] = np.maximum(outline[:, 1], start[1])
    rig = rig.but(surface=rig.surface.but(outline=tuple(map(tuple, outline))))
    for seed in range(8):
        sideways = robot.tool_poses(roll_out(rig, PICK_PLACE, "x", seed).rollout.link_poses)[: round(rig.fps / 2), 1, 3]
        assert sideways.min() > min(sideways[0], start[1]) - 0.003
