"""The baseline renderer."""

from dataclasses import replace

import numpy as np
import pytest

from datafarm.authoring.attempt import roll_out
from datafarm.geometry.poses import inverse, transform
from datafarm.rendering.renderer import open_renderer
from tests.recipes import PICK_PLACE
from tests.rigs import so101_rig

FRONT = "observation.images.front"
WHOLE_RIG = so101_rig(fps=10)
RIG = WHOLE_RIG.but(cameras={FRONT: WHOLE_RIG.cameras[FRONT]})


@pytest.fixture(scope="module")
def renderer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rig")
    RIG.save(folder)
    return open_renderer("sim", folder)


@pytest.fixture(scope="module")
def rollout():
    return roll_out(RIG, PICK_PLACE, "x", 0).rollout


def test_each_frame_shows_its_own_state(renderer, rollout):
    camera = RIG.varied(0).cameras[FRONT]
    block = [prop.name for prop in rollout.props].index("blue block")
    centres = camera.project(transform(inverse(camera.mount_from_camera), rollout.prop_poses[:, block, :3, 3]))
    pictures = [pictures[FRONT].astype(int) for pictures in renderer.frames(rollout)]
    assert len(pictures) == len(rollout.state)
    for index in (0, -1):
        blue = np.argwhere(pictures[index][..., 2] > 2 * pictures[index][..., :2].max(axis=2))[:, ::-1]
        assert np.linalg.norm(blue.mean(axis=0) - centres[index]) < 5 < np.linalg.norm(centres[0] - centres[-1]) / 4


def test_the_seed_alone_decides_the_looks(renderer, rollout):
    first, again, other = (next(renderer.frames(replace(rollout, seed=seed)))[FRONT] for seed in (0, 0, 1))
    assert np.array_equal(first, again) and np.abs(first.astype(int) - other).mean() > 5
