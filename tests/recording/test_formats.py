"""Recordings in the other forms that LeRobot and other recorders give them."""

import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from datafarm.admission.recording import measure_recording
from datafarm.dataset.writer_v21 import write_v21
from datafarm.errors import InputError
from datafarm.grounding.motion import measure_motion
from datafarm.grounding.values import readings
from datafarm.recording.cameras import with_live_cameras
from datafarm.recording.columns import columns
from datafarm.recording.digest import recording_hash
from datafarm.recording.episode import ACTION, STATE, Recording
from datafarm.recording.info import read_info
from datafarm.recording.reader import episode_numbers, read_recording
from datafarm.robots.catalogue import describe
from datafarm.robots.robot import load_robot
from tests.episodes import FRONT, LAYOUT, WRIST, code, make_dataset, make_episode, picture, write_video


@pytest.fixture
def old(tmp_path):
    write_v21(tmp_path / "old", LAYOUT, [make_episode(tmp_path / f"e{seed}", seed, 70) for seed in range(2)], 5)
    return tmp_path / "old"


def edit_info(root, change):
    change(info := json.loads((root / "meta/info.json").read_text()))
    (root / "meta/info.json").write_text(json.dumps(info))


@pytest.mark.parametrize("version", ["v2.0", "v2.1"])
def test_an_older_version_reads_the_same(old, tmp_path, version):
    edit_info(old, lambda info: info.update(codebase_version=version))
    lines = old / "meta/episodes.jsonl"
    lines.write_bytes(b"\xef\xbb\xbf" + lines.read_bytes().replace(b"\n", b"\r\n\r\n"))
    read, wanted = read_recording(str(old), 1), read_recording(str(make_dataset(tmp_path / "new", [70, 70])), 1)
    assert recording_hash(read) == recording_hash(wanted) and episode_numbers(str(old)) == [0, 1]
    assert [code(frame) for frame in read.clips[WRIST].frames()] == [(1, frame) for frame in range(70)]


def with_images(root, cell):
    file = root / "data/chunk-000/episode_000001.parquet"
    pd.read_parquet(file).assign(**{FRONT: [cell(frame) for frame in range(70)]}).to_parquet(file)
    edit_info(root, lambda info: info["features"][FRONT].update(dtype="image"))
    shutil.rmtree(root / "videos/chunk-000" / FRONT)


@pytest.mark.parametrize("embedded", [True, False])
def test_images_are_read_like_video(old, gate, embedded):
    def cell(frame):
        Image.fromarray(picture(1, frame)).save(target := io.BytesIO() if embedded else old / f"{frame}.png", "png")
        return {"bytes": target.getvalue() if embedded else None, "path": f"{frame}.png"}

    with_images(old, cell)
    recording = read_recording(str(old), 1)
    assert [code(frame) for frame in recording.clips[FRONT].frames()] == [(1, frame) for frame in range(70)]
    assert list(recording.clips) == [FRONT, WRIST] and recording.features[FRONT]["dtype"] == "video"
    assert gate("recording", measure_recording(recording, describe("so101"))).passed


@pytest.mark.parametrize(
    ("cell", "words"),
    [({"bytes": b"junk", "path": None}, "cannot be decoded"), ({"bytes": None, "path": "../a.png"}, "within the")],
)
def test_a_bad_image_is_one_clear_error(old, cell, words):
    with_images(old, lambda frame: cell)
    with pytest.raises(InputError, match=words):
        next(read_recording(str(old), 1).clips[FRONT].frames())


@pytest.mark.parametrize("shown", [0 * picture(0, 0), picture(1, 5)], ids=["black", "frozen"])
def test_a_dead_camera_is_left_out_unless_it_is_asked_for(old, shown):
    write_video(old / f"videos/chunk-000/{WRIST}/episode_000000.mp4", [shown] * 70)
    recording = read_recording(str(old))
    live = with_live_cameras(recording, None)
    assert list(live.clips) == [FRONT] and live.left_out == (WRIST,) and WRIST not in live.features
    assert list(with_live_cameras(recording, ["Wrist"]).clips) == [WRIST]
    with pytest.raises(InputError, match=f"'top'.*{FRONT}"):
        with_live_cameras(recording, ["top"])


CAUSES = {
    "franka-fer": "Some are not positions",
    "gr00t-droid": "Unknown robot",
    "gr00t-gr1-sim": "Unknown robot",
    "gr00t-widowx": "end effector",
    "grid-position": "no feature observation.state",
    "lingzu-humanoid": "no feature observation.state",
    "nero-pickcube2": "Unknown robot",
    "nolan-openpi": "which robot",
    "qianhuixun-ego": "which robot",
}


@pytest.mark.real
def test_real_metadata_is_understood_or_refused_with_its_cause(shared):
    def understood(file):
        info = read_info(file)
        return [columns(describe(info.robot_type), key, info.features[key].model_dump()) for key in (STATE, ACTION)]

    files = sorted((shared / "odd-recordings/info-only").glob("*.json"))
    assert len(files) == 13
    for file in files:
        if file.stem in CAUSES:
            with pytest.raises(InputError, match=CAUSES[file.stem]):
                understood(file)
        else:
            assert understood(file) == [tuple(range(6))] * 2
    with pytest.raises(InputError, match="one number where all joints belong"):
        read_recording(str(shared / "odd-recordings/droid-scalar-joints"))


@pytest.mark.real
def test_a_home_made_recording_is_read_and_its_ticks_convert(shared):
    root, robot = shared / "odd-recordings/so101-cloth-wrist", load_robot("so101")
    recordings = [read_recording(str(root), episode) for episode in range(4)]
    assert any(len(with_live_cameras(each, None).clips) == 1 for each in recordings)
    with pytest.raises(InputError, match="two arms"):
        measure_recording(recordings[0], describe("so101"))
    with pytest.raises(InputError, match="lacks the file"):
        read_recording(str(root), 4)
    for arm, state in enumerate(np.hsplit(np.vstack([each.state for each in recordings]), 2), 1):
        one = replace(recordings[0], state=state, features={STATE: {"shape": [6]}})
        found = readings(robot, one, None, str(root / f"calibration/arm{arm}.json"))
        assert {each.units for each in found} == {"ticks"}
        np.testing.assert_allclose(found[0].nominal.to_values(found[0].nominal.to_joints(state)), state)


@pytest.mark.real
@pytest.mark.parametrize("name", ["so101-lift", "so101-sort", "so101-techin", "so101-eth"])
def test_real_joint_logs_convert_to_angles_within_the_limits_and_back(shared, name):
    rows = pd.concat(map(pd.read_parquet, (shared / "joint-logs" / name).glob("data/*/*.parquet")))
    state = np.stack(rows[STATE]).reshape(-1, 6).astype(float)
    recording = Recording(None, 30, "", {STATE: {"shape": [6]}}, (), state, state, {})
    (joint_map, *_) = (
        arm.nominal for arm in readings(load_robot("so101"), recording, "degrees" if "eth" in name else "normalized")
    )
    np.testing.assert_allclose(joint_map.to_values(joint_map.to_joints(state)), state, atol=1e-9)


@pytest.mark.real
def test_a_piper_that_an_so101_leads_has_six_actions_for_its_seven_joints(shared):
    root, robot = shared / "joint-logs/piper-act", load_robot("piper")
    rows = pd.concat(map(pd.read_parquet, root.glob("data/*/*.parquet"))).query("episode_index == 0")
    features = json.loads((root / "meta/info.json").read_text())["features"]
    recording = Recording(
        "piper", 30, "", features, (), *(np.stack(rows[key]).astype(float) for key in (STATE, ACTION)), {}
    )
    (arm,) = readings(robot, recording, None)
    _, action_map = measure_motion(arm, arm.uncorrected, recording, [])
    assert arm.units == "normalized" and action_map.columns == (0, 1, 2, None, 3, 4, 5)
    targets, joints = action_map.to_joints(recording.action), arm.nominal.to_joints(recording.state)
    assert np.abs(np.median(targets - joints, axis=0)).max() < 0.02
    np.testing.assert_allclose(action_map.to_values(targets), recording.action, atol=1e-9)
    np.testing.assert_allclose(arm.nominal.to_values(joints), recording.state, atol=1e-9)
