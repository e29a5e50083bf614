"""The flows that a schedule, the Prefect UI or a work pool starts. Their parameters are the UI's forms."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path
from typing import Annotated

from prefect import flow, get_run_logger
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.runtime import flow_run
from pydantic import Field

from datafarm.delivery import hub
from datafarm.delivery.hub import check_destination, fenced
from datafarm.flows.commands import reach
from datafarm.flows.upkeep import reporting_failure
from datafarm.progress import Progress, Step
from datafarm.reporting.summary import Summary
from datafarm.request import MAX_EPISODES, given_options
from datafarm.workspace.additions import Addition
from datafarm.workspace.workspace import Workspace

Count = Annotated[int, Field(ge=1, le=MAX_EPISODES)]
UPDATE_S = 5


@flow(name="datafarm-farm")
def farm(
    work: str,
    add: Count | None = None,
    until: Count | None = None,
    push: str | None = None,
    public: bool = False,
    cluster: str | None = None,
) -> None:
    """Add episodes to a workspace's dataset. Retry makes only what is missing.

    Args:
        work: The workspace's folder, on the machine that runs this.
        add: How many episodes to add. Without it, the total is `until`, or else the workspace's own.
        until: Never pass this total.
        push: Afterwards, push the dataset to this Hub repository, as owner/name.
        public: Whether everyone may see that repository.
        cluster: The HOST:PORT of a Ray cluster to farm on.
    """
    addition = Addition(add or MAX_EPISODES, until, key=str(flow_run.id)) if add or until else None
    with _shown() as progress, reporting_failure(Path(work)):
        if push:
            check_destination(push)
        _show(reach("dataset", given_options(None, {"out": work, "cluster": cluster}), progress, addition))
        if push:
            publish(work, push, public)


@flow(name="datafarm-adapt")
def adapt(
    work: str,
    calibration: str | None = None,
    request: str | None = None,
    episode: Annotated[int, Field(ge=0)] | None = None,
    recipe: str | None = None,
    model: str | None = None,
    budget: Annotated[float, Field(gt=0)] | None = None,
) -> None:
    """Ground a rig, certify a recipe on it, and pass a pilot.

    Args:
        work: The workspace's folder, on the machine that runs this.
        calibration: The recording: a LeRobot dataset's folder or Hub id.
        request: The task as a sentence, or a YAML file. By default, the recording's own text.
        episode: Which episode of the recording.
        recipe: A built-in recipe, a recipe's folder, or agent.
        model: The model that writes a recipe if none fits. Frames are sent to it.
        budget: The most to spend on it, in dollars.
    """
    options = {"calibration": calibration, "episode": episode, "recipe": recipe, "model": model, "budget": budget}
    with _shown() as progress:
        _show(reach("pilot", given_options(request, options | {"out": work}), progress))


@flow(name="datafarm-publish")
def publish(work: str, repo_id: str, public: bool = False) -> None:
    """Push a workspace's dataset to the Hub.

    Args:
        work: The workspace's folder, on the machine that runs this.
        repo_id: The repository, as owner/name.
        public: Let everyone see it.
    """
    create_markdown_artifact(fenced(hub.push(Workspace(Path(work)), repo_id, public).text()), description="Push")


@contextmanager
def _shown() -> Iterator[Progress]:
    """A bar for each stage that counts, and a line in the log for the rest. A failure's message becomes an artifact."""
    logger, bars, updated = get_run_logger(), {}, 0.0

    def progress(step: Step | str) -> None:
        nonlocal updated
        if isinstance(step, str) or (step.total or 0) <= 1:
            logger.info("%s", step if isinstance(step, str) else f"{step.stage} {'done' if step.done else step.note}")
        elif step.stage not in bars:
            bars[step.stage] = create_progress_artifact(100 * step.done / (step.total or 1), description=step.stage)
        elif step.done == step.total or time.monotonic() > updated + UPDATE_S:
            updated = time.monotonic()
            update_progress_artifact(bars[step.stage], 100 * step.done / (step.total or 1))  # type: ignore[arg-type]

    ours = copy_context()  # or the bars would belong to whichever inner flow is running
    try:
        yield lambda step: ours.copy().run(progress, step)
    except Exception as error:
        create_markdown_artifact(fenced(str(error)), description="Why it failed")
        raise


def _show(summary: Summary) -> None:
    create_markdown_artifact(fenced(summary.text()), description="Summary")
    results = {"all: admitted": summary.admitted, **summary.rejections}
    rows = [
        dict(zip(("gate", "result"), cause.split(": ", 1), strict=True), attempts=n) for cause, n in results.items()
    ]
    create_table_artifact(rows, description="Gate results")
