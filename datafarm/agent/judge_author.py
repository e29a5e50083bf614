"""The judge author's tools. Their docstrings are written to the model."""

from collections.abc import Iterable

from datafarm.agent.bench import Bench, Note
from datafarm.agent.briefing import Code, Words
from datafarm.agent.tools import Result
from datafarm.certification.checks import Check
from datafarm.errors import InputError
from datafarm.workbench.scenes import check_judge


class JudgeAuthor:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.tools = (self.submit, self.dispute)

    def opening(self) -> str:
        return f"The request: {self._bench.instruction!r}"

    def submit(self, code: Code) -> Result:
        """Try judge.py on the scene's goal states and near misses. It is frozen once it gets them all right."""
        bench = self._bench
        if wrong := self.mistakes(code):
            return Result(f"Not accepted.\n{wrong}")
        bench.pass_on("expert", sources=bench.with_source("judge", code))
        return Result("Frozen. You will hear again only if it is shown to be wrong.")

    def dispute(self, reason: Words) -> Result:
        """Send the work back to the scene's author, if a state or a sabotage contradicts the conditions."""
        again = Note(to="judge", text="The scene's author has answered your objection. Submit again.")
        self._bench.pass_on("scene", Note(to="scene", text=f"The judge's author objects: {reason}"), again)
        return Result("Sent back.")

    def mistakes(self, code: str) -> str:
        bench = self._bench
        try:
            return evidence(bench.host.run(check_judge, bench.rig(), bench.recipe(judge=code), bench.instruction))
        except InputError as error:
            return str(error)


def evidence(checks: Iterable[Check]) -> str:
    """Of each fault, once."""
    faults = {(check.kind, check.name): check for check in checks if check.fault}
    return "\n\n".join(f"{c.kind} {c.name!r}: {c.fault}.\n{c.evidence}".strip() for c in faults.values())
