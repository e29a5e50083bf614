import os
import subprocess
import sys

import pytest

from tests.flows.runs import datafarm
from tests.hub import Repository, serving
from tests.workspaces import delivered_workspace

REPO = "lab/blocks"
LOAD = """
import sys
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from tests.episodes import FRONT, code
for revision in (None, sys.argv[2]):
    dataset = LeRobotDataset(sys.argv[1], root=f"{sys.argv[3]}/{revision}", revision=revision, video_backend="pyav")
    print(dataset.num_episodes, code(255 * dataset[len(dataset) - 1][FRONT].permute(1, 2, 0)))
"""


@pytest.fixture
def hub(tmp_path):
    with serving() as hub:
        hub.push = lambda work, *more, status=0: datafarm(
            "push", work.root, REPO, *more, status=status, **hub.environment(tmp_path / "home")
        )[0]
        yield hub


def test_an_interrupted_push_resumes_later_ones_send_what_changed_and_each_loads(hub, tmp_path):
    work = delivered_workspace(tmp_path / "work", [0, 1, 2], "Stack ```\n<script> {{ it }}")
    (work.dataset / "meta/notes.env").write_text(str(tmp_path))
    hub.uploads_left = 3
    assert "Run it again" in hub.push(work, status=1)["error"] and not hub.repositories[REPO].tags
    hub.uploads_left = 99
    first, repository = hub.push(work), hub.repositories[REPO]
    assert repository.private and first["private"]
    files = repository.commits[-1]
    assert {name.split("/")[0] for name in files} == {
        "data",
        "videos",
        "meta",
        "README.md",
        ".gitattributes",
        ".datafarm",
    }
    card = files["README.md"].decode()
    assert "````text\nStack ```\n<script> {{ it }}\n````" in card and "99 of 100" in card and "synthetic" in card
    assert not any(str(tmp_path).encode() in data for data in files.values())

    hub.uploads.clear()
    hub.push(delivered_workspace(work.root, [0, 1, 2, 3], work.plan().instruction))
    assert not set(hub.uploads) & set(files.values())
    hub.push(delivered_workspace(work.root, [0, 3], work.plan().instruction))
    assert sum(name.endswith(".mp4") for name in repository.commits[-1]) == 4

    command = [sys.executable, "-c", LOAD, REPO, first["tag"], tmp_path / "read"]
    done = subprocess.run(
        command, env=os.environ | hub.environment(tmp_path / "reader"), capture_output=True, text=True
    )
    assert done.stdout.splitlines() == ["2 (3, 11)", "3 (2, 11)"], done.stderr[-2000:]


def test_a_repository_that_is_public_or_holds_something_else_gets_nothing(hub, tmp_path):
    work = delivered_workspace(tmp_path / "work", [0])
    hub.repositories[REPO] = theirs = Repository(True, [{"notes.txt": b"mine"}])
    assert "holds something else" in hub.push(work, status=2)["error"] and len(theirs.commits) == 1
    hub.repositories[REPO] = public = Repository(False)
    assert "is public" in hub.push(work, status=2)["error"] and len(public.commits) == 1 and not hub.uploads
    assert not hub.push(work, "--public")["private"]
    twin = delivered_workspace(tmp_path / "twin", [1000])
    assert "not this workspace's" in hub.push(twin, "--public", status=2)["error"]
    other = delivered_workspace(tmp_path / "other", [5], "Fold")
    assert "holds something else" in hub.push(other, "--public", status=2)["error"]
