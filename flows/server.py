"""The Prefect server for one command: the one at PREFECT_API_URL, or a private one that ends with the command."""

import os
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from datafarm.errors import DataFarmError, InputError
from datafarm.tasks.children import Child

START_LIMIT_S = 180
DRAIN_LIMIT_S = 10


@dataclass(frozen=True)
class Embedded:
    url: str
    auth: str
    child: Child


def bypass_proxies() -> None:
    """HTTP clients would send even loopback's traffic, and its password, to a proxy that the environment names."""
    hosts = (os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")).split(",")
    os.environ["no_proxy"] = ",".join(dict.fromkeys(filter(None, [*hosts, "127.0.0.1"])))


@contextmanager
def embedded_server(home: Path | None = None, port: int = 0) -> Iterator[Embedded | None]:
    """Starts one unless PREFECT_API_URL names a server. It does not wait: requests queue at its socket.

    With a `home` it keeps its history there, and has its UI and its scheduler.
    """
    if os.environ.get("PREFECT_API_URL"):
        yield None
        return
    bypass_proxies()
    auth, lasting = f"datafarm:{secrets.token_urlsafe(32)}", home is not None
    temporary = partial(tempfile.TemporaryDirectory, prefix="datafarm-prefect-", ignore_cleanup_errors=True)
    with nullcontext(str(home)) if lasting else temporary() as folder:
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InputError(f"Port {port} cannot be used: {error.strerror}. Give another --port.") from None
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        url = f"{origin}/api"
        # None of the user's own Prefect settings apply to it, least of all their database.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")} | {
            "PREFECT_HOME": folder,
            "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{folder}/prefect.db",
            "PREFECT_SERVER_API_AUTH_STRING": auth,
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_SERVER_UI_ENABLED": str(lasting).lower(),
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": f"{folder}/ui",
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(lasting).lower(),
        }
        with listener:
            child = Child("datafarm.flows.server_process", listener.fileno(), environment)
        try:
            yield Embedded(url, auth, child)
        finally:
            child.close()


@contextmanager
def connected(server: Embedded | None) -> Iterator[None]:
    """Waits until the server answers. Flows that are called inside run on it."""
    from prefect import get_client
    from prefect.context import FlowRunContext
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import temporary_settings

    settings: dict[str, object] = {"api.url": os.environ.get("PREFECT_API_URL"), "results.persist_by_default": False}
    if server:
        settings |= {"api.url": server.url, "api.auth_string": server.auth}
    with temporary_settings(settings):  # type: ignore[arg-type]
        try:
            with get_client(sync_client=True, httpx_settings={"timeout": START_LIMIT_S if server else 20}) as client:
                client.hello().raise_for_status()
        except Exception as error:
            if server:
                raise DataFarmError(
                    f"The embedded Prefect server did not start: {server.child.last_output()}"
                ) from error
            raise InputError(
                f"The Prefect server at PREFECT_API_URL did not answer ({type(error).__name__}). Start it and check "
                "PREFECT_API_AUTH_STRING, or unset PREFECT_API_URL to use the embedded one."
            ) from error
        try:
            yield
        finally:
            # Prefect sends these in the background, and complains at exit if the server has gone by then.
            if not FlowRunContext.get():
                APILogWorker.drain_all(timeout=DRAIN_LIMIT_S, at_exit=False)
                EventsWorker.drain_all(timeout=DRAIN_LIMIT_S, at_exit=False)
