"""What `datafarm try` returns and prints."""

from pathlib import Path

from datafarm.certification.checks import Check
from datafarm.records import Record

STAGES_SHOWN = 3


class Tried(Record):
    seed: int
    faults: tuple[str, ...]
    """None if it passed."""
    stages: list[str]
    judge_printed: str


class Tries(Record):
    tries: list[Tried]
    checks: int
    failed_checks: list[Check]
    pictures: Path

    def text(self) -> str:
        failed, lines = [each for each in self.tries if each.faults], []
        for each in self.tries:
            lines.append(f"Seed {each.seed}: {' '.join(each.faults) or 'passed'}")
            if each in (failed[:STAGES_SHOWN] or self.tries[:1]):
                judge = [f"the judge printed: {each.judge_printed}"] * bool(each.judge_printed)
                lines += [f"  {line}" for line in (*each.stages, *judge)]
        for check in {(check.kind, check.name): check for check in self.failed_checks}.values():
            lines += [f"Failed {check.kind} check, {check.name}: {check.fault}."]
            lines += [f"  {line}" for line in check.evidence.splitlines()]
            lines += ["  Mend judge.py, or scene.py if the judge is right."] * bool(check.evidence)
        passed = f"{len(self.tries) - len(failed)} of {len(self.tries)} seeds"
        checks = f"{self.checks - len(self.failed_checks)} of {self.checks} checks"
        return "\n".join([*lines, f"Passed: {passed}, {checks}", f"Pictures: {self.pictures}"])
