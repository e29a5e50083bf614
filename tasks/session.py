"""What the tasks of one command share: its workers, and where its progress goes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from datafarm.progress import Progress
from datafarm.request import Request
from datafarm.tasks.asking import Asker
from datafarm.tasks.cluster import Cluster, Residents
from datafarm.tasks.meter import Meter
from datafarm.tasks.pool import Pool, cores
from datafarm.workspace.folder import Folder

if TYPE_CHECKING:
    from datafarm.expectations.gate import Gates


@dataclass(frozen=True)
class Session:
    pool: Pool
    farmers: Pool | Cluster
    """Where episodes are made."""
    painters: Pool | Residents
    """Where the video model lives."""
    progress: Progress
    workspace: Folder
    request: Request
    asker: Asker
    meter: Meter

    @cached_property
    def gate(self) -> "Gates":
        from datafarm.expectations.gate import Gates

        return Gates(self.workspace.expectations_file)


_CURRENT: ContextVar[Session] = ContextVar("session")


def session() -> Session:
    return _CURRENT.get()


@contextmanager
def new_session(
    workspace: Folder, request: Request, progress: Progress, gpus: Sequence[str] | None
) -> Iterator[Session]:
    """`gpus` are this machine's, for the video model. None if that will not be needed."""
    meter, workers = Meter(workspace.spending_file), request.workers or cores()
    with (
        Pool(min(workers, cores()) if request.cluster else workers, meter=meter) as pool,
        Pool(len(gpus or ()), gpus or (), meter) as own_painters,
        Cluster(request.cluster, request.workers, meter) if request.cluster else nullcontext(pool) as farmers,
    ):
        painters = Residents(farmers) if isinstance(farmers, Cluster) and gpus is not None else own_painters
        token = _CURRENT.set(
            Session(pool, farmers, painters, progress, workspace, request, Asker(workspace, request), meter)
        )
        try:
            yield session()
        finally:
            _CURRENT.reset(token)


@contextmanager
def stopping_on_error() -> Iterator[None]:
    """For a flow's body. Prefect waits for the running tasks of a flow that failed, so their work is ended first."""
    try:
        yield
    except BaseException:
        session().pool.stop()
        session().farmers.stop()
        session().painters.stop()
        raise
