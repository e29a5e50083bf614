"""What the tasks of one command share: its workers, and where its progress goes."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from datafarm.progress import Progress
from datafarm.request import Request
from datafarm.tasks.cluster import Cluster
from datafarm.tasks.pool import Pool, cores

if TYPE_CHECKING:
    from datafarm.expectations.gate import Gates


@dataclass(frozen=True)
class Session:
    pool: Pool
    farmers: Pool | Cluster
    """Where episodes are made."""
    progress: Progress
    expectations_file: Path

    @cached_property
    def gate(self) -> "Gates":
        from datafarm.expectations.gate import Gates

        return Gates(self.expectations_file)


_CURRENT: ContextVar[Session] = ContextVar("session")


def session() -> Session:
    return _CURRENT.get()


@contextmanager
def new_session(request: Request, expectations_file: Path, progress: Progress) -> Iterator[Session]:
    with (
        Pool(min(request.workers or cores(), cores()) if request.cluster else request.workers or cores()) as pool,
        Cluster(request.cluster, request.workers) if request.cluster else nullcontext(pool) as farmers,
    ):
        token = _CURRENT.set(Session(pool, farmers, progress, expectations_file))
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
        raise
