"""python -m benchmarks.recipes WORK [--recipes NAME ...]"""

import time
from pathlib import Path

import cyclopts
import numpy as np

from datafarm.authoring.matching import OWN_PROPS
from datafarm.authoring.recipe import load_recipe
from datafarm.certification.certificate import measure_certificate, subject_of, unseen_seeds, weigh
from datafarm.certification.checks import run_checks
from datafarm.certification.trials import run_trial
from datafarm.expectations.gate import run_gate
from datafarm.rig import Rig


def main(work: Path, *, recipes: tuple[str, ...] = tuple(OWN_PROPS)) -> None:
    """Certify built-in recipes on a workspace's rig, as `datafarm adapt` would, and print a row for each.

    The workspace is only read.
    """
    rig, no_ledger = Rig.load(work / "rig"), work / "no ledger"
    for name in recipes:
        started_s, recipe, sentence = time.process_time(), load_recipe(name), OWN_PROPS[name]
        subject = subject_of(rig, recipe, sentence)
        trials = [run_trial(rig, recipe, sentence, seed) for seed in unseen_seeds(subject, no_ledger)]
        certificate = weigh(rig, subject, run_checks(rig, recipe, sentence), trials, run_gate, no_ledger)
        verdict = run_gate("certificate", measure_certificate(certificate))
        spots = 100 * np.vstack([spots for trial in trials for spots in trial.starts.values()])
        ranges = " | ".join(
            f"{low:.0f} to {high:.0f}" for low, high in zip(spots.min(axis=0), spots.max(axis=0), strict=True)
        )
        print(f"| {name} | {certificate.successes} | {certificate.coverage:.0%} | {ranges} |", end=" ")
        print(f"{'certified' if verdict.passed else 'REFUSED'} | {time.process_time() - started_s:.0f} s |")
        faults = [f"{check.name}: {check.fault}" for check in certificate.checks if check.fault]
        print(
            *(f"    {line}" for line in (*certificate.caveats(), *certificate.rounds[-1].causes, *faults)),
            sep="\n",
            flush=True,
        )


if __name__ == "__main__":
    cyclopts.run(main)
