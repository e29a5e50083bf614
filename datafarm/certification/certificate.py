"""The certificate, and the ledger of attempts that it pools."""

import hashlib
from collections import Counter
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd

from datafarm.admission.verdict import Gate
from datafarm.authoring.recipe import Recipe
from datafarm.certification.checks import KINDS, Check
from datafarm.certification.trials import Trial, coverage
from datafarm.colours import colour_name
from datafarm.comparison import wilson
from datafarm.errors import GateRefusal
from datafarm.records import Record, Vector3
from datafarm.rig import Rig
from datafarm.simulation.cloths import TIE_NOTE

TRIALS = 100
FIRST_SEED = 2**40  # above any that the farm or an author uses
FAULTS_SHOWN = 4


class Subject(Record):
    """What a certificate is about. It is void for any other."""

    rig_hash: str
    recipe_hash: str
    instruction_hash: str

    @property
    def key(self) -> str:
        return _hash(self.model_dump_json())


class Round(Record):
    """One attempt at a certificate, as the ledger keeps it."""

    successes: int
    trials: int
    failed_seeds: tuple[int, ...]
    causes: tuple[str, ...]


class Review(Record):
    """A model that wrote none of the recipe saw the request done in pictures of these passing trials."""

    model: str
    seeds: tuple[int, ...]
    finding: str


class AssumedProp(Record):
    """One that the recipe made, because the recording lacks it."""

    name: str
    source: Literal["assumed"] = "assumed"
    kinds: tuple[str, ...]
    colours: tuple[str, ...]
    least_m: Vector3
    most_m: Vector3
    """The range of its sizes in the trials."""

    def text(self) -> str:
        sides = (
            dict.fromkeys(f"{1000 * end:.0f}" for end in ends) for ends in zip(self.least_m, self.most_m, strict=True)
        )
        size = " x ".join("-".join(side) for side in sides)
        return f"{self.name} ({' or '.join(self.kinds)}, {size} mm, {'/'.join(self.colours)})"


class Certificate(Record):
    subject: Subject
    successes: int
    trials: int
    lower_bound: float
    """Of Wilson's 95% interval for the rate of success. These three figures pool all rounds."""
    coverage: float
    """The share of the workspace that the last round's successes cover."""
    workspace_m2: float
    rounds: tuple[Round, ...]
    checks: tuple[Check, ...]
    review: Review | None = None
    """Of a recipe that the agent wrote."""
    assumed_props: tuple[AssumedProp, ...] = ()
    constraints: tuple[str, ...] = ()
    """Where the simulation holds something by other means than contact."""

    def caveats(self) -> list[str]:
        props = "; ".join(prop.text() for prop in self.assumed_props)
        told = f"The recording lacks these, so their shapes and looks are assumed, and yours must be alike: {props}."
        return [told] * bool(props) + list(self.constraints)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def save(self, path: Path) -> None:
        _write(path, self)


def subject_of(rig: Rig, recipe: Recipe, instruction: str) -> Subject:
    return Subject(rig_hash=_hash(rig.model_dump_json()), recipe_hash=recipe.hash, instruction_hash=_hash(instruction))


def unseen_seeds(subject: Subject, ledger: Path) -> list[int]:
    """The next round's seeds. They follow from the hashes, so any edit of the recipe draws others."""
    first = FIRST_SEED + int(subject.key[:12], 16) + TRIALS * len(_rounds(subject, ledger))
    return list(range(first, first + TRIALS))


def weigh(
    rig: Rig, subject: Subject, checks: list[Check], trials: list[Trial], gate: Gate, ledger: Path
) -> Certificate:
    """This round's evidence, pooled with the ledger's. It is no certificate until `require` passes it.

    A trial is a success only if it passes the rollout gate, which includes the judge and the audit.
    """
    if sorted(trial.seed for trial in trials) != unseen_seeds(subject, ledger):
        raise ValueError("the trials are not those of unseen_seeds()")
    rows = [{"seed": trial.seed, "failure": trial.failure, **trial.measurements} for trial in trials]
    verdict = gate("rollout", pd.DataFrame(rows))
    failed = {trials[row].seed for row in verdict.failed_rows}
    passed = [trial for trial in trials if trial.seed not in failed]
    gave_up = Counter(trial.failure for trial in trials if trial.failure)
    causes = (*verdict.causes, *(f"{failure} ({count} times)" for failure, count in gave_up.most_common(FAULTS_SHOWN)))
    latest = Round(successes=len(passed), trials=len(trials), failed_seeds=tuple(sorted(failed)), causes=causes)
    rounds = (*_rounds(subject, ledger), latest)
    successes, total = sum(each.successes for each in rounds), sum(each.trials for each in rounds)
    share, area_m2 = coverage(rig, [trial.starts for trial in passed])
    return Certificate(
        subject=subject,
        successes=successes,
        trials=total,
        lower_bound=lower_bound(successes, total),
        coverage=share,
        workspace_m2=area_m2,
        rounds=rounds,
        checks=tuple(checks),
        assumed_props=_assumed_props(trials),
        constraints=[TIE_NOTE] * any(trial.has_cloth for trial in trials),
    )


def _assumed_props(trials: list[Trial]) -> list[AssumedProp]:
    found = []
    for name in dict.fromkeys(name for trial in trials for name in trial.made):
        props = [trial.made[name] for trial in trials if name in trial.made]
        sizes, kinds = np.array([prop.shape.size_m for prop in props]), sorted({prop.shape.kind for prop in props})
        colours = sorted({colour_name(prop.colour) for prop in props})
        found.append(
            AssumedProp(name=name, kinds=kinds, colours=colours, least_m=sizes.min(axis=0), most_m=sizes.max(axis=0))
        )
    return found


def enter(certificate: Certificate, ledger: Path) -> None:
    _write(ledger / certificate.subject.key / f"{len(certificate.rounds):04}.json", certificate.rounds[-1])


def require(certificate: Certificate, gate: Gate) -> None:
    if not (verdict := gate("certificate", measure_certificate(certificate))).passed:
        faults = list(dict.fromkeys(f"{check.name}: {check.fault}." for check in certificate.checks if check.fault))
        score = f"The expert succeeded in {certificate.successes} of {certificate.trials} trials."
        score = " ".join([score, *(f"{cause}." for cause in certificate.rounds[-1].causes)])
        raise GateRefusal(
            "\n- ".join(["The certificate gate refused:", *verdict.reasons, *faults[:FAULTS_SHOWN], score])
        )


def sign(rig: Rig, subject: Subject, checks: list[Check], trials: list[Trial], gate: Gate, ledger: Path) -> Certificate:
    certificate = weigh(rig, subject, checks, trials, gate, ledger)
    enter(certificate, ledger)
    require(certificate, gate)
    return certificate


def measure_certificate(certificate: Certificate) -> pd.DataFrame:
    row = certificate.model_dump(include={"successes", "trials", "lower_bound", "coverage"})
    for kind in KINDS:
        faults = [check.fault for check in certificate.checks if check.kind == kind]
        row |= {f"{kind}_checks": len(faults), f"{kind}_failures": sum(map(bool, faults))}
    return pd.DataFrame([row])


def lower_bound(successes: int, trials: int) -> float:
    return wilson(successes, trials)[0]


def upper_bound(successes: int, trials: int) -> float:
    return wilson(successes, trials)[1]


def _rounds(subject: Subject, ledger: Path) -> list[Round]:
    return [Round.model_validate_json(file.read_bytes()) for file in sorted((ledger / subject.key).glob("*.json"))]


def _write(path: Path, record: Record) -> None:
    """Whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(record.model_dump_json(indent=1), encoding="utf-8")
    partial.replace(path)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
