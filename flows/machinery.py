"""The server and the workers around a command's flows."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

from datafarm.errors import DataFarmError
from datafarm.flows.server import connected, embedded_server
from datafarm.progress import Progress, Step
from datafarm.request import Request
from datafarm.tasks.session import new_session
from datafarm.workspace.folder import Folder

LOAD_LIMIT_S = 3600  # grounding may have a model to download


@contextmanager
def machinery(
    workspace: Folder, request: Request, progress: Progress, load_stage: Callable[[], None], gpus: Sequence[str] | None
) -> Iterator[None]:
    """The server starts, this process loads the flows and a worker loads the first stage, all at once."""
    progress(Step("Starting up"))
    with embedded_server() as server, new_session(workspace, request, progress, gpus) as session:
        if server:
            session.meter.follow(server.child.process.pid)

        def warm_up() -> None:
            with suppress(DataFarmError):  # the stage itself will say what is wrong
                session.pool.run(load_stage, limit_s=LOAD_LIMIT_S)

        warming = threading.Thread(target=warm_up)
        warming.start()
        import_module("datafarm.flows.adapt")
        with connected(server):
            assert session.gate  # a mistake in the user's expectations stops the run before it starts
            warming.join()
            progress(Step("Starting up", 1, 1))
            yield
