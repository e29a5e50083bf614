"""A real recording from end to end, then a change of sentence on the same rig."""

import sys

import pytest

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
