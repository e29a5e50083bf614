"""Real recordings, through the real commands."""

import sys

import pytest

from datafarm.rig import Rig
from tests.flows.runs import datafarm, passes, stamps

pytestmark = pytest.mark.real


def test_franka_stack(shared, tmp_path):
    recording, work = shared / "recordings/franka-stack", tmp_path / "work"
    first, _ = datafarm("run", "--calibration", recording, "--episodes", 4, "--out", work)
    assert first["episodes"] == 4 and first["certificate"]["successes"] >= 95
    passes(
        sys.executable, shared / "tools/check_dataset.py", work / "dataset", "--calibration", recording, "--episodes", 4
    )

    before = stamps(work / "episodes")
    assert datafarm("farm", work, "--add", 1, "--appearance", "oak, dim light")[0]["appearances"]["oak, dim light"] == 1
    assert before.items() <= stamps(work / "episodes").items()

    swapped, said = datafarm("adapt", "stack the red block on the blue block", "--out", work)
    assert "Grounding" not in said and "Fitting" not in said and "set aside" in said
    assert swapped["dataset"] is None and swapped["instruction"] == "stack the red block on the blue block"
    assert len(list((work / "set-aside/0001/episodes").iterdir())) == 5

    lifted, said = datafarm("adapt", "pick up the blue block", "--rig", work, "--out", tmp_path / "second")
    assert "Grounding" not in said and "Fitting" not in said and lifted["certificate"]["successes"] >= 95


def test_a_laptop_is_found_and_its_rig_holds_for_the_other_episode_but_for_one_camera(shared, tmp_path):
    recording = shared / "recordings/franka-laptop"
    datafarm("ground", "--calibration", recording, "--out", tmp_path)
    laptop, lid = Rig.load(tmp_path / "rig").things[-2:]
    assert laptop.shape.size_m[:2] == pytest.approx((0.215, 0.304), abs=0.015) and lid.mount.parent == "laptop"
    findings = datafarm("doctor", tmp_path, "--episode", 1)[0]["findings"]
    moved = [finding["check"] for finding in findings if finding["check"].startswith("move") and not finding["ok"]]
    assert moved == ["move of observation.images.right"]


def test_the_towel_is_measured_without_the_table_beside_it(shared, tmp_path):
    datafarm("ground", "--calibration", shared / "recordings/franka-towel", "--out", tmp_path)
    towel = Rig.load(tmp_path / "rig").thing("object")
    assert towel.shape.kind == "cloth" and towel.shape.size_m[:2] == pytest.approx((0.35, 0.18), abs=0.02)
