import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from datafarm.admission.dataset import measure_dataset, still_values
from datafarm.dataset import writer
from datafarm.dataset.episode import Episode
from datafarm.dataset.statistics import colour_statistics, row_statistics
from datafarm.recording.clips import VideoClip
from datafarm.recording.episode import ACTION, STATE
from tests.episodes import FRONT, LAYOUT, RIG, code, make_dataset, make_episode, picture, write_video

LENGTHS = [int(length) for length in np.random.default_rng(0).integers(5, 30, 200)]


def load(root):
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    return LeRobotDataset("local/farm", root=root)


def two(folder):
    return [Episode(folder, seed, "", {}, {}) for seed in (0, 1)]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """200 episodes of uneven length, over several data files and chunks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "FILES_PER_CHUNK", 3)
        patch.setattr(writer, "EPISODES_PER_DATA_FILE", 40)
        return make_dataset(tmp_path_factory.mktemp("large"), LENGTHS)


def test_first_and_last_frames_load_as_the_right_pictures_across_files(large):
    assert len(list(large.glob("data/*"))) > 1 and len(list(large.glob(f"videos/{FRONT}/*"))) > 1
    dataset, start = load(large), 0
    for seed, length in enumerate(LENGTHS):
        episode = Episode.load(large.parent / f"episodes/{seed}", seed, "")
        for frame in (0, length - 1):
            item = dataset[start + frame]
            assert [code(item[key].permute(1, 2, 0) * 255) for key in RIG.cameras] == [(seed, frame)] * 2
            np.testing.assert_allclose(255 * item[FRONT][:, 4, 30], (220, 20, 20), atol=12)  # red stays red
            for key in (STATE, ACTION):
                np.testing.assert_allclose(item[key], episode.values[key][frame], rtol=1e-6)
        start += length
    assert len(dataset) == start
    assert item["task"] == "Put the blue block on the red block"
    np.testing.assert_allclose(item[FRONT][:, 4, 30] * 255, (220, 20, 20), atol=6)


def test_statistics_are_those_of_pooled_rows_and_decoded_frames(large):
    stats = json.loads((large / "meta/stats.json").read_text())
    rows = np.stack(pd.concat(map(pd.read_parquet, large.glob("data/*/*")))[ACTION])
    np.testing.assert_allclose([stats[ACTION][q] for q in ("q01", "q99")], np.quantile(rows, [0.01, 0.99], axis=0))
    videos = large.glob(f"videos/{FRONT}/*/*")
    pixels = np.concatenate([list(VideoClip(video, 0, 99, 30).frames()) for video in videos]).reshape(-1, 3) / 255
    np.testing.assert_allclose(np.ravel(stats[FRONT]["mean"]), pixels.mean(0), atol=0.05)
    np.testing.assert_allclose(np.ravel(stats[FRONT]["std"]), pixels.std(0), atol=0.02)


def test_videos_are_the_episodes_own_files(large):
    assert (large / f"videos/{FRONT}/chunk-001/file-001.mp4").samefile(large.parent / f"episodes/4/{FRONT}.mp4")


def test_lerobot_doctor_finds_no_failure(tmp_path):
    doctor = Path(sys.executable).with_name("lerobot-doctor")
    done = subprocess.run([doctor, make_dataset(tmp_path, [40, 50, 45])], capture_output=True, text=True)
    assert done.returncode == 0 and "[PASS]" in done.stdout and "[FAIL]" not in done.stdout, done.stdout


@given(arrays(np.uint8, (50, 3)))
def test_colour_statistics_agree_with_numpy(pixels):
    stats = colour_statistics(np.array([np.bincount(channel, minlength=256) for channel in pixels.T]))
    values = pixels / 255
    median = np.quantile(values, 0.5, axis=0, method="inverted_cdf")
    for name, expected in {"mean": values.mean(0), "std": values.std(0), "max": values.max(0), "q50": median}.items():
        np.testing.assert_allclose(np.ravel(stats[name]), expected, atol=1e-9)


@given(arrays(float, (20, 2), elements=st.floats(-1, 1)), st.sampled_from([0, 1e-6, 1]))
def test_normalized_rows_are_bounded(rows, scale):
    stats = {name: np.array(values) for name, values in row_statistics(rows * scale, 0.1).items()}
    assert min(stats["std"].min(), (stats["q99"] - stats["q01"]).min(), (stats["max"] - stats["min"]).min()) > 0.099
    assert (stats["min"] <= rows * scale).all() and (rows * scale <= stats["max"]).all()


def test_a_joint_that_barely_moves_is_found_and_safe(tmp_path, gate):
    def freeze(path):
        path[:, 4] = 12 + 1e-5 * path[:, 4]

    root = make_dataset(tmp_path, [10, 12], change=freeze)
    assert gate("dataset", measure_dataset(root, LAYOUT, two(tmp_path))).passed
    assert still_values(root, LAYOUT) == [f"{STATE} wrist_roll.pos", f"{ACTION} wrist_roll.pos"]
    assert load(root).meta.stats[ACTION]["std"][4] > 0.25


def edit_stats(root, name, value):
    stats = json.loads((root / "meta/stats.json").read_text())
    stats[ACTION][name][2] = value
    (root / "meta/stats.json").write_text(json.dumps(stats))


def edit_rows(root, change):
    (path,) = root.glob("data/*/*")
    change(pd.read_parquet(path)).to_parquet(path)


def second_video(root):
    return root / f"videos/{FRONT}/chunk-000/file-001.mp4"


FAULTS = {
    "statistics are not": lambda root: edit_stats(root, "q99", 0),
    "unsafe to divide": lambda root: edit_stats(root, "std", 0),
    "gap or a duplicate": lambda root: edit_rows(root, lambda rows: rows.replace({"frame_index": {3: 4}})),
    "off the frame grid": lambda root: edit_rows(root, lambda rows: rows.assign(timestamp=rows.timestamp + 8e-5)),
    "copy of the state": lambda root: edit_rows(root, lambda rows: rows.assign(action=rows[STATE])),
    "not a finite": lambda root: edit_rows(root, lambda rows: rows.assign(action=rows.action * np.nan)),
    "A video is not": lambda root: write_video(second_video(root), [picture(1, 0)] * 11),
    "seed 1: videos_right": lambda root: second_video(root).unlink(),
    "blank": lambda root: write_video(second_video(root), [picture(1, 0) * 0] * 12),
}


@pytest.mark.parametrize("words", FAULTS)
def test_the_gate_catches_a_planted_fault(tmp_path, gate, words):
    root = make_dataset(tmp_path, [10, 12])
    FAULTS[words](root)
    assert words in " ".join(gate("dataset", measure_dataset(root, LAYOUT, two(tmp_path))).reasons)


def test_the_gate_catches_a_repeated_episode(tmp_path, gate):
    writer.write_dataset(tmp_path / "dataset", LAYOUT, [make_episode(tmp_path / name, 0) for name in "ab"], link=False)
    assert gate("dataset", measure_dataset(tmp_path / "dataset", LAYOUT, two(tmp_path))).causes == (
        "Two episodes move alike",
    )
