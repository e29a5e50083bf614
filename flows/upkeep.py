"""The commands that work on a finished workspace, with no server: the report, and dropping episodes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from datafarm.errors import DataFarmError, InputError
from datafarm.expectations.gate import Gates
from datafarm.reporting.report import write_report
from datafarm.reporting.summary import Summary, summarize
from datafarm.tasks import work
from datafarm.tasks.reports import write_reports
from datafarm.workspace.generations import accept, require_delivered
from datafarm.workspace.job import Job
from datafarm.workspace.planning import merged_request
from datafarm.workspace.runs import Logbook, runs
from datafarm.workspace.store import Store
from datafarm.workspace.workspace import Workspace


def report(root: Path) -> Summary:
    with (workspace := Workspace(root)).held():
        write_reports(adapted_job(workspace), Gates(workspace.expectations_file))
        return summarize(workspace)


@contextmanager
def reporting_failure(root: Path) -> Iterator[None]:
    """Nobody watches a scheduled run, so whatever stops it goes to the top of the report."""
    try:
        yield
    except Exception as error:
        with suppress(DataFarmError, OSError), (workspace := Workspace(root)).held():
            if workspace.exists:
                if not any(run.error == str(error) for run in runs(workspace)[-1:]):
                    Logbook(workspace, 0).note(error=str(error) or type(error).__name__)
                write_report(adapted_job(workspace))
        raise


def drop(root: Path, indices: Sequence[int]) -> Summary:
    """The dataset is delivered again without them, so the episodes after them get lower indices."""
    with (workspace := Workspace(root)).held():
        job, seeds, gates = (
            adapted_job(workspace),
            require_delivered(workspace).seeds,
            Gates(workspace.expectations_file),
        )
        if not indices or not all(0 <= index < len(seeds) for index in indices):
            raise InputError(f"Give the indices of the episodes to drop, from 0 to {len(seeds) - 1}.")
        store, unwanted = Store(workspace), {seeds[index] for index in indices}
        kept = [seed for seed in seeds if seed not in unwanted and store.path(seed).exists()]
        if not kept:
            raise InputError("That would leave no episode. To start over, change the request or use another --out.")
        candidate, measurements = work.assemble(job, kept)
        gates("dataset", measurements).require()
        for seed in unwanted:
            store.drop(seed)
        accept(workspace, candidate, measurements)
        write_reports(job, gates)
        return summarize(workspace)


def adapted_job(workspace: Workspace) -> Job:
    if (job := Job.resume(workspace, merged_request(workspace, {}))) is None:
        raise InputError(f"{workspace.root} is not adapted to its rig and recipe as they are now. Run `datafarm farm`.")
    return job
