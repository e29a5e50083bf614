import pytest

from datafarm.errors import InputError
from datafarm.grounding.hints import Hints
from datafarm.request import read_options
from datafarm.workspace.borrowing import borrow_rig
from datafarm.workspace.files import write_record
from datafarm.workspace.folder import Source
from datafarm.workspace.workspace import Workspace
from tests.rigs import so101_rig


@pytest.fixture
def first(tmp_path):
    (first := Workspace(tmp_path / "first")).rig_folder.mkdir(parents=True)
    so101_rig().save(first.rig_folder)
    hints = Hints(units="degrees", rig="/an/earlier/one")
    write_record(first.source_file, Source(calibration="/recording", episode=2, recording_hash="h", hints=hints))
    return first


def borrowed(root, **given):
    with (workspace := Workspace(root)).held():
        return borrow_rig(workspace, given)


def test_a_rig_is_copied_once_and_the_users_options_stay(first, tmp_path):
    (second := Workspace(tmp_path / "second")).root.mkdir()
    second.request_file.write_text("rig: ../first\nepisodes: 7\n")
    for _ in range(2):
        assert borrowed(second.root, rig=str(first.root), seed=3) == {"seed": 3}
    options = read_options(second.request_file)
    assert (options["episodes"], options["episode"], options["units"]) == (7, 2, "degrees")
    assert second.source() == first.source() and second.rig_hash() == first.rig_hash()


def test_with_a_recording_it_brings_its_units_and_refuses_others(first, tmp_path):
    given = {"rig": str(first.root), "calibration": "/another"}
    assert borrowed(tmp_path / "second", **given) == given | {"units": "degrees"}
    with pytest.raises(InputError, match="units are those of"):
        borrowed(tmp_path / "second", **given, units="normalized")
    assert not (tmp_path / "second").exists()
