import socket
import subprocess
import sys

import httpx
import pytest

from datafarm.errors import InputError
from datafarm.flows.server import connected, embedded_server
from tests.tasks.calls import comes_true, is_running

SCRIPT = """
import time
from datafarm.flows.server import connected, embedded_server
with embedded_server() as server, connected(server):
    print(server.url, server.auth, server.child.process.pid, flush=True)
    time.sleep(600)
"""


def test_the_embedded_server_wants_its_password_and_ends_with_a_killed_parent(tmp_path, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE, text=True) as parent:
        try:
            url, auth, pid = parent.stdout.readline().split()
            assert url.startswith("http://127.0.0.1:")
            assert httpx.post(f"{url}/flows/filter").status_code == 401
            assert httpx.post(f"{url}/flows/filter", auth=tuple(auth.split(":"))).status_code == 200
            settings = httpx.get(f"{url}/admin/settings", auth=tuple(auth.split(":"))).json()
            assert settings["server"]["analytics_enabled"] is False
        finally:
            parent.kill()
    assert comes_true(lambda: not is_running(pid))
    assert not any(tmp_path.glob("datafarm-*"))


def test_a_named_server_that_does_not_answer_is_one_clear_error(monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{unanswered.getsockname()[1]}/api")
        with pytest.raises(InputError, match="did not answer"), embedded_server() as server, connected(server):
            pass
