"""The tasks in which the agent writes a recipe, and the host that lends it the workers."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from prefect import task

from datafarm.admission.verdict import Gate
from datafarm.agent.team import Team
from datafarm.grounding.hints import Hints
from datafarm.request import Request
from datafarm.tasks import work
from datafarm.tasks.adapting import GROUNDING_LIMIT_S, TRIALS_LIMIT_S, fit_looks, ground_rig
from datafarm.tasks.retries import retried
from datafarm.tasks.session import session
from datafarm.workspace.files import remove
from datafarm.workspace.folder import Folder, Source


class Workers:
    def __init__(self, folder: Folder, request: Request, source: Source) -> None:
        self.gate: Gate = session().gate
        self._folder, self._request, self._source, self._session = folder, request, source, session()

    def run[T](self, function: Callable[..., T], *args: Any) -> T:
        return self._session.pool.run(function, *args, limit_s=TRIALS_LIMIT_S)

    def map[T](self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> list[T]:
        with ThreadPoolExecutor(self._session.pool.size) as threads:
            return list(threads.map(lambda args: self.run(function, *args), calls))

    def ground(self, hints: Hints) -> None:
        folder, source = self._folder, self._source.but(hints=hints)
        if source.grounds_as(folder.source()):
            return
        remove(folder.source_file)
        folder.rig_folder.mkdir(exist_ok=True)
        request = self._request.with_hints(hints)
        if not folder.cameras_file.exists():
            self._session.pool.run(
                work.find_cameras, request, folder.rig_folder, limit_s=GROUNDING_LIMIT_S, gate=session().gate
            )
        ground_rig(folder, request, source)

    def fit_looks(self, hints: Hints) -> None:
        if not self._folder.has_looks():
            fit_looks(self._folder, self._request, self._source.but(hints=hints))


@task(**retried(2), task_run_name="{stage}")
def take_turn(team: Team, stage: str) -> None:
    """A retry goes on from the transcript."""
    team.work()
