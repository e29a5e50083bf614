"""The tasks that make episodes, the dataset and the report."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd
from prefect import task

from datafarm.admission.verdict import Bounds, Verdict
from datafarm.appearance.record import Appearance
from datafarm.progress import Step
from datafarm.simulation.rollout import Rollout
from datafarm.tasks import filming, work
from datafarm.tasks.reports import write_reports
from datafarm.tasks.retries import retried
from datafarm.tasks.session import session
from datafarm.workbench.pairs import side_by_side
from datafarm.workspace.files import remove
from datafarm.workspace.generations import accept, delivered
from datafarm.workspace.job import Job
from datafarm.workspace.store import ROLLOUT_FILE, Outcome, Store

SIMULATION_LIMIT_S = 600
RENDER_LIMIT_S = 1800
CHUNK_LIMIT_S = 6 * 3600  # the first has the checkpoint to download
DATASET_LIMIT_S, DATASET_LIMIT_PER_EPISODE_S = 600, 5


@task(**retried(2), task_run_name="seed {seed}")
def attempt_episode(job: Job, seed: int, appearance: Appearance) -> tuple[Path, Outcome]:
    """Simulate, rollout gate, render, render gate, review. The evidence stays in the attempt's folder."""
    attempt = Store(job.folder).begin(seed)
    measured = session().farmers.run(work.simulate, job, seed, attempt, limit_s=SIMULATION_LIMIT_S)
    verdicts = [_judged("rollout", measured, attempt, None)]
    for stage in (_rendered, _reviewed) if session().request.reviewed else (_rendered,):
        if verdicts[-1].passed:
            verdicts.append(stage(job, attempt, appearance))
    rollout = attempt / ROLLOUT_FILE
    instruction = Rollout.load(rollout).instruction if rollout.exists() else job.instruction  # as its scene worded it
    return attempt, Outcome(
        seed=seed,
        instruction=instruction,
        renderer=job.renderer,
        appearance=appearance,
        hashes=job.hashes,
        verdicts=tuple(verdicts),
    )


def _judged(gate: str, measurements: pd.DataFrame, attempt: Path, bounds: Mapping[str, Bounds] | None) -> Verdict:
    measurements.to_csv(attempt / f"{gate}.csv", index=False)
    return session().gate(gate, measurements, bounds)


def _rendered(job: Job, attempt: Path, appearance: Appearance) -> Verdict:
    def judged(measure: Callable[..., pd.DataFrame], *span: slice) -> Verdict:
        measured = session().farmers.run(measure, job, attempt, appearance, *span, limit_s=RENDER_LIMIT_S)
        return _judged("render", measured, attempt, job.contract.bounds)

    for span in filming.chunks_of(job, Rollout.load(attempt / ROLLOUT_FILE)):
        for number in range(job.video.tries):
            session().painters.run(filming.paint_chunk, job, attempt, appearance, span, number, limit_s=CHUNK_LIMIT_S)
            if (verdict := judged(filming.measure_chunk, span)).passed:
                break
        else:
            return verdict
    return judged(filming.render)


def _reviewed(job: Job, attempt: Path, appearance: Appearance) -> Verdict:
    rollout, videos = Rollout.load(attempt / ROLLOUT_FILE), filming.videos_in(job, attempt)
    pairs = session().farmers.run(side_by_side, job.folder.rig_folder, rollout, videos, limit_s=RENDER_LIMIT_S)
    evidence = attempt / f"review-{rollout.seed}"
    if (verdict := session().asker.review(pairs, appearance, evidence)).passed:
        remove(evidence)
    return verdict


@task(**retried(2), task_run_name="{kind}")
def plant_fault(job: Job, seeds: Sequence[int], kind: str, number: int) -> pd.DataFrame | None:
    return session().farmers.run(filming.measure_fault, job, seeds, kind, number, limit_s=RENDER_LIMIT_S)


@task(**retried(2))
def deliver_dataset(job: Job, seeds: Sequence[int]) -> None:
    """Assemble, dataset gate, swap in."""
    if (origin := delivered(job.folder)) and (origin.seeds, origin.hashes) == (tuple(seeds), job.hashes):
        return
    session().progress(Step("Dataset"))
    limit_s = DATASET_LIMIT_S + DATASET_LIMIT_PER_EPISODE_S * len(seeds)
    candidate, measurements = session().pool.run(work.assemble, job, seeds, limit_s=limit_s)
    session().gate("dataset", measurements).require()
    accept(job.folder, candidate, measurements)
    session().progress(Step("Dataset", 1, 1))


@task(**retried(0))
def report(job: Job) -> None:
    write_reports(job, session().gate)
