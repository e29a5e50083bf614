"""What a command returns and prints."""

from collections import Counter
from pathlib import Path

from datafarm.admission.dataset import still_values
from datafarm.certification.certificate import Certificate
from datafarm.dataset.layout import Layout
from datafarm.records import Record
from datafarm.reporting.costs import Costs, costs_of
from datafarm.rig import Guess
from datafarm.workspace.files import read_record
from datafarm.workspace.folder import Folder
from datafarm.workspace.generations import delivered
from datafarm.workspace.planning import merged_request
from datafarm.workspace.spending import Ledger, Spent
from datafarm.workspace.store import Store

CAUSES_SHOWN, APPEARANCES_SHOWN = 3, 7


class Score(Record):
    successes: int
    trials: int
    lower_bound: float


class Summary(Record):
    workspace: Path
    guesses: tuple[Guess, ...]
    guesses_picture: Path
    left_out: tuple[str, ...]
    """The recording's features that the dataset does not have."""
    instruction: str | None
    certificate: Score | None
    caveats: tuple[str, ...]
    """Props that are assumed, and constraints that stand in for contact."""
    spent: dict[str, Spent]
    """On models, by role, over the workspace's life."""
    costs: Costs | None
    admitted: int
    rejected: int
    dropped: int
    """By the user, after they were admitted. They are not counted in `admitted`."""
    rejections: dict[str, int]
    """By cause. An attempt can have several."""
    dataset: Path | None
    episodes: int
    """In the dataset."""
    frames: int
    appearances: dict[str, int]
    """How many of the dataset's episodes have each."""
    still_values: tuple[str, ...]
    """Those that barely move, whose statistics were widened to be safe to divide by."""
    report: Path | None
    set_aside: Path | None
    """Where this run moved earlier work that no longer holds."""

    def guesses_text(self) -> str:
        lines = [f"  {guess.key}: {guess.finding}" for guess in self.guesses]
        heading = (
            f"Check these guesses in {self.guesses_picture}. "
            f"To override one, put its key in {self.workspace / 'request.yaml'}, with lengths in metres."
        )
        return "\n".join([heading, *lines])

    def text(self) -> str:
        lines = [] if self.dataset else [self.guesses_text()]
        if self.instruction:
            lines.append(f"Instruction: {self.instruction}")
        if score := self.certificate:
            lines.append(
                f"Certificate: {score.successes} of {score.trials} trials, lower bound {score.lower_bound:.2f}"
            )
            lines += [f"  {caveat}" for caveat in self.caveats]
            lines.append(
                f"Attempts: {self.admitted} admitted, {self.rejected} rejected"
                + f", {self.dropped} dropped" * bool(self.dropped)
            )
            lines += [f"  {count} at {cause}" for cause, count in list(self.rejections.items())[:CAUSES_SHOWN]]
        if self.spent:
            roles = ", ".join(f"{role} ${spent.usd:.2f}" for role, spent in self.spent.items())
            lines.append(f"Spent on models: ${sum(spent.usd for spent in self.spent.values()):.2f} ({roles})")
        if self.costs:
            lines.append(self.costs.text())
        if self.left_out:
            lines.append(f"Features left out: {', '.join(self.left_out)}")
        if self.still_values:
            lines.append(f"Barely moving, so their statistics were widened: {', '.join(self.still_values)}")
        if self.dataset:
            lines.append(f"Dataset: {self.dataset} ({self.episodes} episodes, {self.frames} frames)")
        if set(self.appearances) - {"original"}:
            shown = [f"{count} {text}" for text, count in list(self.appearances.items())[:APPEARANCES_SHOWN]]
            others = sum(list(self.appearances.values())[APPEARANCES_SHOWN:])
            lines.append(f"Appearances: {'; '.join(shown)}" + f"; {others} in others" * bool(others))
        if self.report:
            lines.append(f"Report: {self.report}")
        return "\n".join(lines)


def summarize(folder: Folder, set_aside: Path | None = None) -> Summary:
    rig, plan, origin, store = folder.rig(), folder.plan(), delivered(folder), Store(folder)
    certificate = read_record(Certificate, folder.certificate_file)
    verdicts = [store.outcome(seed, admitted=False).verdicts[-1] for seed in store.rejected_seeds()]
    causes = Counter(f"{verdict.gate}: {cause}" for verdict in verdicts for cause in verdict.causes)
    return Summary(
        workspace=folder.root,
        guesses=rig.guesses,
        guesses_picture=folder.guesses_picture,
        left_out=rig.left_out,
        instruction=plan.instruction if plan else None,
        certificate=Score(**certificate.model_dump(include=set(Score.model_fields))) if certificate else None,
        caveats=certificate.caveats() if certificate else (),
        spent=Ledger.load(folder.spending_file).by_role(),
        costs=costs_of(folder, merged_request(folder, {}).rates) if folder.effort_file.exists() else None,
        admitted=len(store.admitted_seeds()),
        rejected=len(verdicts),
        dropped=len(store.dropped_seeds()),
        rejections=dict(causes.most_common()),
        dataset=folder.dataset if origin else None,
        episodes=len(origin.seeds) if origin else 0,
        appearances=dict(Counter(origin.appearances or ["original"] * len(origin.seeds)).most_common())
        if origin
        else {},
        frames=origin.frames if origin else 0,
        still_values=tuple(still_values(folder.dataset, Layout.of(rig))) if origin else (),
        report=folder.report_file if folder.report_file.exists() else None,
        set_aside=set_aside,
    )
