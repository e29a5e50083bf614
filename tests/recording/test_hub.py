"""Reading by Hub id, against a stand-in for the Hub on loopback."""

import os
import subprocess
import sys

import pytest

from tests.episodes import make_dataset
from tests.hub import Repository, serving

REPO = "lab/blocks"
SCRIPT = """
import sys
from datafarm.errors import InputError
from datafarm.recording.reader import read_recording
for source in sys.argv[1:]:
    try:
        print([len(list(clip.frames())) for clip in read_recording(source, 1).clips.values()])
    except InputError as error:
        print(error)
"""


@pytest.fixture
def hub(tmp_path):
    root = make_dataset(tmp_path / "served", [8, 9])
    files = {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}
    with serving() as hub:
        hub.repositories[REPO] = Repository(False, [files])
        yield hub


def test_only_the_episodes_files_are_fetched_and_wrong_names_are_explained(hub, tmp_path):
    asked, environment = hub.asked, os.environ | hub.environment(tmp_path / "hf")
    command = [sys.executable, "-c", SCRIPT, REPO, "lab/absent", "served/typo"]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    read, absent, typo = done.stdout.splitlines()
    assert read == "[9, 9]"
    assert {path[-12:] for path in asked if path.endswith(".mp4")} == {"file-001.mp4"}
    assert "the Hub gave no dataset" in absent and not (tmp_path / "lab").exists()
    assert "There is no folder served/typo" in typo and not any("typo" in path for path in asked)
