"""Every robot in assets/robots gets these tests by being there."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datafarm.errors import InputError
from datafarm.geometry.poses import inverse, transform
from datafarm.robots.catalogue import describe, descriptions
from datafarm.robots.robot import load_robot
from datafarm.robots.surface import robot_mesh
from datafarm.robots.units import JointMap

ROBOTS = [
    pytest.param(name, marks=[pytest.mark.real] if each.model.menagerie else [])
    for name, each in descriptions().items()
]
UNITS = [units for each in descriptions().values() for units in each.units.values()]


@given(st.sampled_from(UNITS), st.randoms(), st.floats(-0.1, 0.1))
def test_values_round_trip_in_every_unit_and_order(units, random, zero):
    count = len(units.scale)
    joint_map = JointMap(columns=tuple(random.sample(range(count), count)), scale=units.scale, offset=units.offset)
    joint_map = joint_map.shifted(np.full(count, zero))
    values = np.random.default_rng(0).uniform(-100, 100, (5, count))
    np.testing.assert_allclose(joint_map.to_values(joint_map.to_joints(values)), values, atol=1e-9)


@pytest.mark.parametrize("name", ROBOTS)
def test_the_fingers_close_along_the_tools_y_and_meet(name):
    robot = load_robot(name)
    gripper, joints = robot.description.gripper, np.tile(robot.limits.mean(axis=1), (2, 1))
    joints[:, robot.grips] = [[gripper.closed], [gripper.closed + 0.3 * (gripper.open - gripper.closed)]]
    links = robot.link_poses(joints)
    assert robot.finger_gap(links)[0] < 0.006 < robot.finger_gap(links)[1]
    tips = transform(inverse(robot.tool_poses(links))[1], robot.fingertips(links)[1])
    assert abs(tips[0, 1] - tips[1, 1]) > 0.95 * robot.finger_gap(links)[1]


@pytest.mark.parametrize("name", ROBOTS)
def test_the_light_mesh_reaches_the_fingertips(name):
    robot = load_robot(name)
    mesh, links = robot_mesh(robot), robot.link_poses(robot.limits.mean(axis=1))
    placed = transform(links[mesh.body], mesh.vertices)
    assert all(np.linalg.norm(placed - tip, axis=1).min() < 0.015 for tip in robot.fingertips(links))


def test_a_robot_is_found_by_its_lerobot_type_however_it_is_typed():
    assert describe(" SO101_Follower ").name == "so101"


@pytest.mark.parametrize("name", ["ur5", "", None])
def test_an_unknown_robot_is_refused_with_the_choices(name):
    with pytest.raises(InputError, match=r"so101.*--robot"):
        describe(name)
