"""Holds a request to the recipes and to the rig, so that no task is farmed under another's words."""

import re
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from itertools import pairwise

from datafarm.authoring.recipe import Recipe, load_recipe
from datafarm.authoring.sentence import (
    Phrase,
    Placing,
    read_closing,
    read_lifting,
    read_placing,
    read_task,
    split_count,
    words,
)
from datafarm.authoring.vocabulary import CASES, COLOUR_WORDS, NOUNS, PLATE, SOLID_NOUNS
from datafarm.colours import colour_name, colour_names
from datafarm.errors import InputError
from datafarm.grounding.hints import Hints, ThingHint
from datafarm.rig import Rig, Thing

__all__ = ["cast", "check_recipe", "fitting_recipe", "match_recipe", "split_count"]


def _asks_for(name: str, sentence: str) -> bool:
    return read_task(sentence) == name


OWN_PROPS = {
    "stack_cups": "stack the cups",
    "weigh_apple": "weigh the apple",
    "beat_drum": "beat the drum three times",
    "pull_drawer": "open the drawer and put the cube in it",
    "fold_towel": "fold the towel in half",
}
"""The recipes that make whatever the recording lacks, and a sentence for each."""
BUILT_IN: dict[str, tuple[Callable[[str], object], str]] = {
    **{name: (partial(_asks_for, name), example) for name, example in OWN_PROPS.items()},
    "pick_place": (read_placing, "put the red block in the blue bowl"),
    "lift": (read_lifting, "pick up the red block"),
    "close_lid": (read_closing, "close the laptop"),
}
"""For each, what reads its sentences, and one of them."""
MADE = re.compile(r"""\.(?:make|mark)\(\s*["']([^"']+)""")


class Fit(IntEnum):
    """How well some words describe a thing."""

    CONTRADICTS = 0
    DIFFERS = 1  # a neighbouring colour, or another shape: either the words or grounding may be wrong
    UNCHECKED = 2
    LIKELY = 3
    EXACT = 4


def match_recipe(sentence: str) -> str:
    """The name of the built-in recipe that the sentence clearly asks for."""
    if name := fitting_recipe(sentence):
        return name
    examples = "; ".join(f"{name}, as in {example!r}" for name, (_, example) in BUILT_IN.items())
    raise InputError(
        f"No recipe fits {split_count(sentence)[0]!r}. The recipes are: {examples}. "
        "Reword the request, name a --model to write a recipe, or give a folder of your own with --recipe."
    )


def fitting_recipe(sentence: str) -> str | None:
    return next((name for name, (read, _) in BUILT_IN.items() if read(sentence)), None)


def check_recipe(recipe: Recipe, instruction: str, own_task: str) -> None:
    """Naming a built-in recipe, or a copy of its expert, does not make it do what another sentence asks."""
    own_text = words(instruction) == words(split_count(own_task)[0])
    for name in (name for name in BUILT_IN if recipe.sources["expert.py"] == load_recipe(name).sources["expert.py"]):
        # A recording may pick and place under a text that tells only half of it, such as "grab the cube".
        allowed = (name, None, "lift") if own_text and name == "pick_place" else (name, None)
        # Its own text may be anything, for a recipe that does as it did with its things. It vouches for no other.
        as_recorded = own_text and name not in OWN_PROPS
        asked = fitting_recipe(instruction) if as_recorded else match_recipe(instruction)
        if asked not in allowed and not (
            as_recorded and name == "pick_place" and asked in ("stack_cups", "weigh_apple")
        ):
            raise InputError(
                f"{instruction!r} asks for the recipe {asked}, and {name} does something else. Leave out --recipe, or "
                f"give a sentence such as {BUILT_IN[name][1]!r}."
            )


def cast(rig: Rig, sentence: str, hints: Hints, scene: str = "") -> Rig:
    """The rig, as grounded, with its object and goal in the roles that the sentence gives them.

    `scene` is the recipe's scene.py, which may make what the sentence names.
    """
    instruction = split_count(sentence)[0]
    own_text = bool(words(instruction)) and words(instruction) == words(split_count(rig.task)[0])
    if (task := read_task(instruction)) and scene == load_recipe(task).sources["scene.py"]:
        return rig
    placing = None if task else read_placing(instruction)
    made, lifted = words(" ".join(MADE.findall(scene))), read_lifting(instruction)
    if lifted and lifted[-1] not in made and rig.thing("object"):
        return _cast_lifted(rig, lifted, hints, own_text)
    lid = next((thing.mount for thing in rig.things if thing.name == "lid"), None)
    if (closing := read_closing(instruction)) and lid and not {*closing} & {*made}:
        _check_closing(rig, closing, lid.parent, own_text)
        return rig
    if placing is None:
        _check_unread(rig, instruction, hints, own_text, made)
        return rig

    moved, goal = rig.thing("object"), rig.thing("goal")
    if moved is None or goal is None:
        role = "object" if moved is None else "goal"
        raise InputError(f"The recording shows no {role}. {_found(rig)} To give one, {_how_to_point(role, rig)}")
    as_recorded = sorted([_fit(placing.object, moved, hints), _fit(placing.goal, goal, hints)])
    exchanged = sorted([_fit(placing.object, goal, hints), _fit(placing.goal, moved, hints)])
    if exchanged > as_recorded and exchanged[0] >= Fit.UNCHECKED:
        _check_exchange(rig, placing, exchanged[0], own_text)
        moved, goal = goal, moved
    _check_phrase(rig, placing.object, moved, "object", hints, own_text)
    _check_phrase(rig, placing.goal, goal, "goal", hints, own_text)
    _check_relation(placing, goal, own_text)
    roles = {moved.name: "object", goal.name: "goal"}
    return rig.but(things=tuple(thing.but(role=roles.get(thing.name, thing.role)) for thing in rig.things))


def _cast_lifted(rig: Rig, phrase: Phrase, hints: Hints, own_text: bool) -> Rig:
    thing, goal = rig.thing("object"), rig.thing("goal")
    assert thing
    roles = {}
    if goal and _fit(phrase, goal, hints) > max(_fit(phrase, thing, hints), Fit.UNCHECKED):
        _check_exchange(rig, Placing(phrase, phrase, into=False), Fit.LIKELY, own_text)
        thing, roles = goal, {goal.name: "object", thing.name: "goal"}
    _check_phrase(rig, phrase, thing, "object", hints, own_text)
    return rig.but(things=tuple(each.but(role=roles.get(each.name, each.role)) for each in rig.things))


def _check_closing(rig: Rig, said: Phrase, case: str, own_text: bool) -> None:
    """A picture cannot tell a laptop from a book, so only the name that it was given counts."""
    asked, named = ({CASES[word] for word in each if word in CASES} for each in (said, words(case)))
    if not (own_text or asked <= named):
        raise InputError(
            f"The lid is that of the {case}. Ask to 'close the lid', or name it under `things`. {_found(rig)}"
        )


def _check_unread(rig: Rig, instruction: str, hints: Hints, own_text: bool, made: Phrase) -> None:
    """For a sentence outside the grammar, whose recipe the user has chosen."""
    handled = [thing for thing in rig.things if thing.role != "other"]
    named = {*made} & {*words(instruction)} or any(_is_named(thing, instruction, hints) for thing in handled)
    if not (own_text or named):
        raise InputError(
            f"{instruction!r} cannot be checked against the recording. {_found(rig)} Ask for the recording's own "
            f"task, {rig.task!r}, name a prop that the scene makes, or {_how_to_point('object', rig)}"
        )
    for colour, noun in pairwise(words(instruction)):
        fits = {_fit((colour, noun), thing, hints) for thing in rig.things}
        if colour in COLOUR_WORDS and noun in NOUNS and noun not in made and fits == {Fit.CONTRADICTS}:
            raise InputError(
                f"No '{colour} {noun}' was found. {_found(rig)} Use those names, or give yours as "
                "`object: {name: ...}` and `goal: {name: ...}` in request.yaml."
            )


def _check_exchange(rig: Rig, placing: Placing, fit: Fit, own_text: bool) -> None:
    if own_text:
        raise InputError(
            f"The recording's task text, {rig.task!r}, has the roles the other way round from what it shows. "
            f"{_found(rig)} Give a request that says what you want, or {_how_to_point('object', rig)}"
        )
    if fit < Fit.LIKELY:
        raise InputError(
            f"The request seems to exchange the recording's roles, but {' '.join(placing.object)!r} and "
            f"{' '.join(placing.goal)!r} cannot be checked. {_found(rig)} Use those names, or give yours as "
            "`object: {name: ...}` and `goal: {name: ...}` in request.yaml."
        )


def _check_phrase(rig: Rig, phrase: Phrase, thing: Thing, role: str, hints: Hints, own_text: bool) -> None:
    said, fit = " ".join(phrase), _fit(phrase, thing, hints)
    for other in rig.things:
        if other.role in ("prop", "other") and _fit(phrase, other, hints) > max(fit, Fit.DIFFERS):
            raise InputError(
                f"{said!r} is not what the recording handles: it may be the {other.name}, which stays where it is. "
                f"{_found(rig)} To make it the {role}, {_how_to_point(role, rig)}"
            )
    needed = Fit.DIFFERS if own_text else Fit.UNCHECKED if _hint(thing, hints).at else Fit.LIKELY
    if fit >= needed:
        return
    problem = f"{said!r} cannot be checked" if fit == Fit.UNCHECKED else f"No {said!r} was found as the {role}"
    raise InputError(
        f"{problem}. {_found(rig)} Use those names, or if the thing was missed, {_how_to_point(role, rig)} "
        f"If {said!r} truly describes the {thing.name}, add `{thing.role}: {{name: {said}}}` instead."
    )


def _check_relation(placing: Placing, goal: Thing, own_text: bool) -> None:
    if placing.into and not goal.shape.hollow:
        raise InputError(
            f"Nothing can go into the {goal.name}, which was grounded as a solid {goal.shape.kind}. Ask for 'on' it, "
            f"or if it is hollow, put `{goal.role}: {{shape: dish}}` in request.yaml."
        )
    if not placing.into and goal.shape.hollow and not PLATE.fits(goal) and not own_text:
        raise InputError(
            f"A thing set on the {goal.name} would fall into it. Ask for 'in' it, if that is what you want."
        )


def _fit(phrase: Phrase, thing: Thing, hints: Hints) -> Fit:
    """That of the word that fits worst. A name that the user gave outranks what the cameras saw."""
    given = words(thing.name) if thing.name in (hints.object.name, hints.goal.name) else ()
    given_colours = {COLOUR_WORDS[word] for word in given if word in COLOUR_WORDS}

    def of_word(word: str, is_noun: bool) -> Fit:
        if is_noun and word in given[:-1]:  # a bottle cap is no bottle
            return Fit.DIFFERS
        if word in given or COLOUR_WORDS.get(word) in given_colours:
            return Fit.EXACT
        if word in NOUNS:
            if any(form.fits(thing) for form in NOUNS[word]):
                return Fit.EXACT
            return Fit.CONTRADICTS if word in SOLID_NOUNS and thing.shape.kind == "dish" else Fit.DIFFERS
        if word in COLOUR_WORDS:
            fit = Fit.CONTRADICTS if given_colours else _colour_fit(COLOUR_WORDS[word], thing)
            # "The orange" is a fruit, of which only the colour can be checked.
            return min(fit, Fit.UNCHECKED) if is_noun else fit
        return Fit.DIFFERS if given and is_noun else Fit.UNCHECKED

    return min(of_word(word, index == len(phrase)) for index, word in enumerate(phrase, 1))


def _colour_fit(colour: str, thing: Thing) -> Fit:
    if colour == colour_name(thing.colour):
        return Fit.EXACT
    if colour in colour_names(thing.colour, doubt=1):
        return Fit.LIKELY
    return Fit.DIFFERS if colour in colour_names(thing.colour, doubt=3) else Fit.CONTRADICTS


def _hint(thing: Thing, hints: Hints) -> ThingHint:
    return {"object": hints.object, "goal": hints.goal}.get(thing.role, ThingHint())


def _is_named(thing: Thing, instruction: str, hints: Hints) -> bool:
    """Or pointed at."""
    said = set(words(instruction))
    by_shape = any(form.fits(thing) for noun in said & NOUNS.keys() for form in NOUNS[noun])
    return by_shape or bool(said & {*words(thing.name)[-1:]}) or _hint(thing, hints).at is not None


def _found(rig: Rig) -> str:
    roles = {"object": "carried", "goal": "the goal", "prop": "a prop", "other": "not touched"}
    return f"Found: {', '.join(f'{thing.name} ({roles[thing.role]})' for thing in rig.things) or 'nothing'}."


def _how_to_point(role: str, rig: Rig) -> str:
    camera = next((key for key, camera in rig.cameras.items() if camera.fixed), "KEY")
    return f"point at it in the first frame with `{role}: {{at: {{camera: {camera}, pixel: [X, Y]}}}}` in request.yaml."
