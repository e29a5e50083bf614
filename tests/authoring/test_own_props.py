"""The recipes that bring their own props: their sentences, what they take from a recording, and what is assumed."""

import numpy as np
import pytest

from datafarm.authoring.api import Trace
from datafarm.authoring.attempt import Setting, roll_out
from datafarm.authoring.matching import cast, check_recipe, fitting_recipe
from datafarm.authoring.recipe import load_recipe
from datafarm.authoring.sentence import read_times
from datafarm.certification.certificate import subject_of, unseen_seeds, weigh
from datafarm.certification.checks import state_checks
from datafarm.certification.special_probes import special_faults
from datafarm.certification.trials import run_trial
from datafarm.errors import InputError
from datafarm.geometry import digits
from datafarm.geometry.poses import inverse, transform
from datafarm.grounding.hints import Hints
from datafarm.rendering.renderer import open_renderer
from datafarm.simulation.cloths import TIE_NOTE
from tests.recipes import edited
from tests.rigs import RED, WHITE, camera, so101_rig, thing

RIG = so101_rig(fps=15)


@pytest.mark.parametrize(
    ("sentence", "name"),
    [
        ("Nest the three cups.", "stack_cups"),
        ("stack two cups", None),
        ("weigh an apple on the scale, 20 episodes", "weigh_apple"),
        ("put the apple on the scale", "pick_place"),
        ("weigh the pear", None),
        ("Hit the drum twice with the stick", "beat_drum"),
        ("beat the drum softly", None),
        ("do not beat the drum", None),
        ("pull the drawer open, then place the block inside", "pull_drawer"),
        ("open the drawer", None),
        ("open the drawer and put the cube in it and close it", None),
        ("Fold the cloth", "fold_towel"),
        ("unfold the towel", None),
        ("fold the towel twice", None),
    ],
)
def test_a_sentence_takes_a_recipe_only_if_it_asks_for_just_that(sentence, name):
    assert fitting_recipe(sentence) == name


def test_a_recipe_is_not_farmed_under_anothers_words():
    assert cast(RIG, "stack the cups", Hints(), load_recipe("stack_cups").sources["scene.py"]) == RIG
    with pytest.raises(InputError, match="asks for the recipe stack_cups"):
        check_recipe(load_recipe("fold_towel"), "stack the cups", RIG.task)
    for own_text in ("unfold the towel", "pick and place"):
        with pytest.raises(InputError, match="No recipe fits"):
            check_recipe(load_recipe("fold_towel"), own_text, own_text)


@pytest.mark.parametrize(
    ("said", "times"), [("once", 1), ("twice", 2), ("Five times", 5), ("5-times", 5), ("12 times", 12), ("", None)]
)
def test_a_count_is_read(said, times):
    assert read_times(f"beat the drum {said}") == times


@pytest.mark.parametrize("fps", [5, 15])
def test_the_drum_is_struck_as_often_as_asked_and_the_judge_counts(fps):
    rig, recipe = so101_rig(fps=fps), load_recipe("beat_drum")
    five, four = (Setting(rig, recipe, f"beat the drum {count} times", 1) for count in (5, 4))
    physics = five.physics()
    assert not five.run_expert(physics, five.world(physics))
    physics.hold(0.5)
    assert len(Trace(five.scene, physics.frames).strikes("bead", "drumhead")) == 5
    assert five.judge(physics.frames) and not four.judge(physics.frames)


@pytest.mark.parametrize(
    ("name", "miss"),
    [
        ("stack_cups", "a cup on its side"),
        ("weigh_apple", "the apple beside the scale"),
        ("beat_drum", "one beat too many"),
        ("pull_drawer", "the cube on top of the cabinet"),
        ("fold_towel", "crumpled"),
    ],
)
def test_a_judge_that_passes_its_tasks_own_failure_is_caught(name, miss):
    lenient = edited(judge="def judge(trace): return True", recipe=load_recipe(name))
    faults = {check.name: check.fault for check in state_checks(Setting(RIG, lenient, "x", 1))}
    assert faults[miss] == "the judge accepts it"


def test_the_display_in_the_picture_shows_the_apples_weight(tmp_path):
    setting = Setting(RIG, load_recipe("weigh_apple"), "x", 0)
    physics, props = setting.physics(), {prop.name: prop for prop in setting.layout.props}
    setting.run_expert(physics, setting.world(physics))
    rollout, panel = physics.rollout(0, "x").at([0, -1]), props["display"]
    eye = transform(panel.base_from_thing, np.array([0.12, 0, 0.15]))
    rig = RIG.but(cameras={"close": camera("base", eye, panel.position, (0, 0, 1), (320, 240), 500)})
    rig.save(tmp_path)
    lens, bars = rig.varied(0).cameras["close"], digits.bars(panel.shape, 0)
    centres = transform(panel.base_from_thing, bars.vertices.reshape(-1, 8, 3).mean(axis=1))
    x, y = lens.project(transform(inverse(lens.mount_from_camera), centres)).round().astype(int).T
    letters, shown = {bars: letter for letter, bars in digits.GLYPHS.items()}, []
    for pictures in open_renderer("sim", tmp_path).frames(rollout):
        lit = pictures["close"][y, x].min(axis=1).reshape(3, 7) > 110
        shown.append(int("".join(letters["".join(np.array(list("abcdefg"))[each])] for each in lit)))
    assert shown == [0, pytest.approx(1000 * (props["apple"].mass_kg + props["stalk"].mass_kg), abs=1)]


def test_a_cup_that_is_too_steep_to_nest_fails_its_probe():
    scene = """
        def scene(world, rng):
            world.make("cup", "cup", (0.025, 0.025, 0.05), (9, 9, 9), 0.01)
            world.scatter(["cup"])
            return "x"
    """
    assert "stands" in dict(special_faults(Setting(RIG, edited(scene), "x", 0)))["cup nests"]


@pytest.mark.parametrize(
    ("name", "task", "real", "made"),
    [
        ("stack_cups", "lift the cup", ("white cup", "dish", (0.05, 0.05, 0.052)), []),
        ("weigh_apple", "put the apple in the bowl", ("red ball", "sphere", (0.045,) * 3), ["display", "pan", "scale"]),
        (
            "weigh_apple",
            "put the ball on the apple",
            ("red ball", "sphere", (0.045,) * 3),
            ["apple", "display", "pan", "scale", "stalk"],
        ),
        ("beat_drum", "beat the drum", ("red rod", "rod", (0.14, 0.015, 0.015)), ["bead", "butt", "drum", "drumhead"]),
        ("fold_towel", "fold it", ("red cloth", "cloth", (0.15, 0.1, 0.004)), []),
    ],
)
def test_a_thing_that_the_recording_shows_is_used_and_the_rest_are_assumed(name, task, real, made):
    seen = thing(real[0], "object", *real[1:], (0.22, 0.07), RED if "red" in real[0] else WHITE, mass_kg=0.015)
    attempt = roll_out(RIG.but(things=(seen,), task=task), load_recipe(name), "x", 1)
    assert attempt.judged and sorted(attempt.made) == made
    assert (real[2] in [prop.shape.size_m for prop in attempt.rollout.props]) == ("apple" not in made)


def test_the_certificate_tells_of_assumed_props_and_of_the_tie(gate, tmp_path):
    recipe = load_recipe("fold_towel")
    subject, trial = subject_of(RIG, recipe, "x"), run_trial(RIG, recipe, "x", 0)
    trials = [trial.but(seed=seed) for seed in unseen_seeds(subject, tmp_path)]
    told, tie = weigh(RIG, subject, [], trials, gate, tmp_path).caveats()
    assert f"towel (cloth, {1000 * trial.made['towel'].shape.size_m[0]:.0f} x" in told and tie == TIE_NOTE


def test_a_thing_that_has_the_name_and_not_the_shape_is_refused():
    rig = RIG.but(things=(thing("apple", "object", "cylinder", (0.04,) * 3, (0.22, 0.07), RED),))
    with pytest.raises(InputError, match="grounded as a cylinder"):
        roll_out(rig, load_recipe("weigh_apple"), "x", 0)


def test_a_cabinet_that_the_rig_describes_is_used():
    recipe = load_recipe("pull_drawer")
    *cabinet, _ = Setting(RIG, recipe, "x", 0).layout.props
    attempt = roll_out(RIG.but(things=(*RIG.things, *(part.but(labels={}) for part in cabinet))), recipe, "x", 1)
    assert attempt.judged and not attempt.made


def test_strikes_with_the_sticks_other_end_are_not_overlooked():
    expert = """
        beat = expert

        def expert(robot, world):
            beat(robot, world)
            head = world.find("drumhead")
            robot.carry(head.x, head.y, head.z + 0.04, point=(-world.find("stick").size[0] / 2, 0, 0))
            up = robot.tool()
            robot.follow([Waypoint(up.x, up.y, up.z - 0.028, *up[3:])])
            robot.follow([up])
    """
    setting = Setting(RIG, edited(expert=expert, recipe=load_recipe("beat_drum")), "x", 1)
    physics = setting.physics()
    assert not setting.run_expert(physics, setting.world(physics))
    physics.hold(0.5)
    trace = Trace(setting.scene, physics.frames)
    assert [len(trace.strikes(end, "drumhead")) for end in ("bead", "butt")] == [3, 1]
    assert not setting.judge(physics.frames)
