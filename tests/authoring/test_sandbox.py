from pathlib import Path

import pytest

from datafarm.authoring import api, sandbox
from datafarm.authoring.attempt import Setting, roll_out
from datafarm.authoring.recipe import RecipeError, load_recipe
from datafarm.authoring.reference import manual_page, stubs
from datafarm.errors import InputError
from datafarm.simulation import physics
from tests.recipes import PICK_PLACE, edited
from tests.rigs import so101_rig

CUBE = "'box', (0.03, 0.03, 0.03), (1, 2, 3)"


def scene_of(*lines):
    return edited(scene="def scene(world, rng):\n" + "".join(f"    {line}\n" for line in lines))


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("import os; os.environ['HOME']", "os.environ.* not supported"),
        ("import numpy", "No module named 'numpy'"),
        ("import time; time.sleep(60)", "sleep limit"),
        ("while True: pass", "time limit"),
        ("x = [0] * 10**10", "MemoryError"),
        ("for _ in range(200): print('x' * 10000)", "MemoryError"),
        ("return scene(world, rng)", "RecursionError"),
        ("return (", "scene.py, line"),
        ("1 / 0", r"scene.py, line \d+: ZeroDivisionError"),
        ("world._rig", "AttributeError"),
        ("world._layout()", "_layout"),
        ("world.teleport()", "no such method.*scatter"),
        ("world.scatter(['ghost'])", "no prop 'ghost' among .*blue block"),
        ("world.scatter([world.goal, world.goal])", "only once"),
        ("world.put(world.goal, Pose(float('nan'), 0, 0))", r"put\(\) wrongly"),
        (f"world.make('feather', {CUBE}, mass_kg=0)", "greater than or equal to 0.002"),
        (f"world.make('glue', {CUBE}, 0.1, friction=50)", "less than or equal to 1.5"),
        (f"world.make('statue', {CUBE}, 0.1, file='statue.stl')", "Unexpected keyword argument"),
        ("world.make('statue', 'statue.stl', (0.1, 0.1, 0.1), (1, 2, 3), 0.1)", "should be 'box', 'cylinder'"),
        ("world.weld(world.goal, world.goal, Pose(0, 0, 0))", "cannot hang on itself"),
        ("world.hinge(world.object, world.goal, Pose(0, 0, 0), (0, 0, 0), (0, 0, 0), (0, 1))", "needs an axis"),
        ("world.find(world.goal)", "has not been placed"),
        (f"world.make('surface', {CUBE}, 0.1)", "is taken"),
        ("world.make('egg', 'sphere', (0.03, 0.03, 0.05), (1, 2, 3), 0.1)", "is round"),
        (f"for n in range(99): world.make(str(n), {CUBE}, 0.1)", "at most 16 props"),
        ("return 'Nothing to see'", "placed no prop"),
        ("world.scatter([world.goal]); return ' '", "returned a wrong value"),
    ],
)
def test_bad_code_is_stopped_with_a_clear_error(line, problem, monkeypatch):
    monkeypatch.setitem(sandbox.LIMITS, "max_feed_duration_secs", 1 if "pass" in line else 5)
    with pytest.raises(RecipeError, match=problem):
        Setting(so101_rig(), scene_of(line), "x", 0)


def test_a_recipe_cannot_keep_the_host_busy(monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_HOST_S", 0.2)
    with pytest.raises(RecipeError, match="kept the host busy"):
        Setting(so101_rig(), scene_of("while True: world.scatter([world.goal])"), "x", 0)


def test_the_manuals_page_is_the_apis_own_text():
    assert (Path(__file__).parents[2] / "docs/recipe-api.md").read_text(encoding="utf-8") == manual_page()
    names = {}
    exec(stubs(), names)
    for kind in (api.World, api.Builder, api.Arm, api.Trace):
        public = [{name for name in dir(each) if not name.startswith("_")} for each in (kind, names[kind.__name__])]
        assert public[0] == public[1]


def test_a_recipe_cannot_read_or_write_a_file(tmp_path):
    (tmp_path / "note").write_text("kept")
    for use in (".read()", ".write('lost')"):
        mode = "w" if "write" in use else "r"
        with pytest.raises(RecipeError, match="PermissionError"):
            Setting(so101_rig(), scene_of(f"return open({str(tmp_path / 'note')!r}, {mode!r}){use}"), "x", 0)
    assert (tmp_path / "note").read_text() == "kept"


def test_a_recipe_cannot_catch_the_hosts_bounds(monkeypatch):
    monkeypatch.setattr(physics, "MAX_DURATION_S", 3)
    expert = """
        def expert(robot, world):
            for n in range(50):
                try:
                    robot.set_gap(0.04 * (n % 2))
                except BaseException:
                    return
    """
    with pytest.raises(InputError, match="over 3 simulated seconds"):
        roll_out(so101_rig(), edited(expert=expert), "x", 0)


def test_an_expert_cannot_place_props():
    with pytest.raises(RecipeError, match=r"expert.py, line \d+ called put\(\) wrongly: there is no such method"):
        roll_out(so101_rig(), edited(expert="def expert(robot, world): world.put(world.object, (0, 0, 0))"), "x", 0)


def test_chance_and_the_clock_follow_the_seed():
    recipe = scene_of(
        "import random, time",
        "world.put(world.goal, Pose(0.25, 0.1, 0.015))",
        "return str([rng.random(), random.random(), random.Random().random(), time.time()])",
    )
    first, again, other = (Setting(so101_rig(), recipe, "x", seed).instruction for seed in (1, 1, 2))
    assert first == again != other


def test_a_rig_without_a_goal_is_refused_in_words():
    rig = so101_rig()
    with pytest.raises(InputError, match="set down on or in another"):
        Setting(rig.but(things=(rig.thing("object"),)), PICK_PLACE, "x", 0)


def test_a_folder_saved_on_windows_is_the_same_recipe(tmp_path):
    PICK_PLACE.save(tmp_path)
    for file in tmp_path.iterdir():
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert load_recipe(tmp_path).hash == load_recipe(str(tmp_path)).hash == PICK_PLACE.hash != edited(judge="#").hash


@pytest.mark.parametrize(
    ("content", "problem"), [(None, "lacks"), (b"\xff\xfe#", "UTF-8"), (b"#" * 10**6, "200 kB")], ids=range(3)
)
def test_a_spoilt_folder_is_refused(tmp_path, content, problem):
    PICK_PLACE.save(tmp_path)
    (tmp_path / "judge.py").unlink()
    if content:
        (tmp_path / "judge.py").write_bytes(content)
    with pytest.raises(InputError, match=problem):
        load_recipe(tmp_path)


def test_an_unknown_name_lists_the_recipes():
    with pytest.raises(InputError, match=r"no recipe 'juggle'.*pick_place"):
        load_recipe("juggle")
