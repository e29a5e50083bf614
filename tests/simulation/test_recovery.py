"""Missed grasps, ways round obstacles, and the choice of a grasp."""

import numpy as np
import pytest

from datafarm.admission.rollout import measure_rollout
from datafarm.authoring.attempt import Setting, roll_out
from datafarm.simulation import routes
from datafarm.simulation.crew import SkillFailure
from datafarm.simulation.detour import STEP_RAD, detour
from datafarm.simulation.physics import Physics
from tests.recipes import edited
from tests.rigs import GREEN, so101_rig, thing

RIG = so101_rig(fps=15)
BLOCK = 1


class Snatching(Physics):
    """The block slides out of the way whenever the open fingers come down on it, so many times."""

    def __init__(self, setting, times):
        super().__init__(setting.scene, setting.start)
        self.left, self.armed = times, True

    def step(self, action):
        tool = self.scene.robot.tool_poses(self.now.poses)
        near = np.linalg.norm(tool[:3, 3] - self.base_from_props[BLOCK, :3, 3]) < 0.035
        if near and self.armed and self.left:
            self._data.qpos[-7:-5] += 0.045 * tool[:2, 0] / np.linalg.norm(tool[:2, 0]) * (-1) ** self.left
            self.left -= 1
        self.armed = tool[2, 3] > 0.06 or (self.armed and not near)
        super().step(action)


def placing(block, goal):
    return edited(f"""
        def scene(world, rng):
            world.put(world.goal, world.standing(world.goal, *{goal}))
            world.put(world.object, world.standing(world.object, *{block}))
            return "x"
    """)


def snatched(times):
    setting = Setting(RIG, placing((0.22, 0.08), (0.22, -0.1)), "x", 0)
    physics = Snatching(setting, times)
    return setting.conclude(physics, setting.run_expert(physics, setting.world(physics)))


def test_a_missed_grasp_is_made_again_and_is_a_good_demonstration(gate):
    clean, missed = snatched(0), snatched(1)
    assert len(missed.rollout.action) > len(clean.rollout.action) + 2 * RIG.fps
    assert gate("rollout", measure_rollout(RIG, missed)).reasons == ()


def test_it_gives_up_in_the_end():
    attempt = snatched(5)
    assert "missed 3 times" in attempt.failure and not attempt.judged


def test_the_arm_goes_round_a_post_that_is_too_tall_to_pass_over(monkeypatch):
    post = thing("post", "other", "box", (0.04, 0.02, 0.6), (0.3, -0.03), GREEN)
    rig = RIG.but(things=(*RIG.things, post), motion=RIG.motion.but(start=(-0.7, *RIG.motion.start[1:])))
    recipe = placing((0.25, 0.13), (0.24, -0.17))
    attempt = roll_out(rig, recipe, "x", 0)
    assert attempt.judged and attempt.audit.collisions == 0
    monkeypatch.setattr(routes, "DETOURS", 0)
    assert "No path" in roll_out(rig, recipe, "x", 0).failure


@pytest.mark.parametrize("seed", range(5))
def test_a_detour_finds_the_gap_in_a_wall_and_none_without_one(seed):
    def way(gap):
        def free(point):
            return abs(point[0]) > 0.1 or abs(point[1] - 0.6) < gap

        return free, detour(
            np.array([-1.0, 0]), np.array([1.0, 0]), np.array([[-2, 2]] * 2), free, np.random.default_rng(seed)
        )

    free, path = way(0.2)
    assert all(map(free, path)) and np.abs(np.diff(path, axis=0)).max() <= STEP_RAD
    assert np.array_equal(path[[0, -1]], [[-1, 0], [1, 0]]) and way(0)[1] is None


def test_the_hand_leans_for_a_prop_that_it_cannot_reach_from_above():
    setting = Setting(RIG, placing((0.365, 0, 0), (0.22, -0.1)), "x", 0)
    physics = setting.physics()
    hands = setting.hands(physics)
    (skills,) = hands.skills
    with pytest.raises(SkillFailure, match="No grasp"):
        hands.alone(skills, skills.grasp(BLOCK, lean=0))
    hands.alone(skills, skills.grasp(BLOCK), skills.lift(0.04))
    physics.hold(0.5)
    assert physics.now.gripped[BLOCK] and physics.base_from_props[BLOCK, 2, 3] > 0.04


def test_a_grasp_is_chosen_for_where_the_prop_must_go():
    setting, far = Setting(RIG, placing((0.3, 0, 0), (0.2, -0.15)), "x", 0), np.array([0.38, 0, 0.014])

    def can_then_place(to):
        hands = setting.hands(setting.physics())
        hands.alone(hands.skills[0], hands.skills[0].grasp(BLOCK, to=to))
        return hands.skills[0].can_place(far, None, 0)

    assert can_then_place(far) and not can_then_place(None)
