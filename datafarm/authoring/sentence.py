"""Reads a request. Only what fits a small grammar in full is understood, so no qualifying word is ever skipped."""

import re
import unicodedata
from typing import NamedTuple

from datafarm.authoring.vocabulary import (
    ARTICLES,
    BODY,
    CASES,
    CLOSE_VERBS,
    CLOTHS,
    INTO,
    LIFT_VERBS,
    NEVER_IN_A_NAME,
    NOUNS,
    NUMBERS,
    ONTO,
    PICK_VERBS,
    PLACES,
    PUT_VERBS,
)
from datafarm.errors import InputError

MAX_CHARACTERS = 1000
MAX_NAME_WORDS = 5

type Phrase = tuple[str, ...]
"""The words that name one thing, with the noun last and no article."""


class Placing(NamedTuple):
    object: Phrase
    goal: Phrase
    into: bool


def _one_of(choices: tuple[str, ...]) -> str:
    return f"(?:{'|'.join(choices)})"


_COUNT = re.compile(
    r"(?<![\w.+-])(?P<count>-?(?:\d{1,3}(?:,\d{3})+|\d+))\s*(?:episodes?|demos?|demonstrations?)\)?[.!]?$",
    re.IGNORECASE,
)
_BEFORE_COUNT = re.compile(r"[\s,;:.(\u2013\u2014-]*(?:\bfor )?$", re.IGNORECASE)
_GOAL = rf"(?:down )?(?P<relation>{_one_of(ONTO + INTO)}) (?P<goal>.+)"
_GRAMMAR = (
    re.compile(
        rf"{_one_of(PICK_VERBS)} (?:up )?(?P<object>.+?) (?:up )?(?:(?:from|off) the table )?(?:and )?(?:then )?"
        rf"{_one_of(PUT_VERBS)} (?:it|(?P=object)) {_GOAL}"
    ),
    re.compile(rf"(?:pick (?:up )?(?:and )?)?{_one_of(PUT_VERBS)} (?:down )?(?P<object>.+?) {_GOAL}"),
)
_LIFTING = (
    re.compile(rf"{_one_of(LIFT_VERBS)} (?P<object>.+?)(?: (?:from|off) the table)?(?: and lift it(?: up)?)?"),
    re.compile(r"(?:pick|lift) (?P<object>.+?) up(?: (?:from|off) the table)?"),
)
_CLOSING = re.compile(
    rf"{_one_of(CLOSE_VERBS)} (?:the )?(?:lid|(?:lid of the )?{_one_of(tuple(CASES))}(?: lid| screen)?)"
)
_TIMES = rf"(?:(once)|(twice)|(thrice)|({_one_of(NUMBERS)}|\d{{1,3}}) times?)"
_THE = r"(?:(?:the|an|a) )?"
_TASKS = {
    "stack_cups": r"(?:stack|nest) (?:up )?(?:all )?(?:the )?(?:three |3 )?cups",
    "weigh_apple": rf"weigh {_THE}apple(?: on {_THE}scales?)?",
    "beat_drum": rf"(?:beat|hit|strike|tap) {_THE}drum(?: with {_THE}(?:drum ?)?stick)?(?: {_TIMES})?"
    rf"(?: with {_THE}(?:drum ?)?stick)?",
    "pull_drawer": rf"(?:(?:open|pull|pull open|pull out) {_THE}drawer(?: open| out)? (?:and )?(?:then )?"
    rf"(?:put|place) {_THE}(?:cube|block) (?:in|into|inside)(?: it| the drawer)?)",
    "fold_towel": rf"fold {_THE}{_one_of(CLOTHS)}(?: in (?:half|two))?",
}
"""The sentences of the recipes that bring their own props. No colour can be asked for, since they draw their own."""


def split_count(sentence: str) -> tuple[str, int | None]:
    """The instruction, and the number of episodes if the sentence ends with one."""
    text = _tidy(sentence)
    if not (found := _COUNT.search(text)):
        return text, None
    count = int(found["count"].replace(",", ""))
    if count < 1:
        raise InputError(f"The request asks for {count} episodes. Ask for at least 1.")
    return _BEFORE_COUNT.sub("", text[: found.start()]), count


def words(text: str) -> Phrase:
    """In lower case, without commas, hyphens and full stops. Any other mark is a word of its own."""
    plain = unicodedata.normalize("NFKC", _tidy(text)).casefold()
    return tuple(re.findall(r"[^\W_]+|[^\w\s,.!-]", plain))


def read_placing(sentence: str) -> Placing | None:
    """What is to go onto or into what, if the sentence clearly asks for that and nothing else."""
    instruction = split_count(sentence)[0]
    found = next(filter(None, (form.fullmatch(_plain(sentence)) for form in _GRAMMAR)), None)
    # After the last preposition, a comma or a stop begins a second clause.
    if not found or re.search(r"[,.!]\s*\w", _after_last(found["relation"], instruction)):
        return None
    moved, goal = _phrase(found["object"]), _phrase(found["goal"])
    if not moved or not goal:
        return None
    if goal[-1] == "one":
        goal = (*goal[:-1], moved[-1])
    return Placing(moved, goal, found["relation"] in INTO)


def read_lifting(sentence: str) -> Phrase | None:
    """What is to be picked up, if the sentence clearly asks for that and nothing else."""
    if re.search(r"[,.!]\s*\w", re.sub(r"\W*\bplease\b\W*", " ", split_count(sentence)[0].casefold())):
        return None
    found = filter(None, (form.fullmatch(_plain(sentence)) for form in _LIFTING))
    phrase = next(filter(None, (_phrase(each["object"]) for each in found)), None)
    return None if phrase and phrase[-1] in (*BODY, "lid") else phrase


def read_closing(sentence: str) -> Phrase | None:
    """Its words, if the sentence clearly asks for a lid to be shut and nothing else."""
    text = _plain(sentence)
    return tuple(text.split()) if _CLOSING.fullmatch(text) else None


def read_task(sentence: str) -> str | None:
    """The name of the one of `_TASKS` that the sentence clearly asks for."""
    text = _plain(sentence)
    return next((name for name, form in _TASKS.items() if re.fullmatch(form, text)), None)


def read_times(sentence: str) -> int | None:
    if not (found := re.search(rf"\b{_TIMES}\b", " ".join(words(sentence[:MAX_CHARACTERS])))):
        return None
    if found[4] is None:
        return found.lastindex
    return NUMBERS.index(found[4]) + 1 if found[4] in NUMBERS else int(found[4])


def _plain(sentence: str) -> str:
    return " ".join(words(split_count(sentence)[0])).removeprefix("please ").removesuffix(" please")


def _after_last(relation: str, instruction: str) -> str:
    tail = re.split(rf"\b{relation}\b", instruction.casefold())[-1]
    return re.sub(r"\bplease\b", "", tail)


def _phrase(text: str) -> Phrase | None:
    phrase = tuple(re.sub(rf"^{_one_of(ARTICLES)} ", "", text).split())
    noun = phrase[-1]
    if len(phrase) > MAX_NAME_WORDS or any(word in NEVER_IN_A_NAME for word in phrase):
        return None
    if not all(word.isalnum() and not word.isdigit() for word in phrase):
        return None
    plural = noun.endswith("s") and not noun.endswith(("ss", "us"))
    trailing_words = noun not in NOUNS and any(word in NOUNS for word in phrase)
    return None if plural or trailing_words or noun in PLACES or noun.endswith("ly") else phrase


def _tidy(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The request has {len(text)} characters. Say it in at most {MAX_CHARACTERS}.")
    return " ".join(text.replace("\ufeff", "").split())
