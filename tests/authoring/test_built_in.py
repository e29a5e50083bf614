"""Every built-in recipe on every built-in robot gets this test by being listed."""

import pandas as pd
import pytest

from datafarm.admission.rollout import measure_rollout
from datafarm.authoring.attempt import roll_out
from datafarm.authoring.matching import BUILT_IN, cast, check_recipe, fitting_recipe
from datafarm.authoring.recipe import built_in_recipes, load_recipe
from datafarm.certification import checks
from datafarm.errors import InputError
from datafarm.grounding.hints import Hints
from datafarm.robots.catalogue import descriptions
from tests.rigs import dual_rig, other_rig, panda_rig, so101_rig, thing, with_laptop

RIGS = {
    "so101": lambda: so101_rig(fps=15),
    "panda_robotiq": panda_rig,
    "so101_dual": dual_rig,
    "piper_dual": lambda: dual_rig("piper_dual"),
}
ROBOTS = [pytest.param(name, marks=[pytest.mark.real] * (not name.startswith("so101"))) for name in descriptions()]


def faults(rig, recipe, gate, instruction="x"):
    frame = pd.concat(
        [measure_rollout(rig, roll_out(rig, recipe, instruction, seed)) for seed in range(2)], ignore_index=True
    )
    failed = [f"{check.name}: {check.fault}" for check in checks.run_checks(rig, recipe, instruction) if check.fault]
    return [*gate("rollout", frame).reasons, *failed]


@pytest.fixture(autouse=True)
def one_layout(monkeypatch):
    monkeypatch.setattr(checks, "LAYOUTS", 1)


@pytest.mark.parametrize("name", built_in_recipes())
@pytest.mark.parametrize("robot", ROBOTS)
def test_the_expert_succeeds_and_the_judge_holds_both_ways(robot, name, gate):
    rig = RIGS[robot]() if robot in RIGS else other_rig(robot)
    assert faults(with_laptop(rig) if name == "close_lid" else rig, load_recipe(name), gate, BUILT_IN[name][1]) == []


def test_a_pen_is_lifted(gate):
    pen = thing("pen", "object", "rod", (0.12, 0.016, 0.016), (0.22, 0.07), (20, 20, 200), mass_kg=0.012)
    assert faults(so101_rig(fps=15, things=(pen,)), load_recipe("lift"), gate) == []


@pytest.mark.parametrize(
    ("sentence", "name"),
    [
        *((example, name) for name, (_, example) in BUILT_IN.items()),
        ("Please pick the pen up.", "lift"),
        ("Lift the blue block off the table, 20 episodes", "lift"),
        ("Shut the laptop lid!", "close_lid"),
        ("pick up the pen and put it in the cup", "pick_place"),
        ("pick up the pen, then wave", None),
        ("pick up the pen slowly", None),
        ("pick up two blocks", None),
        ("lift the lid", None),
        ("raise the arm", None),
        ("close the drawer", None),
        ("close the laptop halfway", None),
        ("do not close the laptop", None),
    ],
)
def test_a_sentence_takes_a_recipe_only_if_it_asks_for_just_that(sentence, name):
    assert fitting_recipe(sentence) == name


@pytest.mark.parametrize("name", ["lift", "close_lid"])
def test_a_recipe_cannot_be_named_for_the_recordings_other_task(name):
    with pytest.raises(InputError, match="asks for the recipe pick_place"):
        check_recipe(load_recipe(name), so101_rig().task, so101_rig().task)


def test_what_is_lifted_is_what_the_sentence_names():
    assert cast(so101_rig(), "pick up the red block", Hints()).thing("object").name == "red block"
    with pytest.raises(InputError, match="green block"):
        cast(so101_rig(), "pick up the green block", Hints())
    assert (
        cast(so101_rig(), "pick up the red block", Hints(), 'world.make("sponge"').thing("object").name == "red block"
    )
    with pytest.raises(InputError, match="other way round"):
        cast(so101_rig(task="lift the red block"), "lift the red block", Hints())


def test_a_laptop_is_not_closed_as_a_box():
    rig = with_laptop(so101_rig())
    assert cast(rig, "shut the computer", Hints()) == cast(rig, "close the lid", Hints()) == rig
    with pytest.raises(InputError, match="that of the laptop"):
        cast(rig, "close the lid of the box", Hints())


@pytest.mark.real
def test_a_joint_that_no_action_moves_is_planned_around(gate):
    rig = other_rig("piper")
    rig = rig.but(action_map=rig.action_map.but(columns=(0, 1, 2, None, 3, 4, 5)))
    assert faults(rig, load_recipe("pick_place"), gate) == []
