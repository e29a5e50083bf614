"""One run of `datafarm demo`: killed while farming, moved, and resumed on a server at PREFECT_API_URL."""

from types import SimpleNamespace

import httpx
import pytest

from datafarm.flows.adapt import PILOT_EPISODES
from datafarm.flows.server import embedded_server
from datafarm.records import ASSETS
from datafarm.workspace.workspace import Workspace
from tests.flows.runs import datafarm, stamps, start

EPISODES = PILOT_EPISODES + 2
RECORDING = ASSETS / "demo/so101"


def run_demo(root):
    recording_before, said = stamps(RECORDING), ""
    with start("demo", "--out", root / "first", "--episodes", EPISODES) as process:
        for line in process.stderr:
            said += line
            if line.startswith(f"Episodes: {PILOT_EPISODES + 1}/"):
                process.kill()
    assert process.returncode == -9, said

    work = Workspace((root / "first").rename(root / "moved <here> & 'there'"))
    finished = {path: stamp for path, stamp in stamps(work.root).items() if "attempts" not in path.parts}
    del finished[work.effort_file]  # a running sum
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PREFECT_API_URL", raising=False)
        with embedded_server() as server:
            auth = tuple(server.auth.split(":"))
            httpx.get(f"{server.url}/health", timeout=600)
            summary, _ = datafarm("farm", work.root, PREFECT_API_URL=server.url, PREFECT_API_AUTH_STRING=server.auth)
            flow_runs = httpx.post(f"{server.url}/flow_runs/filter", auth=auth).json()
    assert stamps(RECORDING) == recording_before
    return SimpleNamespace(work=work, said=said, finished=finished, summary=summary, flow_runs=flow_runs)
