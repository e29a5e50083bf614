"""The baseline renderer, and the render gate on videos with planted faults."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from datafarm.admission.render import measure_render
from datafarm.authoring.attempt import roll_out
from datafarm.expectations.render import SUITE
from datafarm.geometry.poses import inverse, transform
from datafarm.rendering.renderer import open_renderer
from datafarm.rendering.video import encode
from datafarm.robots.robot import load_robot
from tests.recipes import PICK_PLACE
from tests.rigs import GREEN, so101_rig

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


def test_each_planted_fault_breaks_its_own_rule(renderer, rollout, gate, tmp_path):
    def drawn(**changes):
        return [pictures[FRONT] for pictures in renderer.frames(replace(rollout, **changes))]

    good = drawn()
    middle = len(good) // 2
    faults = {
        "readable": [],
        "size_right": [picture[::2, ::2].copy() for picture in good],
        "frames_off": good[:-1],
        "blank_frames": [*good[:middle], 0 * good[0], *good[middle + 1 :]],
        "frozen_frames": [*good[:middle], *[good[middle]] * 5, *good[middle + 5 :]],
        "lag_frames": [good[0], *good[:-1]],
        "arm_outline": drawn(link_poses=load_robot("so101").link_poses(rollout.state + np.array([0.2, 0, 0, 0, 0, 0]))),
        "prop_outline": drawn(prop_poses=rollout.prop_poses + 0.02 * np.eye(4, k=3)[[1, 0, 2, 3]]),
        "prop_colour_error": drawn(props=(rollout.props[0].but(colour=GREEN), *rollout.props[1:])),
    }
    rows = []
    for name, pictures in {"good": good, **faults}.items():
        encode(({FRONT: picture} for picture in pictures), RIG.fps, tmp_path / name)
        rows.append(measure_render(RIG, rollout, tmp_path / name))
    frame = pd.concat(rows, ignore_index=True)
    assert gate("render", frame).failed_rows == tuple(range(1, len(frame)))
    rules = {rule.column: rule for rule in SUITE.rules}
    for row, column in enumerate(faults, 1):
        assert not rules[column].low <= frame.at[row, column] <= rules[column].high, column
