"""The flow in which the agent writes a recipe. It works in a folder of its own, which outlives any stop."""

from pathlib import Path

from prefect import flow
from prefect.utilities.annotations import quote

from datafarm.agent.bench import Bench
from datafarm.agent.model import Model
from datafarm.agent.team import Team
from datafarm.grounding.hints import Hints
from datafarm.progress import Step
from datafarm.request import Request
from datafarm.tasks.authoring import Workers, take_turn
from datafarm.tasks.session import session, stopping_on_error
from datafarm.workspace.folder import Folder, Source


@flow
def author(work: Path, job: str, instruction: str, request: Request, source: Source) -> Hints:
    """Leaves a rig, a recipe and its certificate in the job's folder, and returns the hints that gave that rig."""
    assert request.model
    workspace = Folder(work)
    folder = Folder(workspace.agent_folder / job)
    bench = Bench(
        folder, Workers(folder, request, source), instruction, request.calibration, request.episode, request.hints
    )
    team = Team(bench, Model(request.model), session().asker.purse(job), session().progress)
    with stopping_on_error():
        team.prepare()
        while team.stage != "done":
            take_turn(quote(team), team.stage)  # type: ignore[call-overload]
    session().progress(Step("Writing the recipe", 1, 1))
    return bench.state.hints
