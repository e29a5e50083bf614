"""The expert author's tools. Their docstrings are written to the model.

Nothing here may carry the judge's code, its words or the certificate's seeds.
"""

from collections import defaultdict
from typing import Annotated

from pydantic import Field

from datafarm.agent.bench import Bench, Note
from datafarm.agent.briefing import Code, Words
from datafarm.agent.reviewer import Review
from datafarm.agent.tools import Result
from datafarm.errors import InputError
from datafarm.workbench.pictures import filmstrips
from datafarm.workbench.trying import FIRST_SEED, Try, faults, try_seed

SEEDS, SHOWN = 1000, 3

type Seed = Annotated[int, Field(ge=0, lt=SEEDS)]


class ExpertAuthor:
    def __init__(self, bench: Bench, review: Review) -> None:
        self._bench, self._review = bench, review
        self.tools = (self.try_expert, self.watch, self.submit, self.appeal, self.dispute)

    def opening(self) -> str:
        return f"The request: {self._bench.instruction!r}"

    def try_expert(
        self, code: Code | None = None, first_seed: Seed = 0, count: Annotated[int, Field(ge=1, le=60)] = 12
    ) -> Result:
        """Run an expert.py, or else the last one, on development seeds. Says which pass, and how some failures went."""
        bench = self._bench
        if code:
            bench.update(draft=code)
        runs = self._runs(range(first_seed, first_seed + count))
        failed = [(run, reasons) for run in runs if (reasons := self._faults(run))]
        by_cause: dict[str, list[tuple[Try, str]]] = defaultdict(list)
        for run, reasons in failed:
            by_cause["".join(filter(str.isalpha, reasons))].append((run, reasons))
        lines = [f"{len(runs) - len(failed)} of {len(runs)} passed."]
        lines += [f"Seeds {[run.seed - FIRST_SEED for run, _ in same]}: {same[0][1]}" for same in by_cause.values()]
        for run in [same[0][0] for same in by_cause.values()][:SHOWN] or runs[:1]:
            lines += ["", f"Seed {run.seed - FIRST_SEED}:", *run.stages]
        return Result("\n".join(lines))

    def watch(self, seed: Seed, camera: str | None = None, span_s: tuple[float, float] | None = None) -> Result:
        """Stages and pictures of the last expert on one seed: in every camera or one, over all of it or a span."""
        bench, (run,) = self._bench, self._runs([seed])
        text = "\n".join([self._faults(run) or "Passed.", *run.stages])
        if run.rollout is None:
            return Result(text)
        bench.need_looks()
        strips = bench.host.run(filmstrips, bench.folder.rig_folder, run.rollout, span_s)
        return Result(
            text, [strip for key, strip in strips.items() if camera and key.endswith(camera)] or [*strips.values()]
        )

    def submit(self) -> Result:
        """Have the last expert certified, on 100 layouts that you have never seen."""
        self._bench.pass_on("certify", sources=self._bench.with_source("expert", self._draft()))
        return Result("Submitted. You will hear again if it is not certified.")

    def appeal(self, seed: Seed) -> Result:
        """Have a reviewer look at a seed on which the last expert meets the conditions, but the judge fails it."""
        bench, (run,) = self._bench, self._runs([seed])
        if run.failure or run.measurements["judged"]:
            return Result("There is nothing to appeal: that rollout broke off, or the judge passed it.")
        verdict = self._review([run], bench.state.conditions)
        if not verdict.done:
            return Result(f"The reviewer agrees that the task was not done: {verdict.finding}")
        text = (
            f"You fail this rollout, in which a reviewer saw the conditions met: {verdict.finding}\n{run.account}\n"
            "Mend the judge if it is wrong, and otherwise submit it unchanged."
        )
        again = Note(to="expert", text="The judge's author has answered your appeal. Try again.")
        bench.pass_on("judge", Note(to="judge", text=text), again)
        return Result("The reviewer agrees with you, and the judge's author will see it.")

    def dispute(self, reason: Words) -> Result:
        """Send the work back to the scene's author, if this arm cannot do the task in layouts that the scene draws."""
        again = Note(to="expert", text="The scene's author has answered your objection. Try again.")
        self._bench.pass_on("scene", Note(to="scene", text=f"The expert's author objects: {reason}"), again)
        return Result("Sent back.")

    def _draft(self) -> str:
        if not self._bench.state.draft:
            raise InputError("There is no expert yet. Give try_expert() its code.")
        return self._bench.state.draft

    def _runs(self, seeds: range | list[int]) -> list[Try]:
        bench = self._bench
        rig, recipe = bench.rig(), bench.recipe(expert=self._draft())
        return bench.host.map(try_seed, [(rig, recipe, bench.instruction, FIRST_SEED + seed) for seed in seeds])

    def _faults(self, run: Try) -> str:
        if run.broken == "judge.py":
            return "The judge could not answer. If the rollout is a sound one, submit, and its author will mend it."
        return " ".join(faults(run, self._bench.host.gate))
