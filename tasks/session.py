"""What the tasks of one command share: its workers, and where its progress goes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from datafarm.progress import Progress
from datafarm.tasks.pool import Pool


@dataclass(frozen=True)
class Session:
    pool: Pool
    progress: Progress


_CURRENT: ContextVar[Session] = ContextVar("session")


def session() -> Session:
    return _CURRENT.get()


@contextmanager
def new_session(workers: int, progress: Progress) -> Iterator[Session]:
    with Pool(workers) as pool:
        token = _CURRENT.set(Session(pool, progress))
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
        raise
