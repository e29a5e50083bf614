"""A stand-in for the Hugging Face Hub on loopback, with commits, tags and large files. It has no Xet."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

LARGE = (".mp4", ".parquet")


@dataclass
class Repository:
    private: bool
    commits: list = field(default_factory=lambda: [{".gitattributes": b"*.mp4 filter=lfs"}])
    tags: dict = field(default_factory=dict)

    def number(self, revision):
        return len(self.commits) - 1 if revision == "main" else self.tags.get(revision) or int(revision, 16)


class Hub:
    def __init__(self):
        self.repositories, self.blobs, self.asked, self.uploads = {}, {}, [], []
        self.uploads_left = float("inf")

    def environment(self, home):
        fixed = {
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_TOKEN": "hf_test",
            "no_proxy": "127.0.0.1",
        }
        return fixed | {"HF_ENDPOINT": self.url, "HF_HOME": str(home), "HF_LEROBOT_HOME": str(home / "lerobot")}

    def answer(self, method, path, body):
        """A status and a body, and then perhaps the number of the commit that it is from."""
        if path == "/api/validate-yaml":
            return 200, {}
        if path == "/api/repos/create":
            asked = json.loads(body)
            name = f"{asked['organization']}/{asked['name']}"
            status = 409 if name in self.repositories else 200
            self.repositories.setdefault(name, Repository(asked.get("private", asked.get("visibility") == "private")))
            return status, {"url": f"{self.url}/datasets/{name}"}
        if path.startswith("/blobs/"):
            if self.uploads_left <= 0:
                return 400, {"error": "The connection broke"}
            self.uploads_left -= 1
            self.uploads.append(body)
            self.blobs[hashlib.sha256(body).hexdigest()] = body
            return 200, {}
        name, action, rest = re.fullmatch(
            r"(?:/api)?/datasets/([^/]+/[^/]+?)(?:\.git)?(?:/([^/]+)/?(.*))?", path
        ).groups()
        if name not in self.repositories:
            return 404, "RepoNotFound"
        return getattr(self, f"_{action or 'revision'}")(self.repositories[name], method, rest or "main", body)

    def _revision(self, repository, method, revision, body):
        number = repository.number(revision)
        siblings = [{"rfilename": name} for name in repository.commits[number]]
        return 200, {"id": "a/b", "sha": f"{number:040x}", "private": repository.private, "siblings": siblings}

    def _tree(self, repository, method, revision, body):
        files = repository.commits[repository.number(revision)]
        return 200, [
            {"type": "file", "path": name, "size": len(data), "oid": _oid(name, data)} for name, data in files.items()
        ]

    def _resolve(self, repository, method, rest, body):
        revision, name = rest.split("/", 1)
        files = repository.commits[number := repository.number(revision)]
        return (200, files[name], number) if name in files else (404, "EntryNotFound", number)

    def _refs(self, repository, method, rest, body):
        tags = [
            {"name": tag, "ref": f"refs/tags/{tag}", "targetCommit": f"{n:040x}"} for tag, n in repository.tags.items()
        ]
        return 200, {"branches": [], "converts": [], "tags": tags}

    def _preupload(self, repository, method, revision, body):
        held, names = repository.commits[-1], [file["path"] for file in json.loads(body)["files"]]
        return 200, {
            "files": [
                {"path": name, "uploadMode": "lfs" if name.endswith(LARGE) else "regular", "shouldIgnore": False}
                | ({"oid": _oid(name, held[name])} if name in held else {})
                for name in names
            ]
        }

    def _info(self, repository, method, rest, body):
        """Git LFS's batch: an object that is here gets no action."""
        objects = json.loads(body)["objects"]
        upload = {"actions": {"upload": {"href": f"{self.url}/blobs/"}}}
        return 200, {"objects": [each | ({} if each["oid"] in self.blobs else upload) for each in objects]}

    def _commit(self, repository, method, revision, body):
        files = dict(repository.commits[-1])
        for line in map(json.loads, body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                files[value["path"]] = self.blobs[value["oid"]]
            elif line["key"] == "deletedFile":
                del files[value["path"]]
        repository.commits.append(files)
        oid = f"{len(repository.commits) - 1:040x}"
        return 200, {"commitUrl": f"{self.url}/datasets/a/b/commit/{oid}", "commitOid": oid}

    def _tag(self, repository, method, name, body):
        if method == "DELETE":
            return (200, {}) if repository.tags.pop(name, None) else (404, "RevisionNotFound")
        if (tag := json.loads(body)["tag"]) in repository.tags:
            return 409, {"error": "That tag exists"}
        repository.tags[tag] = repository.number(name)
        return 200, {}


def _oid(name, data):
    return (hashlib.sha256(data) if name.endswith(LARGE) else hashlib.sha1(b"blob %d\0" % len(data) + data)).hexdigest()


@contextmanager
def serving():
    hub, lock = Hub(), threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, sent = unquote(urlsplit(self.path).path), self.rfile.read(int(self.headers["Content-Length"] or 0))
            with lock:
                hub.asked.append(path)
                status, content, *commit = hub.answer(self.command, path, sent)
            body = content if isinstance(content, bytes) else json.dumps({} if status == 404 else content).encode()
            self.send_response(status)
            self.send_header("X-Error-Code", content if status == 404 else "")
            self.send_header("X-Repo-Commit", f"{sum(commit):040x}")
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("Content-Length", len(body))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hub.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield hub
        finally:
            server.shutdown()
