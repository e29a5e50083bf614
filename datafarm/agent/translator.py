"""Puts an appearance into the words that the renderers know. The answer is read like any user's words."""

import tempfile
from pathlib import Path

from datafarm.agent.briefing import Words, prompt_file
from datafarm.agent.conversation import Conversation
from datafarm.agent.model import Model
from datafarm.agent.tools import Result
from datafarm.appearance.record import Appearance
from datafarm.appearance.words import GRAMMAR, read_words
from datafarm.errors import InputError
from datafarm.workspace.spending import Purse

MOST_TURNS = 3


def translate(text: str, model: Model, purse: Purse) -> Appearance:
    found: list[Appearance] = []
    reasons: list[str] = []

    def submit(words: Words) -> Result:
        """The appearance, in the known words alone."""
        if (appearance := read_words(words)).original:
            return Result("Error: that changes nothing. Call cannot if no known words come close.")
        found.append(appearance.but(text=f"{text} (as {words})"))
        return Result("Recorded.")

    def cannot(reason: Words) -> Result:
        """Say what of it no known words come close to."""
        reasons.append(reason)
        return Result("Recorded.")

    with tempfile.TemporaryDirectory() as folder:
        instructions = f"{prompt_file('translator')}\n{GRAMMAR}\n"
        conversation = Conversation(Path(folder, "translator.json"), "translator", instructions, [submit, cannot])
        conversation.say(Result(text))
        conversation.ask(model, purse, MOST_TURNS, until=lambda: bool(found or reasons))
    if reasons or not found:
        reason = " ".join(reasons) or "It gave no usable answer."
        raise InputError(f"{model.name} could not translate the appearance {text!r}. {reason}\n{GRAMMAR}")
    return found[0]
