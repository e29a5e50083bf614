"""Lets any model or person answer, through files. Each conversation has a folder, and each turn a number in it."""

import base64
import json
import re
import time
from pathlib import Path
from typing import Any

import yaml

from datafarm.records import Record
from datafarm.workspace.files import write_whole

POLL_S = 0.3
HOW_TO_REPLY = """\
# How to reply

Turns count from 001. Each `NNN.request.md` holds what is new in the conversation, and names its pictures.
Answer it in `NNN.reply.yaml`:

```yaml
text: your reasoning, if any
calls:
  - name: a_tool
    arguments:
      code: |
        print("text of several lines goes like this")
```

If a reply cannot be read, it is replaced by `NNN.error.txt`, and is awaited again.
"""


class Call(Record):
    name: str
    arguments: dict[str, Any] | str = "{}"


class Answer(Record):
    text: str = ""
    calls: tuple[Call, ...] = ()
    refusal: str = ""
    cut_off: bool = False
    status: int = 200
    """With any other, `text` is the error's message."""


def parts_of(item: dict[str, Any]) -> list[dict[str, Any]]:
    """An item's texts and pictures."""
    content = item.get("content") or item.get("output") or item.get("arguments") or []
    return [{"text": content}] if isinstance(content, str) else list(content)


class Relay:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __call__(self, request: dict[str, Any]) -> Answer:
        """A request that is sent again finds its own files, and any reply that came in the meantime."""
        folder, items = self._folder / re.sub(r"[^\w-]", "_", request["prompt_cache_key"]), request["input"]
        folder.mkdir(parents=True, exist_ok=True)
        tools = "\n\n".join(
            f"## {tool['name']}\n\n{tool['description']}\n\n{json.dumps(tool['parameters'])}"
            for tool in request["tools"]
        )
        write_whole(folder / "prompt.md", f"{request['instructions']}\n# Tools\n\n{tools}\n\n{HOW_TO_REPLY}")
        replies = [at for at, item in enumerate(items) if "arguments" in item or item.get("role") == "assistant"]
        stem, lines = f"{1 + sum(at - 1 not in replies for at in replies):03}", []
        for item in items[max(replies, default=-1) + 1 :]:
            lines.append("## Result of your call" if "call_id" in item else "## Message")
            for part in parts_of(item):
                if "image_url" in part:
                    picture = folder / f"{stem}.{len(lines)}.png"
                    picture.write_bytes(base64.b64decode(part["image_url"].split(",")[1]))
                    lines.append(f"![]({picture.name})")
                else:
                    lines.append(part["text"])
        write_whole(folder / f"{stem}.request.md", "\n\n".join(filter(None, lines)) + "\n")
        return _await(folder / f"{stem}.reply.yaml", folder / f"{stem}.error.txt")


def _await(reply: Path, complaint: Path) -> Answer:
    before = None
    while True:
        time.sleep(POLL_S)
        now = reply.read_bytes() if reply.exists() else None
        if now and now == before:  # so it is no longer being written
            try:
                answer = Answer.model_validate(yaml.safe_load(now))
                if not (answer.text or answer.calls):
                    raise ValueError("A reply needs text or calls.")
            except (yaml.YAMLError, ValueError) as error:
                write_whole(complaint, f"{error}\n\nThe reply was:\n{now.decode(errors='replace')}")
                reply.unlink(missing_ok=True)
            else:
                complaint.unlink(missing_ok=True)
                return answer
        before = now
