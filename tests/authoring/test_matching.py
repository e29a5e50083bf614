import pytest
from hypothesis import given
from hypothesis import strategies as st

from datafarm.authoring.matching import cast, match_recipe, split_count
from datafarm.colours import COLOURS, colour_name, colour_names
from datafarm.errors import InputError
from datafarm.grounding.hints import Hints
from tests.rigs import so101_rig, swapped, thing

BLUE, RED, WHITE, GREEN, ORANGE = (25, 60, 135), (185, 50, 30), (170, 175, 180), (45, 110, 60), (215, 115, 30)
CUBE = (0.03, 0.03, 0.03)
BLUE_BLOCK = thing("blue block", "object", "box", CUBE, (0.2, 0.1), BLUE)
RED_BLOCK = thing("red block", "goal", "box", CUBE, (0.2, -0.1), RED)
PLATE = thing("white plate", "goal", "dish", (0.16, 0.16, 0.02), (0.2, -0.1), WHITE)
BOWL = thing("green bowl", "goal", "dish", (0.12, 0.12, 0.05), (0.2, -0.1), GREEN)
GREEN_BLOCK = thing("green block", "other", "box", CUBE, (0.3, 0), GREEN)
AT = {"at": {"camera": "observation.images.front", "pixel": (10, 10)}}
NO_HINTS = Hints()


def rig_of(*things, task="a task"):
    return so101_rig(things=things, task=task)


@pytest.mark.parametrize(
    ("rgb", "name"),
    [
        (BLUE, "blue"),
        (RED, "red"),
        ((150, 58, 20), "red"),
        (WHITE, "white"),
        (GREEN, "green"),
        (ORANGE, "orange"),
        ((190, 160, 40), "yellow"),
        ((120, 80, 50), "brown"),
        ((100, 50, 140), "purple"),
        ((230, 140, 170), "pink"),
        ((100, 104, 112), "grey"),
        ((22, 24, 34), "black"),
        ((205, 195, 175), "white"),
    ],
)
def test_dim_and_tinted_colours_get_their_names(rgb, name):
    assert colour_name(rgb) == name


@given(st.tuples(*[st.integers(0, 255)] * 3))
def test_doubt_adds_names_but_never_an_opposite_one(rgb):
    assert colour_name(rgb) in colour_names(rgb, 1) <= set(COLOURS)
    for opposites in ({"red", "green"}, {"red", "blue"}, {"yellow", "blue"}):
        assert not opposites <= colour_names(rgb, 3)


@pytest.mark.parametrize(
    "sentence",
    [
        "stack blue block on red block",
        "pick the blue block and place it in plate",
        "Put the blue block in the green bowl.",
        "stack the blue block on the red one, 100 episodes",
        "Pick up the cube, then set it down on top of the other cube",
        "pick the block up and put the block inside the cup, please",
        "Grab a lego brick from the table and drop it into the bin!",
        "pick and place the grape onto the plate",
        "Pick up the block. Put it in the bowl.",
        "put_block_in_bowl",
        "\ufeffPLEASE  put the block\r\nin the glass\r\n",
    ],
)
def test_one_thing_onto_or_into_another_is_pick_place(sentence):
    assert match_recipe(sentence) == "pick_place"


@pytest.mark.parametrize(
    "sentence",
    [
        "",
        "100 episodes",
        "fold the towel in three",
        "fold the red towel",
        "pour the water into the cup",
        "Move the banana to the right",
        "push the block onto the plate",
        "put the block next to the bowl",
        "put the block under the bowl",
        "put the block in front of the bowl",
        "put the block on the left of the plate",
        "put the block on the left",
        "put the block on the table",
        "put the block on its side",
        "put the block in between the cups",
        "take the block out of the bowl",
        "take the block out of the bowl and put it on the plate",
        "do not put the block in the bowl",
        "don't put the block in the bowl",
        "put no block in the bowl",
        "put the block in the bowl, not the cup",
        "put the block in the bowl and close the lid",
        "put the grape in the jar, shake jar",
        "put the grape in the jar; shake",
        "put the block in the bowl then the ball in the cup",
        "put the block in the bowl on the plate",
        "put the block and the ball in the bowl",
        "put the block in the bowl or the cup",
        "put the blocks in the bowl",
        "put 2 block in the bowl",
        "put every block in the bowl",
        "put everything in the bowl",
        "put the cup on the plate upside down",
        "put the block in the bowl slowly",
        "pick the block and put the ball in the bowl",
        "put it in the bowl",
        "put the block in the",
        "put the block in the bowl, 2.5 episodes",
    ],
)
def test_anything_else_is_refused_with_the_list_of_recipes(sentence):
    with pytest.raises(InputError, match=r"The recipes are: .*pick_place"):
        match_recipe(sentence)


@pytest.mark.parametrize(
    ("ending", "count"),
    [
        ("", None),
        (", 100 episodes", 100),
        (",100 episodes", 100),
        (". 1 episode.", 1),
        (" (20 Demos)", 20),
        (" for 1,500 episodes", 1500),
        (" - 7 demonstrations", 7),
    ],
)
def test_the_episode_count_is_split_off(ending, count):
    assert split_count(f"Put the block in the Box{ending}") == ("Put the block in the Box", count)


@pytest.mark.parametrize("sentence", ["stack it, 0 episodes", "stack it, -5 episodes", "put " * 100_000])
def test_impossible_counts_and_endless_requests_are_refused(sentence):
    with pytest.raises(InputError, match=r"at (least|most)"):
        split_count(sentence)


@given(st.text(max_size=40))
def test_any_words_in_a_name_give_a_rig_or_a_message(text):
    rig = rig_of(BLUE_BLOCK, RED_BLOCK)
    try:
        assert cast(rig, f"put {text} on the red block", NO_HINTS) == rig
    except InputError as error:
        assert "blue block" in str(error)


@pytest.mark.parametrize(
    ("things", "sentence"),
    [
        ((BLUE_BLOCK, RED_BLOCK), "stack the blue block on the red one, 100 episodes"),
        ((BLUE_BLOCK, RED_BLOCK), "put a cube on another cube"),
        ((BLUE_BLOCK, PLATE, GREEN_BLOCK), "pick the blue block and place it in plate"),
        ((BLUE_BLOCK, PLATE), "put the block on the white plate"),
        ((BLUE_BLOCK, PLATE.but(name="grey plate", colour=(138, 140, 146))), "put the block on the white plate"),
        ((BLUE_BLOCK, BOWL), "Put the blue block in the green bowl."),
    ],
)
def test_a_request_for_what_was_recorded_keeps_the_rig(things, sentence):
    assert cast(rig_of(*things), sentence, NO_HINTS) == rig_of(*things)


@pytest.mark.parametrize(
    "sentence",
    ["stack the red block on the blue one", "put the red cube on the other cube", "put a block on the blue one"],
)
def test_roles_are_exchanged_when_asked(sentence):
    rig = rig_of(BLUE_BLOCK, RED_BLOCK, GREEN_BLOCK)
    assert cast(rig, sentence, NO_HINTS) == swapped(rig)


@pytest.mark.parametrize(
    ("things", "sentence", "message"),
    [
        ((BLUE_BLOCK, RED_BLOCK), "put the yellow block on the red one", "No 'yellow block'.*blue block.*red block"),
        ((BLUE_BLOCK, RED_BLOCK), "put the blue block on the orange one", "No 'orange block'"),
        ((BLUE_BLOCK, RED_BLOCK), "put the blue ball on the red block", "No 'blue ball'"),
        ((BLUE_BLOCK, RED_BLOCK), "put the blue block on the blue block", "No 'blue block' was found as the goal"),
        ((BLUE_BLOCK, RED_BLOCK), "put the blue block in the bowl", "No 'bowl'"),
        ((BLUE_BLOCK, PLATE), "put the blue block in the cup", "No 'cup'"),
        ((BLUE_BLOCK, RED_BLOCK), "put the blue block into the red block", "solid box.*shape: dish"),
        ((BLUE_BLOCK, BOWL), "put the blue block on top of the bowl", "would fall into it"),
        ((BLUE_BLOCK, PLATE, GREEN_BLOCK), "put the green block on the plate", "stays where.*object: {at: {camera"),
        ((BLUE_BLOCK, RED_BLOCK, GREEN_BLOCK), "put the blue block on the green one", "stays where.*goal: {at"),
        ((BLUE_BLOCK, PLATE), "put the banana on the plate", "cannot be checked.*object: {name: banana}"),
        ((BLUE_BLOCK, RED_BLOCK), "put the small block on the big block", "cannot be checked"),
        ((BLUE_BLOCK, RED_BLOCK), "put the red sponge on the blue block", "seems to exchange"),
        ((BLUE_BLOCK, RED_BLOCK), "fold the towel", "cannot be checked"),
        ((BLUE_BLOCK,), "put the blue block on the plate", "no goal"),
    ],
)
def test_a_request_for_something_else_is_refused(things, sentence, message):
    with pytest.raises(InputError, match=message):
        cast(rig_of(*things), sentence, NO_HINTS)


def test_a_bystander_of_the_very_colour_outranks_a_near_match():
    reddish = BLUE_BLOCK.but(name="red block", colour=(225, 75, 35))
    sentence = "put the orange block on the plate"
    assert cast(rig_of(reddish, PLATE), sentence, NO_HINTS).thing("object") == reddish
    with pytest.raises(InputError, match="stays where"):
        cast(rig_of(reddish, PLATE, GREEN_BLOCK.but(name="orange block", colour=ORANGE)), sentence, NO_HINTS)


@pytest.mark.parametrize(
    "task", ["put the banana on the plate", "put the blue ball in the bowl", "nudge the blue block"]
)
def test_the_recordings_own_text_needs_no_proof(task):
    rig = rig_of(BLUE_BLOCK, PLATE, GREEN_BLOCK, task=task)
    assert cast(rig, f"{task.capitalize()}. 5 episodes", NO_HINTS) == rig


@pytest.mark.parametrize(
    "task",
    [
        "put the green block on the red block",
        "stack red block on blue block",
        "nudge the green block",
        "put the block in the bowl",
    ],
)
def test_the_recordings_own_text_may_not_contradict_it(task):
    with pytest.raises(InputError):
        cast(rig_of(BLUE_BLOCK, RED_BLOCK, task=task), task, NO_HINTS)


def test_pointing_vouches_for_unknown_words_but_not_for_wrong_ones():
    rig = rig_of(BLUE_BLOCK, PLATE, GREEN_BLOCK)
    assert cast(rig, "put the eraser on the plate", Hints(object=AT)) == rig
    assert cast(rig, "serve the eraser", Hints(object=AT)) == rig
    for sentence in ("put the yellow eraser on the plate", "put the eraser on the coaster", "serve the purple plate"):
        with pytest.raises(InputError):
            cast(rig, sentence, Hints(object=AT))


def test_a_recipe_of_ones_own_may_be_about_what_its_scene_makes():
    rig = rig_of(BLUE_BLOCK, PLATE)
    assert cast(rig, "slide the lid open", NO_HINTS, "world.make('lid', ...)") == rig
    with pytest.raises(InputError, match="cannot be checked"):
        cast(rig, "slide the lid open", NO_HINTS, "world.make('door', ...)")


def test_the_users_names_decide():
    hints = Hints(object={"name": "Eraser", **AT}, goal={"name": "green sponge"})
    rig = rig_of(BLUE_BLOCK.but(name="Eraser"), RED_BLOCK.but(name="green sponge"))
    assert cast(rig, "put the eraser on the green sponge", hints) == rig
    assert cast(rig, "put the sponge on the blue eraser", hints) == swapped(rig)
    for sentence in ("put the apple on the sponge", "put the eraser on the red sponge"):
        with pytest.raises(InputError):
            cast(rig, sentence, hints)
