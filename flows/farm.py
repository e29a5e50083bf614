"""The farm flow. The caller holds the workspace's lock and a session; see `commands`."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from prefect import flow, unmapped
from prefect.futures import PrefectFuture, as_completed

from datafarm.appearance.mix import Mix
from datafarm.appearance.record import Appearance
from datafarm.errors import DataFarmError, InputError
from datafarm.progress import Step
from datafarm.request import Request
from datafarm.tasks.farming import attempt_episode, deliver_dataset, report
from datafarm.tasks.pool import WorkerFault
from datafarm.tasks.session import session, stopping_on_error
from datafarm.workspace.effort import Effort, book
from datafarm.workspace.folder import Folder
from datafarm.workspace.job import Job
from datafarm.workspace.rounds import begin_round
from datafarm.workspace.runs import Logbook, logged
from datafarm.workspace.store import Outcome, Store
from datafarm.workspace.tally import Tally

COLLAPSE = (17, 20)


@flow
def farm(work: Path, request: Request, mix: Mix) -> None:
    """Make what is missing of `request.episodes`, and deliver them as the dataset."""
    with stopping_on_error():
        if (job := Job.resume(Folder(work), request)) is None:
            raise InputError(f"The rig or recipe in {work} changed after it was certified. Run the command again.")
        try:
            with logged(job.folder, session().farmers.size) as logbook:
                seeds = admit_episodes("Episodes", job, mix, request.episodes, request.seed, COLLAPSE, logbook)
                deliver_dataset(job, seeds)
            book(job.folder, session().meter.take(), adapting=False)
        except (DataFarmError, OSError):
            with suppress(OSError):
                report(job)  # the morning's reader must hear of it
            raise
        report(job)


def admit_episodes(
    stage: str,
    job: Job,
    mix: Mix,
    total: int,
    first_seed: int,
    collapse: tuple[int, int],
    logbook: Logbook | None = None,
) -> list[int]:
    """Maps attempts over new seeds until `total` are admitted, and returns the first `total` admitted seeds.

    A pilot has no `logbook`.
    """
    store = Store(job.folder)
    store.clear_attempts()
    admitted = {seed: store.outcome(seed).appearance for seed in store.admitted_seeds()}
    tally = Tally(
        total - len(admitted), first_seed, [*admitted, *store.rejected_seeds(), *store.dropped_seeds()], collapse
    )
    objects = [thing.colour for thing in job.rig.things if thing.role != "other"]

    def show() -> None:
        note = f"{tally.rejected} rejected" * bool(tally.rejected)
        session().progress(Step(stage, total - tally.missing, total, note))

    show()
    while tally.missing:
        seeds, rejected = begin_round(job.folder, tally)
        for finished in _attempts(job, mix.deal(seeds, admitted | rejected, objects)):
            try:
                attempt, outcome = finished.result()
            except WorkerFault as fault:
                tally.count_fault(fault)
                continue
            store.settle(attempt, outcome)
            book(job.folder, session().meter.take() + _yield_of(job, outcome), adapting=logbook is None)
            if outcome.admitted:
                admitted[outcome.seed] = outcome.appearance
            if logbook:
                logbook.count(outcome.admitted)
            tally.count(outcome)
            show()
        job.folder.round_file.unlink()
    store.clear_attempts()
    return store.admitted_seeds()[:total]


def _yield_of(job: Job, outcome: Outcome) -> Effort:
    store = Store(job.folder)
    disk_bytes = sum(path.stat().st_size for path in store.path(outcome.seed, outcome.admitted).rglob("*"))
    frames = store.episode(outcome.seed, job.hashes).length if outcome.admitted else 0
    return Effort(admitted=int(outcome.admitted), data_s=frames / job.rig.fps, disk_bytes=disk_bytes)


def _attempts(job: Job, dealt: Iterator[tuple[int, Appearance]]) -> Iterator[PrefectFuture[tuple[Path, Outcome]]]:
    """As they finish. One more runs than there are workers, so that none waits while a gate decides."""
    running: list[PrefectFuture[tuple[Path, Outcome]]] = []
    workers = session().painters if job.renderer == "video" else session().farmers
    while True:
        if more := list(islice(dealt, max(workers.size + 1 - len(running), 0))):
            running += attempt_episode.map(unmapped(job), *zip(*more, strict=True))
        if not running:
            return
        running.remove(finished := next(as_completed(running)))
        yield finished
