import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from datafarm.errors import InputError
from datafarm.request import Request, given_options, parse_request, read_options
from datafarm.workspace.files import write_record
from datafarm.workspace.folder import Folder, Plan, Source
from datafarm.workspace.planning import check_overrides, make_plan, merged_request, save_request
from tests.recipes import PICK_PLACE
from tests.rigs import so101_rig

TEXT = """\
# my notes
instruction: Put the crème block on the red block
calibration: lab/blocks
episode: 1
object: {mass_kg: 0.02}
"""


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "request.yaml").write_text(TEXT, encoding="utf-8")
    return Folder(tmp_path)


@pytest.mark.parametrize(
    "saved", [codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(), TEXT.encode("utf-16"), TEXT.strip().encode()]
)
def test_a_file_as_editors_save_it_reads_the_same(workspace, saved):
    clean = read_options(workspace.request_file)
    workspace.request_file.write_bytes(saved)
    assert read_options(workspace.request_file) == clean


@given(st.text(min_size=1, max_size=40).filter(str.strip))
def test_any_sentence_survives_the_file(tmp_path_factory, sentence):
    request, file = Request(calibration="lab/blocks", instruction=sentence), tmp_path_factory.mktemp("r") / "r.yaml"
    file.write_text(request.to_yaml(), encoding="utf-8")
    assert parse_request(read_options(file)) == request


def test_paths_in_a_file_are_relative_to_it_and_options_win(tmp_path):
    (tmp_path / "recording").mkdir()
    (tmp_path / "a.yaml").write_text("calibration: recording\nout: work\nepisodes: 3\nseed: 4")
    options = given_options(str(tmp_path / "a.yaml"), {"episodes": 7, "seed": None})
    assert options == {
        "calibration": str(tmp_path / "recording"),
        "out": str(tmp_path / "work"),
        "episodes": 7,
        "seed": 4,
    }


def test_keys_may_be_written_as_the_guesses_name_them(workspace):
    workspace.request_file.write_text(f"{TEXT}object.at.camera: front\nobject.at.pixel: [3, 4]", encoding="utf-8")
    hint = merged_request(workspace, {}).hints.object
    assert (hint.mass_kg, hint.at.camera, hint.at.pixel) == (0.02, "front", (3, 4))


def test_overrides_survive_a_new_recording(workspace):
    request = merged_request(workspace, {"calibration": "lab/other", "object": {"name": "brick"}})
    save_request(workspace, request, workspace)
    saved = merged_request(workspace, {})
    assert (saved.calibration, saved.episode, saved.object.mass_kg, saved.object.name) == (
        "lab/other",
        0,
        0.02,
        "brick",
    )


def test_repeated_blocks_join_and_empty_ones_are_nothing(workspace):
    workspace.request_file.write_text(f"{TEXT}object:\n  name: brick\ngoal:\n  # name: tray\n", encoding="utf-8")
    hints = merged_request(workspace, {}).hints
    assert (hints.object.mass_kg, hints.object.name, hints.goal.name) == (0.02, "brick", None)


def test_a_name_given_for_one_recording_does_not_pass_to_another(workspace):
    old = Source(calibration="a", episode=0, recording_hash="a", hints=merged_request(workspace, {}).hints)
    workspace.rig_folder.mkdir()
    so101_rig().save(workspace.rig_folder)
    write_record(workspace.source_file, old)
    check_overrides(workspace, old.but(calibration="moved"), {})
    check_overrides(workspace, old.but(recording_hash="b"), {"object": {"mass_kg": 0.02}})
    with pytest.raises(InputError, match="sets object for another recording"):
        check_overrides(workspace, old.but(recording_hash="b"), {})


def test_naming_pick_place_does_not_make_it_fit_a_sentence(workspace):
    given = {"recipe": "pick_place", "instruction": "take the red block out of the blue bowl"}
    with pytest.raises(InputError, match="No recipe fits"):
        make_plan(workspace, merged_request(workspace, given), "put the red block in the blue bowl")


def test_a_recipe_is_not_carried_over_to_another_sentence_or_recording(workspace):
    workspace.request_file.write_text("calibration: a/b\nrecipe: agent", encoding="utf-8")
    PICK_PLACE.save(workspace.recipe_folder)
    write_record(
        workspace.plan_file, Plan(instruction="wave", recipe_origin="agent", recipe_origin_hash="", reviewed_on="a")
    )
    same = merged_request(workspace, {"instruction": "wave, 5 episodes"})
    assert same.recipe == "agent" and make_plan(workspace, same, "", "a")[1].hash == PICK_PLACE.hash
    with pytest.raises(InputError, match="reviewed with another recording"):
        make_plan(workspace, same, "", "b")
    other = merged_request(workspace, {"instruction": "bow", "model": "m"})
    assert other.recipe is None and make_plan(workspace, other, "", "a")[1] is None


def test_the_users_file_stays_if_it_says_the_same(workspace):
    save_request(workspace, merged_request(workspace, {"calibration": "lab/blocks", "workers": 7}), workspace)
    assert workspace.request_file.read_text(encoding="utf-8") == TEXT


def test_a_count_in_the_sentence_is_the_total_unless_the_option_is_given(workspace):
    given = {"instruction": "stack the blue block on the red one, 100 episodes"}
    request = merged_request(workspace, given)
    assert (request.instruction, request.episodes) == ("stack the blue block on the red one", 100)
    assert merged_request(workspace, given | {"episodes": 5}).episodes == 5


def test_an_edited_recipe_stays_until_its_origin_changes(workspace, tmp_path):
    request = merged_request(workspace, {})
    plan, built_in = make_plan(workspace, request, "")
    built_in.save(workspace.recipe_folder)
    workspace.plan_file.write_text(plan.model_dump_json(), encoding="utf-8")
    (workspace.recipe_folder / "judge.py").write_text("# edited")
    assert make_plan(workspace, request, "")[1].sources["judge.py"] == "# edited"

    built_in.save(tmp_path / "mine")
    request = merged_request(workspace, {"recipe": str(tmp_path / "mine")})
    plan, recipe = make_plan(workspace, request, "")
    assert recipe.hash == built_in.hash
    workspace.plan_file.write_text(plan.model_dump_json(), encoding="utf-8")
    (tmp_path / "mine/judge.py").write_text("# newer")
    assert make_plan(workspace, request, "")[1].sources["judge.py"] == "# newer"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("calibration: a/b\nepisods: 3", "unknown key, episods. The keys are .*episodes"),
        ("calibration: a/b\nepisodes: 0", "episodes is wrong"),
        ("calibration: a/b\nepisodes: yes", "episodes is wrong"),
        ("calibration: a/b\nobject: {size_m: [1, 1, -1]}", "object.size_m.2 is wrong"),
        ("calibration: a/b\nobject.size_m: [30, 30, 30]", "object.size_m.0 is wrong"),
        ("calibration: a/b\nsurface_height_m: 20", "surface_height_m is wrong"),
        ("calibration: a/b\nsurface_height_m: .nan", "surface_height_m is wrong"),
        ("episodes: 3", "No recording is named"),
        ("calibration: a/b\nepisodes: 3\nepisodes: 4", "episodes is given twice.*line 3"),
        ("calibration: [", "not valid YAML"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("just words", "must hold lines"),
        pytest.param("#" * 200_000, "the limit", id="huge"),
    ],
)
def test_a_wrong_request_is_one_clear_error(workspace, text, words):
    workspace.request_file.write_text(text)
    with pytest.raises(InputError, match=words):
        merged_request(workspace, {})
