"""Cloth: how it is held, stored and drawn."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from datafarm.authoring.attempt import Setting, roll_out
from datafarm.authoring.recipe import load_recipe
from datafarm.geometry import cloth
from datafarm.geometry.mesh import shape_mesh
from datafarm.geometry.poses import transform
from datafarm.geometry.shapes import CLOTH_M, Shape
from datafarm.simulation.bodies import Bodies
from datafarm.simulation.cloths import CLOSED_M, OPENED_M
from datafarm.simulation.rollout import Rollout
from tests.rigs import dual_rig, so101_rig

SHAPE = Shape(kind="cloth", size_m=(0.2, 0.12, CLOTH_M))


@pytest.fixture(scope="module")
def folded():
    setting = Setting(so101_rig(fps=15), load_recipe("fold_towel"), "x", 0)
    physics = setting.physics()
    assert not setting.run_expert(physics, setting.world(physics)) and setting.judge(physics.frames)
    return setting, physics


def test_it_is_tied_only_while_the_fingers_are_closed(folded):
    setting, physics = folded
    tied = np.array([sample.gripped[0] for sample in physics.samples])
    gaps_m = setting.scene.robot.finger_gap(np.array([sample.poses for sample in physics.samples]))
    assert 0.1 < tied.mean() < 0.7 and gaps_m[tied].max() <= OPENED_M and not tied[-1]


@pytest.mark.parametrize("spoilt", ["the fingers stay open", "they close above it", "they come down shut"])
def test_without_a_pinch_it_is_never_tied(folded, spoilt):
    setting, physics = folded
    actions = np.array(physics.actions)
    if spoilt == "the fingers stay open":
        actions[:, -1] = setting.planners[0].gripper.joint(0.02)
    elif spoilt == "they come down shut":
        actions[:, -1] = setting.planners[0].gripper.joint(0.75 * CLOSED_M)
        actions[:, 1] += np.minimum(np.arange(len(actions)) * 0.004, 0.01)  # which presses both into it
    else:
        actions[:, 1] -= np.minimum(np.arange(len(actions)) * 0.005, 0.06)
    spoiled = setting.replay(actions)
    assert any(sample.fingers_on.all() for sample in spoiled.samples) == (spoilt != "they close above it")
    assert not any(sample.gripped[0] for sample in spoiled.samples) and not setting.judge(spoiled.frames)


@pytest.mark.real
@pytest.mark.parametrize("seed", [5, 9])
def test_parallel_fingers_take_a_corner_though_one_starts_beside_it(seed):
    attempt = roll_out(dual_rig("piper_dual"), load_recipe("fold_towel"), "x", seed)
    assert attempt.judged and not attempt.failure


def test_the_stored_rollout_draws_the_cloth_where_it_was_simulated(folded, tmp_path):
    setting, physics = folded
    physics.rollout(0, "x").save(tmp_path / "rollout.npz")
    rollout = Rollout.load(tmp_path / "rollout.npz").at([-1])
    bodies = Bodies(rollout)
    mesh = bodies.bent(shape_mesh(setting.layout.props[0].shape, bodies.links))
    drawn = transform(bodies.poses[0, mesh.body], mesh.vertices).reshape(2, *cloth.PIECES, 3).mean(axis=0)
    np.testing.assert_allclose(drawn[:: cloth.FINER, :: cloth.FINER], physics.frames[-2].nodes[0], atol=1e-6)


@given(st.integers(0, 999))
def test_a_cloth_that_moves_as_a_whole_has_one_pose_for_all_its_pieces(seed):
    turn, shift = Rotation.random(rng=seed).as_matrix(), np.random.default_rng(seed).uniform(-1, 1, 3)
    poses = cloth.piece_poses(SHAPE, (cloth.flat(SHAPE) @ turn.T + shift)[None])[0]
    np.testing.assert_allclose(
        poses[:, :3], np.broadcast_to(np.column_stack([turn, shift]), poses[:, :3].shape), atol=1e-6
    )


def test_its_mesh_is_closed_and_faces_outwards():
    solid = trimesh.Trimesh(*cloth.slab(SHAPE), process=False)
    assert solid.is_volume and solid.volume == pytest.approx(np.prod(SHAPE.size_m), rel=0.1)
