"""A reviewer who wrote none of the recipe, and sees none of its code. Each review is a new conversation."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace

from datafarm.agent.bench import Bench
from datafarm.agent.briefing import Words, prompt
from datafarm.agent.conversation import Conversation
from datafarm.agent.tools import Result
from datafarm.records import Record
from datafarm.workbench.pictures import filmstrips
from datafarm.workbench.scenes import first_frames
from datafarm.workbench.trying import Try
from datafarm.workspace.files import read_record, write_record


class Finding(Record):
    done: bool
    finding: str


type Review = Callable[[Sequence[Try], str], Finding]


def review(bench: Bench, step: Callable[[Conversation], None], runs: Sequence[Try], conditions: str) -> Finding:
    """A certificate's review is given no conditions, since they too may have missed what the request means."""
    about = (
        bench.folder.rig_hash(),
        bench.recipe(expert=bench.state.draft).hash,
        conditions,
        [run.seed for run in runs],
    )
    name = f"reviewer-{hashlib.sha256(repr(about).encode()).hexdigest()[:8]}"
    file = bench.folder.root / f"{name}.finding.json"

    def verdict(finding: Words, done: bool) -> Result:
        """Say what you saw in each rollout, and then whether every one of them does what was asked."""
        write_record(file, Finding(done=done, finding=finding))
        return Result("Recorded.")

    conversation = Conversation(bench.folder.root / f"{name}.json", "reviewer", prompt("reviewer"), [verdict])
    if not conversation.begun:
        conversation.say(_dossier(bench, runs, conditions))
    while (found := read_record(Finding, file)) is None:
        step(conversation)
    return found


def _dossier(bench: Bench, runs: Sequence[Try], conditions: str) -> Result:
    bench.need_looks()
    rig, folder = bench.rig(), bench.folder.rig_folder
    lines = [f"The request: {bench.instruction!r}", *[f"It was taken to mean: {conditions}"] * bool(conditions)]
    lines += [
        f"An earlier version was refused, so check that this is mended: {veto}" for veto in bench.state.vetoes.values()
    ]
    pictures = bench.host.run(first_frames, folder)
    for number, run in enumerate(runs, 1):
        assert run.rollout
        lines += ["", f"Rollout {number}, which will be labelled {run.rollout.instruction!r}:", run.account]
        for key, strip in bench.host.run(filmstrips, folder, run.rollout).items():
            if rig.cameras[key].fixed or number == 1:
                pictures.append(replace(strip, caption=f"Rollout {number}: {strip.caption}"))
    return Result("\n".join(lines), pictures)
