"""Reading by Hub id, against a stand-in for the Hub on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

from tests.episodes import make_dataset

REPO, COMMIT = "lab/blocks", "a" * 40
SCRIPT = """
import sys
from datafarm.errors import InputError
from datafarm.recording.reader import read_recording
for source in sys.argv[1:]:
    try:
        print([len(list(clip.frames())) for clip in read_recording(source, 1).clips.values()])
    except InputError as error:
        print(error)
"""


@pytest.fixture
def hub(tmp_path):
    root = make_dataset(tmp_path / "served", [8, 9])
    files = {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            asked.append(path)
            status, code, body = 200, "", b""
            if REPO not in path:
                status, code = 404, "RepoNotFound"
            elif "/tree/" in path:
                tree = [
                    {"type": "file", "path": name, "size": len(data), "oid": COMMIT} for name, data in files.items()
                ]
                body = json.dumps(tree).encode()
            elif path.startswith("/api/"):
                body = json.dumps({"id": REPO, "sha": COMMIT, "siblings": [{"rfilename": n} for n in files]}).encode()
            else:
                body = files[path.split("/", 6)[-1]]
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("Content-Length", len(body))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_only_the_episodes_files_are_fetched_and_wrong_names_are_explained(hub, tmp_path):
    endpoint, asked = hub
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_ENDPOINT": endpoint, "HF_HOME": str(tmp_path / "hf"), "HF_HUB_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, "-c", SCRIPT, REPO, "lab/absent", "served/typo"]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    read, absent, typo = done.stdout.splitlines()
    assert read == "[9, 9]"
    assert {path[-12:] for path in asked if path.endswith(".mp4")} == {"file-001.mp4"}
    assert "the Hub gave no dataset" in absent and not (tmp_path / "lab").exists()
    assert "There is no folder served/typo" in typo and not any("typo" in path for path in asked)
