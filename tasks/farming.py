"""The tasks that make episodes, the dataset and the report."""

from collections.abc import Sequence
from pathlib import Path

from prefect import task

from datafarm.progress import Step
from datafarm.simulation.rollout import Rollout
from datafarm.tasks import work
from datafarm.tasks.reports import write_reports
from datafarm.tasks.retries import retried
from datafarm.tasks.session import session
from datafarm.workspace.generations import accept, delivered
from datafarm.workspace.job import Job
from datafarm.workspace.store import ROLLOUT_FILE, Outcome, Store

SIMULATION_LIMIT_S = 600
RENDER_LIMIT_S = 1800
DATASET_LIMIT_S, DATASET_LIMIT_PER_EPISODE_S = 600, 5


@task(**retried(2), task_run_name="seed {seed}")
def attempt_episode(job: Job, seed: int) -> tuple[Path, Outcome]:
    """Simulate, rollout gate, render, render gate. The measurements stay in the attempt's folder as evidence."""
    attempt = Store(job.folder).begin(seed)
    verdicts = []
    for gate, stage, limit_s, bounds in (
        ("rollout", work.simulate, SIMULATION_LIMIT_S, None),
        ("render", work.render, RENDER_LIMIT_S, job.contract.bounds),
    ):
        measurements = session().farmers.run(stage, job, seed, attempt, limit_s=limit_s)
        measurements.to_csv(attempt / f"{gate}.csv", index=False)
        verdicts.append(session().gate(gate, measurements, bounds))
        if not verdicts[-1].passed:
            break
    rollout = attempt / ROLLOUT_FILE
    instruction = Rollout.load(rollout).instruction if rollout.exists() else job.instruction  # as its scene worded it
    return attempt, Outcome(
        seed=seed, instruction=instruction, renderer=job.renderer, hashes=job.hashes, verdicts=tuple(verdicts)
    )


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
