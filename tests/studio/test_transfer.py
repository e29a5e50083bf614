import cv2
import numpy as np
import pandas as pd
import torch

from benchmarks.studio.demonstration import teleoperate
from benchmarks.studio.world import World
from benchmarks.transfer.conditions import CONDITIONS, DEMONSTRATION, FRONT, TRIAL, world_of
from benchmarks.transfer.policy import CHUNK, SIZE
from benchmarks.transfer.table import report
from benchmarks.transfer.training import trained
from benchmarks.transfer.trials import succeeds


def test_a_trial_keeps_its_layout_in_every_condition_and_is_no_demonstration():
    original, cloth, bumped = (world_of(41, TRIAL, 0, condition)[0].stage for condition in CONDITIONS)
    assert original.object == cloth.object == bumped.object != world_of(41, DEMONSTRATION, 0)[0].stage.object
    moved = np.linalg.inv(original.cameras[FRONT].mount_from_camera) @ bumped.cameras[FRONT].mount_from_camera
    np.testing.assert_allclose(
        [np.linalg.norm(moved[:3, 3]), np.trace(moved[:3, :3])], [0.01, 1 + 2 * np.cos(np.radians(2))]
    )


def test_a_shared_draft_follows_each_world_and_shrinks_to_the_full_picture():
    for number in (0, 1):
        world, start = world_of(41, TRIAL, number, "bumped")
        drafts = {key: world.picture(key) for key in world.stage.cameras}
    full = World(world.stage, start)
    for key, draft in drafts.items():
        small = [cv2.resize(each, SIZE[::-1], interpolation=cv2.INTER_AREA) for each in (draft, full.picture(key))]
        assert cv2.absdiff(*small).mean() < 4


def test_a_blind_policy_learns_one_layout_and_fails_in_another():
    states, chunks = [], []
    for seed in range(8):
        world, start = world_of(41, TRIAL, 0)
        actions = world.values(teleoperate(world.stage, start, np.random.default_rng(seed)))
        for at, action in enumerate(actions):
            states.append(world.state())
            chunks.append(actions[np.minimum(at + np.arange(CHUNK), len(actions) - 1)])
            world.step(action)
    policy = trained(
        torch.empty(len(states), 0, 3, *SIZE), *map(torch.tensor, (np.array(states), np.array(chunks))), 800, 0
    )
    assert [succeeds(policy, 41, "original", number) for number in (0, 2)] == [True, False]


def test_the_tables_intervals_hold_the_spread_between_training_seeds():
    def lines(farm_wins):
        rows = [
            (policy, seed, condition, layout, layout < wins // (1 + (condition == "cloth")))
            for policy, each in (("farm", farm_wins), ("demos", (60, 60, 60)))
            for seed, wins in enumerate(each)
            for condition in ("original", "cloth")
            for layout in range(100)
        ]
        return report(pd.DataFrame(rows, columns=["policy", "seed", "condition", "layout", "success"])).splitlines()

    assert "original, farm less demos: +0.0 points (+0 to +0)" in lines((60, 60, 60))
    uneven = lines((30, 60, 90))
    lead = next(line for line in uneven if line.startswith("original, farm less demos: +0.0"))
    assert int(lead.split()[-1].rstrip(")")) > 20
    assert any(line.startswith("cloth, farm keeps 50.0%") for line in uneven)


def test_a_policy_learns_to_point_at_a_small_red_spot_on_any_ground():
    rng = np.random.default_rng(0)
    spots = rng.integers(8, 64, (220, 2))
    pictures = np.uint8(rng.integers(60, 160, (220, 1, 1, 3)) + np.zeros((*SIZE, 3)))
    for picture, spot in zip(pictures, spots.tolist(), strict=True):
        cv2.circle(picture, spot, 3, (220, 30, 30), -1)
    states = torch.tensor(rng.normal(size=(220, 6))).float()
    chunks = torch.tensor(np.tile(spots[:, None], (1, CHUNK, 3))).float() - 36
    policy = trained(torch.tensor(pictures[:200]).movedim(-1, 1)[:, None], states[:200], chunks[:200], 150, 0)
    aims = [policy.act([pictures[at]], states[at].numpy())[0, :2] + 36 for at in range(200, 220)]
    assert np.abs(aims - spots[200:]).mean() < 5
