import codecs
import json
import shutil

import numpy as np
import pandas as pd
import pytest

from datafarm.admission.recording import measure_recording
from datafarm.errors import InputError
from datafarm.recording.episode import STATE
from datafarm.recording.reader import read_recording
from datafarm.robots.catalogue import describe
from tests.episodes import FRONT, WRIST, code, make_dataset, picture, write_video

VIDEO = f"videos/{FRONT}/chunk-000/file-001.mp4"
DATA = "data/chunk-000/file-000.parquet"
EPISODES = "meta/episodes/chunk-000/file-000.parquet"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return make_dataset(tmp_path_factory.mktemp("recording"), [10, 70])


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "récording [1]")


def edit_info(root, change):
    info = json.loads((root / "meta/info.json").read_text())
    change(info)
    (root / "meta/info.json").write_text(json.dumps(info))


def edit_table(path, **columns):
    pd.read_parquet(path).assign(**columns).to_parquet(path)


def measure(root):
    recording = read_recording(str(root), 1)
    return measure_recording(recording, describe(recording.robot_type))


def test_an_episode_is_read_and_nothing_is_written(root, gate):
    edit_info(root, lambda info: info["features"].update(reward={"dtype": "float32", "shape": [1]}))
    before = {path: path.stat().st_mtime_ns for path in root.rglob("*")}
    recording = read_recording(str(root), 1)
    assert (recording.state.shape, recording.fps, recording.left_out) == ((70, 6), 30, ("reward",))
    assert recording.task == "Put the blue block on the red block"
    assert [code(image) for image in recording.clips[WRIST].frames()] == [(1, frame) for frame in range(70)]
    assert gate("recording", measure(root)).passed
    assert {path: path.stat().st_mtime_ns for path in root.rglob("*")} == before


def test_an_episode_in_the_middle_of_a_video_file(root, gate):
    write_video(root / VIDEO, [picture(seed, frame) for seed in range(3) for frame in range(70)])
    edit_table(root / EPISODES, **{f"videos/{FRONT}/from_timestamp": 70 / 30})
    assert [code(image) for image in read_recording(str(root), 1).clips[FRONT].frames()] == [(1, n) for n in range(70)]
    assert gate("recording", measure(root)).passed


def test_info_saved_on_windows_reads_the_same(root, original):
    text = (root / "meta/info.json").read_bytes()
    (root / "meta/info.json").write_bytes(codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n"))
    assert read_recording(str(root)).features == read_recording(str(original)).features


UNREADABLE = {
    "There is no folder": shutil.rmtree,
    "not a LeRobot dataset": lambda root: (root / "meta/info.json").unlink(),
    "not valid JSON": lambda root: (root / "meta/info.json").write_text("{"),
    "format is v1.6": lambda root: edit_info(root, lambda info: info.update(codebase_version="v1.6")),
    "fps": lambda root: edit_info(root, lambda info: info.update(fps=0)),
    "of type int64": lambda root: edit_info(root, lambda info: info["features"][STATE].update(dtype="int64")),
    "front.dtype": lambda root: edit_info(root, lambda info: info["features"][FRONT].update(dtype="Video ")),
    "no feature action": lambda root: edit_info(root, lambda info: info["features"].pop("action")),
    "Unknown robot 'ur5'": lambda root: edit_info(root, lambda info: info.update(robot_type="ur5")),
    "panda_robotiq has 8": lambda root: edit_info(root, lambda info: info.update(robot_type="panda_robotiq")),
    "no episode 1. Choose --episode from 5 to 6": lambda root: edit_table(root / EPISODES, episode_index=[5, 6]),
    "limit is 600 s": lambda root: edit_table(root / EPISODES, length=10**6),
    "at most 4096": lambda root: edit_info(root, lambda info: info["features"][FRONT].update(shape=[5000, 64, 3])),
    "not frames 0 to 70": lambda root: edit_table(root / EPISODES, length=71),
    "lacks the file": lambda root: (root / VIDEO).unlink(),
    "cannot be decoded": lambda root: (root / VIDEO).write_bytes((root / VIDEO).read_bytes()[:900]),
    "cannot be read": lambda root: (root / DATA).write_bytes((root / DATA).read_bytes()[:-20]),
    "not a finite number": lambda root: edit_table(root / DATA, action=lambda rows: rows.action * np.nan),
    "Not every row": lambda root: edit_table(root / DATA, action=1.0),
}


@pytest.mark.parametrize("words", UNREADABLE)
def test_an_unreadable_recording_is_one_clear_error(root, words):
    UNREADABLE[words](root)
    with pytest.raises(InputError, match=words):
        measure(root)


def only_the_gripper_moves(root):
    edit_table(root / DATA, **{STATE: lambda rows: [row * [0, 0, 0, 0, 0, 1] + 20 for row in rows[STATE]]})


USELESS = {
    "The arm never moves": only_the_gripper_moves,
    "A video is blank": lambda root: write_video(root / VIDEO, [picture(0, 0) * 0] * 70),
    "A video shows no motion": lambda root: write_video(root / VIDEO, [picture(1, 5)] * 70),
    "one frame for each row": lambda root: write_video(root / VIDEO, [picture(1, n) for n in range(69)]),
    "size is not": lambda root: write_video(root / VIDEO, [picture(1, n)[8:] for n in range(70)]),
}


@pytest.mark.parametrize("words", USELESS)
def test_the_gate_refuses_a_useless_recording(root, gate, words):
    USELESS[words](root)
    assert words in " ".join(gate("recording", measure(root)).reasons)


@pytest.mark.real
@pytest.mark.parametrize(("name", "episode"), [("franka-stack", 0), ("franka-blocks", 1), ("droid-bowl", 0)])
def test_real_recordings_pass(shared, gate, name, episode):
    recording = read_recording(str(shared / "recordings" / name), episode)
    assert gate("recording", measure_recording(recording, describe(recording.robot_type))).passed
