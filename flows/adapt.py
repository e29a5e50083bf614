"""The adapt flow, and its first half alone. Both work in the workspace's draft; see `commands`."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import batched
from pathlib import Path

import pandas as pd
from prefect import flow, unmapped

from datafarm.admission.verdict import Bounds
from datafarm.appearance.mix import Mix
from datafarm.certification.certificate import unseen_seeds
from datafarm.certification.trials import Trial
from datafarm.expectations.gate import run_gate
from datafarm.flows.farm import admit_episodes
from datafarm.progress import Step
from datafarm.rendering.faults import FAULTS
from datafarm.request import Request
from datafarm.tasks.adapting import check_recipe, find_tabletop, fit_looks, ground_rig, sign_certificate, try_expert
from datafarm.tasks.farming import plant_fault
from datafarm.tasks.session import session, stopping_on_error
from datafarm.workspace.effort import book
from datafarm.workspace.files import write_record
from datafarm.workspace.folder import Source
from datafarm.workspace.job import Cast, Job
from datafarm.workspace.store import Store
from datafarm.workspace.workspace import Workspace

TRIALS_PER_TASK = 5
PILOT_EPISODES = 4
PILOT_COLLAPSE = (8, 12)
RETRIALS = 5


@flow
def ground(work: Path, request: Request, source: Source) -> None:
    with stopping_on_error():
        # The cameras alone are better than nothing, and no match for a whole rig with its episodes.
        kept = Workspace(work).source()
        ground_rig(Workspace(work).draft, request, source, needs_things=bool(kept and kept.whole))


@flow
def adapt(work: Path, request: Request, source: Source, mix: Mix) -> None:
    workspace = Workspace(work)
    draft = workspace.draft
    with stopping_on_error():
        ground_rig(draft, request, source)
        book(draft, session().meter.take(), adapting=True)  # a kill keeps the stage, so its cost is kept too
        cast = Cast(draft, request)
        looks = fit_looks.submit(draft, request, source)
        tabletop = find_tabletop.submit(draft, request, wait_for=[looks])  # type: ignore[call-overload]
        certify(cast, workspace)
        looks.result()
        tabletop.result()
        book(draft, session().meter.take(), adapting=True)
        pilot(Job(draft, request), workspace, mix, request.seed)


def certify(cast: Cast, workspace: Workspace) -> None:
    if certificate := cast.certificate_in(workspace) or cast.certificate_in(cast.folder):
        certificate.save(cast.folder.certificate_file)
        return
    seeds = unseen_seeds(cast.subject, cast.folder.ledger_folder)
    session().progress(Step("Certifying", 0, len(seeds)))
    checks = check_recipe.submit(cast)
    trials: list[Trial] = []
    for batch in try_expert.map(unmapped(cast), list(batched(seeds, TRIALS_PER_TASK))):
        trials += batch.result()
        session().progress(Step("Certifying", len(trials), len(seeds)))
    sign_certificate(cast, checks.result(), trials)


def pilot(job: Job, workspace: Workspace, mix: Mix, first_seed: int) -> None:
    """A few episodes go through every gate, and tighten the contract. They count as the first of the dataset."""
    if (contract := job.piloted_in(workspace)) is None or not contract.planted:
        seeds = admit_episodes("Pilot", job, mix, PILOT_EPISODES, first_seed, PILOT_COLLAPSE)
        store = Store(job.folder)
        tables = [pd.read_csv(store.path(seed) / "render.csv").assign(seed=seed) for seed in seeds]
        contract = (contract or job.contract).tightened(pd.concat(tables, ignore_index=True))
        contract = contract.but(planted=plant_faults(job, seeds, contract.bounds))
    contract.save(job.folder.contract_file)
    write_record(job.folder.plan_file, job.plan.but(hashes=job.hashes))


def plant_faults(job: Job, seeds: list[int], bounds: Mapping[str, Bounds]) -> dict[str, tuple[int, int]]:
    """Each kind once, and one that gets through several times more. The gate must catch most of each."""
    caught: dict[str, list[bool]] = defaultdict(list)
    orders = [(kind, number) for number, kind in enumerate(FAULTS)]
    for _ in range(2):
        session().progress(Step("Planting faults"))
        rows = plant_fault.map(unmapped(job), unmapped(seeds), *zip(*orders, strict=True)).result()
        if planted := [(kind, row) for (kind, _), row in zip(orders, rows, strict=True) if row is not None]:
            # Without the user's own expectations, which could fail a row for no fault of it.
            failed = run_gate("render", pd.concat(row for _, row in planted), bounds).failed_rows
            for at, (kind, _) in enumerate(planted):
                caught[kind].append(at in failed)
        if not (
            orders := [(kind, len(FAULTS) + n) for kind in caught if not all(caught[kind]) for n in range(RETRIALS)]
        ):
            break
    table = pd.DataFrame([{"fault": kind, "caught_share": sum(hits) / len(hits)} for kind, hits in caught.items()])
    session().gate("pilot", table).require()
    session().progress(Step("Planting faults", 1, 1))
    return {kind: (sum(hits), len(hits)) for kind, hits in caught.items()}
