"""`datafarm serve`: the Prefect server with its UI, and the flows as deployments."""

import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from tzlocal import get_localzone_name

from datafarm.errors import InputError
from datafarm.flows.server import connected, embedded_server
from datafarm.progress import Progress
from datafarm.request import MAX_EPISODES
from datafarm.workspace.workspace import Workspace


def serve(work: Path | None, cron: str | None, nightly: dict[str, Any], port: int, progress: Progress) -> None:
    """Until Ctrl-C. `nightly` holds the farm flow's other parameters."""
    workspace = Workspace(work) if work else None
    _check(workspace, cron, nightly, port)
    home = Path(os.environ.get("DATAFARM_HOME") or Path.home() / ".datafarm").expanduser().resolve() / f"server-{port}"
    with ExitStack() as stack:
        if not os.environ.get("PREFECT_API_URL"):
            home.mkdir(parents=True, exist_ok=True, mode=0o700)
            try:
                stack.enter_context(FileLock(home / "lock", timeout=0))
            except Timeout:
                raise InputError(
                    f"Another `datafarm serve` has port {port}. Stop it, or give another --port."
                ) from None
        server = stack.enter_context(embedded_server(home, port))
        if server:  # each run is a process of its own, which finds the server here
            os.environ.update(PREFECT_API_URL=server.url, PREFECT_API_AUTH_STRING=server.auth)
        stack.enter_context(connected(server))
        from prefect import serve as serve_deployments

        deployments = _deployments(workspace, cron, nightly)
        if server:
            progress(f"The UI is at {server.url.removesuffix('/api')}. Its password is {server.auth}")
        progress("Serving" + f", and farming at '{cron}' in {get_localzone_name()}" * bool(cron) + ". Ctrl-C stops it.")
        serve_deployments(*deployments, print_starting_message=False, limit=1)


def _check(workspace: Workspace | None, cron: str | None, nightly: dict[str, Any], port: int) -> None:
    if not 1 <= port <= 65535:
        raise InputError("--port must be from 1 to 65535.")
    if (cron or nightly) and not (workspace and cron and "add" in nightly):
        raise InputError(
            'A schedule needs all of WORK, --cron and --add, as in: serve work --cron "0 22 * * *" --add 100'
        )
    if not all(1 <= nightly.get(key, 1) <= MAX_EPISODES for key in ("add", "until")):
        raise InputError(f"--add and --until must be from 1 to {MAX_EPISODES}.")
    if workspace and not (workspace.plan() and workspace.request_file.exists()):
        raise InputError(f"{workspace.root} has not been adapted. Run `datafarm adapt` first.")
    if cron:
        from prefect.schedules import Cron

        try:
            Cron(cron)
        except ValueError:
            raise InputError(f'{cron!r} is not a cron expression. "0 22 * * *" is every day at 22:00.') from None
    if "push" in nightly:
        from datafarm.delivery.hub import check_destination

        check_destination(nightly["push"])


def _deployments(workspace: Workspace | None, cron: str | None, nightly: dict[str, Any]) -> list[Any]:
    from prefect.schedules import Cron
    from prefect.types.entrypoint import EntrypointType

    from datafarm.flows import deployed

    name = re.sub(r"[^\w.-]+", "-", str(workspace.root)).strip("-")[-80:] if workspace else "any"
    where = {"work": str(workspace.root)} if workspace else {}
    common: dict[str, Any] = {"name": name, "entrypoint_type": EntrypointType.MODULE_PATH, "concurrency_limit": 1}
    schedules = [Cron(cron, timezone=get_localzone_name())] if cron else []
    return [
        deployed.farm.to_deployment(parameters=where | nightly, schedules=schedules, **common),
        deployed.adapt.to_deployment(parameters=where, **common),
        deployed.publish.to_deployment(parameters=where, **common),
    ]
