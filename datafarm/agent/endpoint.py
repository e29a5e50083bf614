"""A stand-in for a model's server, which speaks the Responses protocol on loopback.

    python -m datafarm.agent.endpoint --relay FOLDER | --script FILE [--port N]

Its token counts are estimates: four characters to a token, a token for each 32 pixels square of a picture, and all that
a conversation sent before as cached.
"""

import base64
import io
import json
import math
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import cyclopts
import yaml
from PIL import Image

from datafarm.agent.relay import Answer, Relay, parts_of

type Json = dict[str, Any]
type Answerer = Callable[[Json], Answer]

CHARACTERS_PER_TOKEN, PATCH_PX = 4, 32


class Script:
    """Gives each role its answers in order, and keeps the requests."""

    def __init__(self, answers: dict[str, list[Json]]) -> None:
        self._answers = {role: [Answer(**answer) for answer in each] for role, each in answers.items()}
        self.requests: dict[str, list[Json]] = defaultdict(list)

    def __call__(self, request: Json) -> Answer:
        role = request["prompt_cache_key"].split("-")[0]
        self.requests[role].append(request)
        left = self._answers.get(role)
        return left.pop(0) if left else Answer(status=400, text=f"The script has no more answers for the {role}.")


@contextmanager
def serving(answerer: Answerer, port: int = 0) -> Iterator[str]:
    """Yields the value for OPENAI_BASE_URL."""
    sent_before: dict[str, int] = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            # A web page can post to loopback, but not as JSON without asking first.
            if self.path != "/v1/responses" or self.headers.get_content_type() != "application/json":
                return self.send_error(404)
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer, thread = answerer(request), request["prompt_cache_key"]
            body: Json = {"error": {"message": answer.text}}
            if answer.status == 200:
                body = _response(request, answer, sent_before.get(thread, 0))
                sent_before[thread] = body["usage"]["input_tokens"]
            with suppress(ConnectionError):  # the client gave up waiting, and will ask again
                self.send_response(answer.status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Retry-After-Ms", "10")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())
            return None

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def _response(request: Json, answer: Answer, cached: int) -> Json:
    parts = [{"type": "output_text", "text": answer.text, "annotations": []}] * bool(answer.text)
    parts += [{"type": "refusal", "refusal": answer.refusal}] * bool(answer.refusal)
    output: list[Json] = [{"type": "message", "role": "assistant", "content": parts}] * bool(parts)
    for call in answer.calls:
        arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
        output.append({"type": "function_call", "call_id": uuid.uuid4().hex, "name": call.name, "arguments": arguments})
    sent = (
        _tokens(request["input"]) + len(request["instructions"] + json.dumps(request["tools"])) // CHARACTERS_PER_TOKEN
    )
    return {
        "id": f"resp_{uuid.uuid4().hex}",
        "object": "response",
        "created_at": time.time(),
        "model": request["model"],
        "tools": request["tools"],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "status": "incomplete" if answer.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if answer.cut_off else None,
        "output": [item | {"id": uuid.uuid4().hex, "status": "completed"} for item in output],
        "usage": {
            "input_tokens": sent,
            "input_tokens_details": {"cached_tokens": min(cached, sent), "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
            "output_tokens": _tokens(output),
            "total_tokens": sent + _tokens(output),
        },
    }


def _tokens(items: list[Json]) -> int:
    total = 0
    for part in (part for item in items for part in parts_of(item)):
        if "image_url" in part:
            picture = Image.open(io.BytesIO(base64.b64decode(part["image_url"].split(",")[1])))
            total += math.prod(math.ceil(side / PATCH_PX) for side in picture.size)
        else:
            total += 4 + len(part.get("text", "")) // CHARACTERS_PER_TOKEN
    return total


def main(*, relay: Path | None = None, script: Path | None = None, port: int = 0) -> None:
    """Answer as a model would, until Ctrl-C.

    Parameters
    ----------
    relay
        Write each request into this folder, and wait for a reply there.
    script
        Replay this YAML file, which lists the answers under each role's name.
    """
    if relay and not script:
        answerer: Answerer = Relay(relay)
    elif script and not relay:
        answerer = Script(yaml.safe_load(script.read_bytes()))
    else:
        raise SystemExit("Give either --relay FOLDER or --script FILE.")
    with serving(answerer, port) as url, suppress(KeyboardInterrupt):
        print(f"OPENAI_BASE_URL={url}", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    cyclopts.run(main)
