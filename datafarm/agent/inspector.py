"""A vision model that compares an episode's videos with the simulator's pictures. It can only reject."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import StrictBool

from datafarm.admission.verdict import Verdict
from datafarm.agent.briefing import Words, prompt_file
from datafarm.agent.conversation import Conversation, NoAnswer
from datafarm.agent.model import Model
from datafarm.agent.tools import Result
from datafarm.appearance.record import Appearance
from datafarm.workbench.pictures import Picture
from datafarm.workspace.spending import Purse

MOST_TURNS = 2
LIES, UNREADABLE = "The reviewer saw the pictures contradict the simulator", "The reviewer gave no readable verdict"


def inspect(pairs: Sequence[Picture], appearance: Appearance, folder: Path, model: Model, purse: Purse) -> Verdict:
    """Leaves its transcript and pictures in the new `folder`."""
    findings: list[tuple[bool, str]] = []

    def verdict(finding: Words, faithful: StrictBool) -> Result:
        """Say what differs between the two sides, and then whether every render is faithful to the simulator."""
        findings.append((faithful, finding))
        return Result("Recorded.")

    folder.mkdir()
    conversation = Conversation(folder / "inspector.json", "render reviewer", prompt_file("inspector"), [verdict])
    conversation.say(Result(f"The appearance that was asked for: {appearance.text!r}", pairs))
    with suppress(NoAnswer):
        conversation.ask(model, purse, MOST_TURNS, until=lambda: bool(findings))
    if not findings:
        return Verdict(gate="review", causes=(UNREADABLE,), reasons=(f"{UNREADABLE}.",))
    faults = [f"{LIES}: {finding}" for faithful, finding in findings if not faithful][:1]
    return Verdict(gate="review", causes=(LIES,) * len(faults), reasons=tuple(faults))
