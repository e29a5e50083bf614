"""What the doctor returns and prints."""

from pathlib import Path
from typing import Literal

from datafarm.records import Record


class Finding(Record):
    area: Literal["calibration", "control", "assets"]
    check: str
    ok: bool
    seen: str
    """What was measured, as a sentence."""
    mend: str
    """Empty if it is ok."""
    figures: dict[str, float]
    picture: Path


class Diagnosis(Record):
    recording: str
    episode: int
    ok: bool
    findings: tuple[Finding, ...]
    replays: dict[str, Path]
    """By camera: the real video, beside its joints put through the renderer."""
    report: Path

    def text(self) -> str:
        lines = []
        for finding in self.findings:
            lines.append(f"{'ok   ' if finding.ok else 'CHECK'} {finding.area}, {finding.check}: {finding.seen}")
            if not finding.ok:
                lines += [f"      {finding.mend}", f"      See {finding.picture}"]
        return "\n".join([*lines, f"The pictures, and the replay beside the real video: {self.report}"])
