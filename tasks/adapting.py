"""The tasks that adapt a draft. Each returns at once if its result is there."""

from collections.abc import Sequence

from prefect import task

from datafarm.certification.certificate import sign
from datafarm.certification.checks import Check, run_checks
from datafarm.certification.trials import Trial
from datafarm.progress import Step
from datafarm.request import Request
from datafarm.tasks import work
from datafarm.tasks.retries import retried
from datafarm.tasks.session import session
from datafarm.workspace.files import remove, write_record
from datafarm.workspace.folder import Folder, Source
from datafarm.workspace.job import Cast

GROUNDING_LIMIT_S = 3600
LOOKS_LIMIT_S = 3600
TRIALS_LIMIT_S = 1800


@task(**retried(1))
def ground_rig(draft: Folder, request: Request, source: Source, needs_things: bool = True) -> None:
    if draft.source():
        return
    progress = session().progress
    progress(Step("Grounding"))
    draft.rig_folder.mkdir(exist_ok=True)
    for entry in set(draft.rig_folder.iterdir()) - {draft.cameras_file}:
        remove(entry)
    session().pool.run(
        work.ground_rig,
        request,
        draft.rig_folder,
        needs_things,
        limit_s=GROUNDING_LIMIT_S,
        gate=session().gate,
        progress=lambda note: progress(Step("Grounding", note=note)),
    )
    write_record(draft.source_file, source.but(looks_rig_hash=None, whole=bool(draft.rig().things)))
    progress(Step("Grounding", 1, 1))


@task(**retried(1))
def fit_looks(draft: Folder, request: Request, source: Source) -> None:
    if draft.has_looks():
        return
    session().progress(Step("Fitting the looks"))
    write_record(draft.source_file, source.but(looks_rig_hash=None))
    remove(draft.tabletop_file)
    session().pool.run(work.fit_rig_looks, request, draft.rig_folder, limit_s=LOOKS_LIMIT_S)
    write_record(draft.source_file, source.but(looks_rig_hash=draft.rig_hash()))
    session().progress(Step("Fitting the looks", 1, 1))


@task(**retried(1))
def find_tabletop(draft: Folder, request: Request) -> None:
    if request.renderer != "sim" and not draft.tabletop_file.exists():
        session().pool.run(work.fit_rig_tabletops, draft.rig_folder, limit_s=GROUNDING_LIMIT_S)


@task(**retried(2))
def check_recipe(cast: Cast) -> list[Check]:
    return session().pool.run(run_checks, cast.rig, cast.recipe, cast.instruction, limit_s=TRIALS_LIMIT_S)


@task(**retried(2))
def try_expert(cast: Cast, seeds: Sequence[int]) -> list[Trial]:
    return session().pool.run(work.run_trials, cast, seeds, limit_s=TRIALS_LIMIT_S)


@task(**retried(0))
def sign_certificate(cast: Cast, checks: list[Check], trials: list[Trial]) -> None:
    certificate = sign(cast.rig, cast.subject, checks, trials, session().gate, cast.folder.ledger_folder)
    certificate.save(cast.folder.certificate_file)
