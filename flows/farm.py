"""The farm flow. The caller holds the workspace's lock and a session; see `commands`."""

from contextlib import suppress
from pathlib import Path

from prefect import flow, unmapped
from prefect.futures import PrefectFuture, as_completed

from datafarm.errors import DataFarmError, InputError
from datafarm.progress import Step
from datafarm.request import Request
from datafarm.tasks.farming import attempt_episode, deliver_dataset, report
from datafarm.tasks.pool import WorkerFault
from datafarm.tasks.session import session, stopping_on_error
from datafarm.workspace.folder import Folder
from datafarm.workspace.job import Job
from datafarm.workspace.runs import Logbook, logged
from datafarm.workspace.store import Outcome, Store
from datafarm.workspace.tally import Tally

COLLAPSE = (17, 20)


@flow
def farm(work: Path, request: Request) -> None:
    """Make what is missing of `request.episodes`, and deliver them as the dataset."""
    with stopping_on_error():
        if (job := Job.resume(Folder(work), request)) is None:
            raise InputError(f"The rig or recipe in {work} changed after it was certified. Run the command again.")
        try:
            with logged(job.folder, session().farmers.size) as logbook:
                deliver_dataset(job, admit_episodes("Episodes", job, request.episodes, request.seed, COLLAPSE, logbook))
        except (DataFarmError, OSError):
            with suppress(OSError):
                report(job)  # the morning's reader must hear of it
            raise
        report(job)


def admit_episodes(
    stage: str, job: Job, total: int, first_seed: int, collapse: tuple[int, int], logbook: Logbook | None = None
) -> list[int]:
    """Maps attempts over new seeds until `total` are admitted, and returns the first `total` admitted seeds."""
    store = Store(job.folder)
    store.clear_attempts()
    admitted = store.admitted_seeds()
    tally = Tally(
        total - len(admitted), first_seed, [*admitted, *store.rejected_seeds(), *store.dropped_seeds()], collapse
    )
    running: list[PrefectFuture[tuple[Path, Outcome]]] = []
    while True:
        session().progress(
            Step(stage, total - tally.missing, total, f"{tally.rejected} rejected" * bool(tally.rejected))
        )
        if not tally.missing:
            break
        # One more than the workers, so that none waits while a gate decides.
        running += attempt_episode.map(unmapped(job), tally.take_seeds(session().farmers.size + 1))
        finished = next(as_completed(running))
        running.remove(finished)
        try:
            attempt, outcome = finished.result()
        except WorkerFault as fault:
            tally.count_fault(fault)
        else:
            store.settle(attempt, outcome)
            if logbook:
                logbook.count(outcome.admitted)
            tally.count(outcome)
    store.clear_attempts()
    return store.admitted_seeds()[:total]
