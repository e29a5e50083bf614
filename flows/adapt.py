"""The adapt flow, and its first half alone. Both work in the workspace's draft; see `commands`."""

from itertools import batched
from pathlib import Path

import pandas as pd
from prefect import flow, unmapped

from datafarm.certification.certificate import unseen_seeds
from datafarm.certification.trials import Trial
from datafarm.flows.farm import admit_episodes
from datafarm.progress import Step
from datafarm.request import Request
from datafarm.tasks.adapting import check_recipe, fit_looks, ground_rig, sign_certificate, try_expert
from datafarm.tasks.session import session, stopping_on_error
from datafarm.workspace.files import write_record
from datafarm.workspace.folder import Source
from datafarm.workspace.job import Cast, Job
from datafarm.workspace.store import Store
from datafarm.workspace.workspace import Workspace

TRIALS_PER_TASK = 5
PILOT_EPISODES = 4
PILOT_COLLAPSE = (8, 12)


@flow
def ground(work: Path, request: Request, source: Source) -> None:
    with stopping_on_error():
        ground_rig(Workspace(work).draft, request, source)


@flow
def adapt(work: Path, request: Request, source: Source) -> None:
    workspace = Workspace(work)
    draft = workspace.draft
    with stopping_on_error():
        ground_rig(draft, request, source)
        cast = Cast(draft, request)
        looks = fit_looks.submit(draft, request, source)
        certify(cast, workspace)
        looks.result()
        pilot(Job(draft, request), workspace, request.seed)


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


def pilot(job: Job, workspace: Workspace, first_seed: int) -> None:
    """A few episodes go through every gate, and tighten the contract. They count as the first of the dataset."""
    if (contract := job.piloted_in(workspace)) is None:
        seeds = admit_episodes("Pilot", job, PILOT_EPISODES, first_seed, PILOT_COLLAPSE)
        store = Store(job.folder)
        contract = job.contract.tightened(pd.concat(pd.read_csv(store.path(seed) / "render.csv") for seed in seeds))
    contract.save(job.folder.contract_file)
    write_record(job.folder.plan_file, job.plan.but(hashes=job.hashes))
