import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datafarm.errors import InputError
from datafarm.geometry.poses import inverse, transform
from datafarm.simulation.layout import scatter, usual_start
from datafarm.simulation.planner import Planner
from datafarm.simulation.scene import Scene
from tests.rigs import RED, camera, so101_rig, surface, swapped, thing

POST = thing("post", "other", "cylinder", (0.04, 0.04, 0.06), (0.27, 0.1), RED)


def scattered(rig, seed=0):
    things = [rig.thing("goal"), rig.thing("object")]
    return scatter(rig, [[each] for each in things], [things[1].name], [], np.random.default_rng(seed))


@given(st.integers(0, 2**32))
def test_props_stand_on_the_surface_apart_and_in_view(seed):
    rig = so101_rig("dish")
    narrow = camera("base", (0.6, 0.1, 0.4), (0.22, 0.05, 0), (0, 0, 1), (320, 240), 520)
    dish, block = scattered(rig.but(things=(*rig.things, POST), cameras={"front": narrow}), seed)
    assert (dish.position[2], block.position[2]) == (0.0125, 0.014)
    for prop, radius in ((dish, 0.048), (block, 0.014)):
        x, y, _ = prop.position
        assert 0.08 + radius <= x <= 0.38 - radius
        assert abs(y) <= 0.22 - radius
        assert np.hypot(x - 0.27, y - 0.1) > radius + 0.02 + 0.01
        assert narrow.sees(transform(inverse(narrow.mount_from_camera), np.array(prop.position)))
    assert np.linalg.norm(np.subtract(dish.position, block.position)[:2]) > 0.05 + 0.014 + 0.01


def test_no_prop_stands_where_the_only_camera_cannot_see_it():
    rig = so101_rig()
    wall = thing("wall", "other", "box", (0.01, 0.3, 0.3), (0.4, 0.15), RED)
    front = camera("base", (0.7, 0, 0.3), (0.2, 0, 0), (0, 0, 1), (320, 240), 250)
    rig = rig.but(things=(*rig.things, wall), cameras={"front": front})
    assert max(prop.position[1] for seed in range(8) for prop in scattered(rig, seed)) < 0.005


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [((0.2, 0.22), (0, 0.02), "100% off the surface"), ((0.4, 0.5), (-0.05, 0.05), "out of reach")],
)
def test_a_surface_with_no_room_is_one_clear_error(x, y, cause):
    with pytest.raises(InputError, match=f"no room for the red block .*{cause}.*record again"):
        scattered(so101_rig(surface=surface(0, x, y), cameras={}))


def test_an_object_wider_than_the_gripper_is_refused():
    with pytest.raises(InputError, match="white dish is 100 mm across, too wide"):
        scattered(swapped(so101_rig("dish")))


def test_a_folded_start_beyond_the_models_limits_is_drawn_in_a_little():
    rig = so101_rig()
    folded = (0, -1.8, 1.7, 1.2, 0, 0)
    planner = Planner(Scene(rig.but(motion=rig.motion.but(start=folded)), []))
    start = usual_start([planner])
    assert planner.spare_m(np.array(folded), np.empty((0, 4, 4))) < 0 <= planner.spare_m(start, np.empty((0, 4, 4)))
    assert np.abs(start - folded).max() < 0.4


def test_a_start_below_the_surface_is_refused():
    with pytest.raises(InputError, match="first pose"):
        scattered(so101_rig(surface=surface(0.3, (0.1, 0.3), (-0.2, 0.2))))


def test_a_wrist_camera_takes_up_room():
    rig = so101_rig()
    outrigger = camera("gripper", (0, 0.12, -0.06), (0, 0, -0.13), (0, 1, 0), (320, 240), 250)
    joints, spare = np.array(rig.motion.grasp), []
    for cameras in ({}, {"wrist": outrigger}):
        planner = Planner(Scene(rig, []))
        x, y, _ = planner.scene.robot.camera_poses(outrigger, planner.scene.robot.link_poses(joints))[:3, 3]
        post = thing("post", "other", "cylinder", (0.02, 0.02, 0.06), (x, y), RED)
        spare.append(Planner(Scene(rig.but(things=(post,), cameras=cameras), [])).spare_m(joints, np.empty((0, 4, 4))))
    assert spare[1] < 0 < spare[0]
