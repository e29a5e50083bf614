import os
import shutil
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from datafarm.admission.verdict import Verdict
from datafarm.errors import GateRefusal, InputError
from datafarm.grounding.hints import Hints
from datafarm.recording.reader import read_recording
from datafarm.workspace.additions import Addition, total_after
from datafarm.workspace.drafting import drafting
from datafarm.workspace.files import write_record
from datafarm.workspace.folder import Hashes, Source
from datafarm.workspace.generations import build_generation, delivered, swap_in
from datafarm.workspace.store import Outcome, Store
from datafarm.workspace.workspace import Workspace
from tests.episodes import FRONT, LAYOUT, RIG, code, make_episode

HASHES = Hashes(rig="a", recipe="b", instruction="c", contract="d")
SOURCE = Source(calibration="lab/blocks", episode=0, recording_hash="e", hints=Hints())
PASSED = (Verdict(gate="rollout", reasons=()), Verdict(gate="render", reasons=()))


class Killed(BaseException):
    pass


@contextmanager
def killed_at(step):
    """Stops the body just before its `step`th change to a folder."""
    changes = count()

    def guarded(function):
        def call(*args, **options):
            if next(changes) >= step:
                raise Killed
            return function(*args, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "replace", "mkdir", "rmdir", "unlink", "link", "symlink"):
            patch.setattr(os, name, guarded(getattr(os, name)))
        yield


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def admit(folder, seed, verdicts=PASSED):
    store = Store(folder)
    attempt = store.begin(seed)
    make_episode(attempt, seed)
    store.settle(attempt, Outcome(seed=seed, instruction="Stack", renderer="sim", hashes=HASHES, verdicts=verdicts))


def deliver(workspace, seeds):
    swap_in(
        workspace,
        build_generation(workspace, LAYOUT, HASHES, [Store(workspace).episode(seed, HASHES) for seed in seeds]),
    )


def ground(draft, source, rig=RIG):
    draft.rig_folder.mkdir()
    rig.save(draft.rig_folder)
    write_record(draft.source_file, source)


def dataset_seeds(workspace):
    """As the pictures tell them."""
    episodes = range(len(delivered(workspace).seeds))
    return [code(next(read_recording(str(workspace.dataset), n).clips[FRONT].frames()))[0] for n in episodes]


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path / "work")
    with workspace.held(), drafting(workspace, SOURCE) as draft:
        ground(draft, SOURCE)
        admit(draft, 0)
        admit(draft, 2)
        workspace.commit(set_aside=False)
        deliver(workspace, [0, 2])
    return workspace


def copy(workspace, target):
    return Workspace(shutil.copytree(workspace.root, target, symlinks=True))


def test_a_kill_at_any_step_of_a_commit_is_finished_by_the_next_run(workspace, tmp_path):
    source = SOURCE.but(recording_hash="other")
    with workspace.held(), drafting(workspace, source) as draft:
        ground(draft, source, RIG.but(task="new"))
        admit(draft, 0)
    whole = copy(workspace, tmp_path / "whole")
    assert whole.commit(set_aside=True) == whole.root / "set-aside/0001"
    assert (whole.rig().task, Store(whole).admitted_seeds(), delivered(whole)) == ("new", [0], None)
    assert dataset_seeds(Workspace(whole.root / "set-aside/0001")) == [0, 2]

    for step in count():
        trial = copy(workspace, tmp_path / str(step))
        try:
            with killed_at(step):
                trial.commit(set_aside=True)
            break
        except Killed:
            with trial.held():
                if trial.draft.root.exists():  # killed before the commit began
                    assert dataset_seeds(trial) == [0, 2]
                    trial.commit(set_aside=True)
        assert contents(trial.root) == contents(whole.root)
    assert step > 10


def test_the_dataset_is_whole_at_every_step_of_a_swap(workspace, tmp_path):
    admit(workspace, 1)
    for step in count():
        trial = copy(workspace, tmp_path / str(step))
        try:
            with killed_at(step):
                deliver(trial, [0, 1, 2])
            break
        except Killed:
            assert dataset_seeds(trial) == [0, 2]
    assert step > 10 and dataset_seeds(trial) == [0, 1, 2]
    last_killed = Workspace(tmp_path / str(step - 1))
    deliver(last_killed, [0, 1, 2])
    assert dataset_seeds(last_killed) == [0, 1, 2]


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_workspace_goes_on(workspace, tmp_path, carry):
    moved = Workspace(Path(carry(workspace.root, tmp_path / "elsewhere")))
    assert dataset_seeds(moved) == [0, 2]
    deliver(moved, [0])
    assert dataset_seeds(moved) == [0]


def test_only_episodes_that_passed_both_gates_with_these_hashes_are_used(workspace):
    admit(workspace, 5, PASSED[:1])
    admit(workspace, 6, (PASSED[0], Verdict(gate="render", reasons=("Blank.",))))
    store = Store(workspace)
    assert (store.admitted_seeds(), store.rejected_seeds()) == ([0, 2], [5, 6])
    assert not any(path.stat().st_mode & 0o222 for path in store.path(0).iterdir())
    with pytest.raises(InputError, match="not admitted with this rig"):
        store.episode(0, HASHES.but(recipe="edited"))


@pytest.mark.parametrize("name", ["work", "new/deeper"])
def test_a_refusal_changes_nothing_and_keeps_its_evidence(workspace, tmp_path, monkeypatch, tmp_path_factory, name):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path_factory.mktemp("temporary")))
    before, target, source = sorted(tmp_path.rglob("*")), Workspace(tmp_path / name), SOURCE.but(recording_hash="x")
    with pytest.raises(GateRefusal, match="No good") as refusal, target.held(), drafting(target, source) as draft:
        ground(draft, source)
        raise GateRefusal("No good")
    assert sorted(tmp_path.rglob("*")) == before
    assert (Path(str(refusal.value).split(" is in ")[-1]) / "rig/grounding.json").exists()


def test_an_interrupted_draft_keeps_its_rig_only_for_the_same_source(tmp_path):
    workspace = Workspace(tmp_path)
    with pytest.raises(KeyboardInterrupt), workspace.held(), drafting(workspace, SOURCE) as draft:
        ground(draft, SOURCE)
        raise KeyboardInterrupt
    with workspace.held(), drafting(workspace, SOURCE.but(calibration="moved")) as draft:
        assert draft.source().calibration == "moved"
    with workspace.held(), drafting(workspace, SOURCE.but(hints=Hints(units="degrees"))) as draft:
        assert draft.source() is None and not draft.rig_folder.exists()


def test_an_interrupted_add_comes_to_the_same_total(workspace):
    total = total_after(workspace, 1)
    admit(workspace, 7)
    deliver(workspace, [*dataset_seeds(workspace), 7])
    assert total_after(workspace, 1) == total == len(dataset_seeds(workspace))


def test_a_retried_run_comes_to_the_same_total_and_the_next_adds_to_it(workspace):
    total = Addition(1, key="monday").total(workspace)
    admit(workspace, 7)
    deliver(workspace, [*dataset_seeds(workspace), 7])
    assert Addition(1, key="monday").total(workspace) == total
    assert [Addition(5, until, "tuesday").total(workspace) - total for until in (None, total + 2, 1)] == [5, 2, 0]
    assert Addition(1, key="monday").total(workspace) == total


def test_a_second_writer_is_refused(workspace):
    with workspace.held(), pytest.raises(InputError, match="Another run is using"), Workspace(workspace.root).held():
        pass


def test_wrong_places_are_refused(workspace, tmp_path):
    newer = copy(workspace, tmp_path / "newer")
    (newer.root / "workspace.json").write_text('{"format": 2}')
    places = {
        "not a workspace": tmp_path,
        "is a file": workspace.source_file,
        "lies in the dataset": workspace.dataset / "inside",
        "format 2": newer.root,
    }
    before = contents(tmp_path)
    for words, place in places.items():
        with pytest.raises(InputError, match=words), Workspace(place).held():
            pass
    assert contents(tmp_path) == before
