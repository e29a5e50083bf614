import json
import shutil

import numpy as np
import pandas as pd
import pytest
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.scripts.convert_dataset_v21_to_v30 import convert_dataset

import datafarm
from datafarm.errors import GateRefusal, InputError
from tests.episodes import FRONT, RIG, code, picture
from tests.flows.runs import stamps
from tests.workspaces import delivered_workspace


@pytest.fixture(scope="module")
def works(tmp_path_factory):
    root = tmp_path_factory.mktemp("works")
    return delivered_workspace(root / "a", [0, 1, 2]).root, delivered_workspace(root / "b", [7], "Fold").root


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """As LeRobot records it: AV1, both episodes in one file, and a feature that the farm lacks."""

    root = tmp_path_factory.mktemp("real") / "dataset"
    features = {key: spec | {"shape": tuple(spec["shape"])} for key, spec in RIG.features.items()}
    features["observation.effort"] = {"dtype": "float32", "shape": (1,), "names": None}
    dataset = LeRobotDataset.create(
        "lab/real", 30, features, root=root, robot_type=RIG.robot_type, video_backend="pyav"
    )
    for episode in (100, 101):
        for frame in range(10):
            state = np.full(6, frame + episode - 99, np.float32)
            values = {"observation.state": state, "action": state + 1, "observation.effort": state[:1]}
            dataset.add_frame(values | dict.fromkeys(RIG.cameras, picture(episode, frame)) | {"task": "By hand"})
        dataset.save_episode(parallel_encoding=False)
    dataset.finalize()
    return root


def ends(root):
    dataset = LeRobotDataset("local/farm", root=root, video_backend="pyav")
    items = [dataset[entry["dataset_to_index"] - 1] for entry in dataset.meta.episodes]
    return [(item["task"][:4], *code(255 * item[FRONT].permute(1, 2, 0))) for item in items]


def test_workspaces_and_real_episodes_join_at_the_share_each_marked(works, real, tmp_path):
    before = stamps(real)
    exported = datafarm.export(*works, out=tmp_path / "out", mix=real, real_share=3 / 7)
    farmed = [("Put ", 0, 11), ("Put ", 1, 11), ("Put ", 2, 11), ("Fold", 7, 11)]
    assert ends(exported.dataset) == [*farmed, ("By h", 100, 9), ("By h", 101, 9), ("By h", 100, 9)]
    assert pd.read_parquet(exported.dataset / "meta/episodes").origin.tolist() == ["farmed"] * 4 + ["real"] * 3
    assert exported.left_out == ("observation.effort",) and stamps(real) == before
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_reader_of_the_link_keeps_its_own_pictures_while_episodes_come_and_go(tmp_path):
    reader = LeRobotDataset("local/farm", root=delivered_workspace(tmp_path, [0, 1, 2]).dataset, video_backend="pyav")
    delivered_workspace(tmp_path, [1, 2, 3, 4])
    assert [code(255 * reader[index][FRONT].permute(1, 2, 0)) for index in (12, 35)] == [(1, 0), (2, 11)]


def test_v21_is_read_by_lerobots_own_converter(works, tmp_path):
    root = datafarm.export(*works, out=tmp_path / "old", format="v2.1").dataset
    assert json.loads((root / "meta/modality.json").read_text())["action"]["gripper"] == {"start": 5, "end": 6}
    convert_dataset("local/farm", root=root, push_to_hub=False, force_conversion=True)
    assert ends(root) == [("Put ", 0, 11), ("Put ", 1, 11), ("Put ", 2, 11), ("Fold", 7, 11)]


def test_what_does_not_fit_is_refused_and_leaves_nothing(works, real, tmp_path):
    slow, out = delivered_workspace(tmp_path / "slow", [9], rig=RIG.but(fps=10)).root, tmp_path / "new/out"
    with pytest.raises(InputError, match=r"differs from the first workspace in its fps"):
        datafarm.export(works[0], slow, out=out)
    with pytest.raises(InputError, match=r"Episode 0 of --mix differs .* fps"):
        datafarm.export(slow, out=out, mix=real)
    with pytest.raises(InputError, match="not empty"):
        datafarm.export(works[0], out=real)
    with pytest.raises(InputError, match="--real-share needs"):
        datafarm.export(works[0], out=out, mix=real, real_share=30)
    with pytest.raises(GateRefusal, match="move alike"):
        datafarm.export(works[0], shutil.copytree(works[0], tmp_path / "copy", symlinks=True), out=out)
    assert not any(out.parent.iterdir())
