import numpy as np
import pytest

from datafarm.authoring.attempt import roll_out
from datafarm.simulation.audit import audit
from datafarm.simulation.physics import Physics
from datafarm.simulation.scene import Part, Scene
from tests.recipes import PICK_PLACE
from tests.rigs import RED, so101_rig, thing


def physics_of(rig, props=()):
    return Physics(Scene(rig, props), np.array(rig.motion.start))


@pytest.mark.parametrize(("fps", "lag_s", "frames"), [(30, 0.1, 3), (5, 0.2, 1), (15, 0.0, 1), (10, 0.25, 2.5)])
def test_the_state_trails_the_action_by_the_lag_and_at_least_a_frame(fps, lag_s, frames):
    rig = so101_rig()
    physics = physics_of(rig.but(fps=fps, motion=rig.motion.but(lag_s=lag_s)))
    step = np.array([0.4 / fps, 0, 0, 0, 0, 0])
    for _ in range(2 * fps):
        physics.step(physics.target + step)
    rollout = physics.rollout(0, "")
    assert (rollout.action - rollout.state)[-1, 0] / step[0] == pytest.approx(frames, abs=0.1)


def test_frame_t_shows_state_t():
    physics = physics_of(so101_rig())
    for _ in range(12):
        physics.step(physics.target + 0.02)
    rollout = physics.rollout(0, "")
    np.testing.assert_allclose(rollout.state[0], physics.start, atol=1e-3)
    np.testing.assert_allclose(rollout.link_poses, physics.scene.robot.link_poses(rollout.state), atol=1e-9)


@pytest.mark.parametrize("kind", ["box", "cylinder", "sphere"])
def test_a_dish_is_hollow_and_its_wall_holds_things_in(kind):
    dish = thing("dish", "goal", "dish", (0.1, 0.1, 0.05), (0.25, 0.15), RED, mass_kg=0.2)
    small = thing("small", "object", kind, (0.02,) * 3, (0.275, 0.15), RED, height_m=0.04)
    physics = physics_of(so101_rig(), [dish, small])
    physics.hold(1.5)
    x, y, z = physics.base_from_props[1, :3, 3]
    assert z == pytest.approx(0.014, abs=0.004)
    assert np.hypot(x - 0.25, y - 0.15) < 0.025
    assert not physics.now.touching[Part.PROP + 1, Part.SURFACE]


def test_the_audit_sees_a_fall_and_a_prop_that_has_not_settled():
    physics = physics_of(so101_rig(), [thing("cube", "object", "box", (0.03,) * 3, (0.25, 0.15), RED, height_m=0.15)])
    physics.step(physics.target)
    found = audit(physics)
    assert found.loose_speed_m_s > 1.4
    assert found.drift_m > 0.05


def test_the_audit_sees_the_arm_hit_another_thing():
    rig = so101_rig()
    post = thing("post", "other", "cylinder", (0.03, 0.03, 0.3), (0.2, 0.08), RED)
    found = []
    for things in (rig.things, (*rig.things, post)):
        physics = physics_of(rig.but(things=things))
        for _ in range(30):
            physics.step(physics.target - (0.02, 0, 0, 0, 0, 0))
        found.append(audit(physics))
    assert (found[0].collisions, found[0].load_ratio < 1) == (0, True)
    assert found[1].collisions > 0
    assert found[1].load_ratio > 1


def test_the_audit_sees_a_jump_past_a_joints_limit():
    physics = physics_of(so101_rig())
    physics.step(np.array([2.1, *physics.start[1:]]))
    found = audit(physics)
    assert found.limit_excess_rad == pytest.approx(2.1 - 1.91986, abs=1e-4)
    assert found.joint_speed_rad_s > 5


def test_the_gripper_opens_no_wider_than_the_recordings_units_can_say():
    rig = so101_rig()
    narrow = rig.state_map.but(scale=(*rig.state_map.scale[:-1], 0.008))  # 100 is 0.63 rad
    rig = rig.but(state_map=narrow, action_map=narrow, motion=rig.motion.but(gripper_open=1.2))
    attempt = roll_out(rig, PICK_PLACE, "x", 0)
    assert attempt.judged and 95 < narrow.to_values(attempt.rollout.action)[:, -1].max() <= 100.001
