"""One role's conversation. It is saved after every step, so that no reply is paid for twice."""

import base64
import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from datafarm.agent.model import Item, Model, most_tokens
from datafarm.agent.tools import Result, Tool
from datafarm.errors import DataFarmError
from datafarm.workspace.files import write_whole
from datafarm.workspace.spending import Purse

MOST_CALLS = 12
CUT_OFF = "Your reply was cut off at the limit on its length, and none of it was used. Think less, and reply again."
NO_CALL = "Nobody reads your text. Go on by calling one of your tools."


class NoAnswer(DataFarmError):
    """The model refused, or its server's filter did."""


class Conversation:
    def __init__(self, file: Path, role: str, prompt: str, tools: Sequence[Callable[..., Result]]) -> None:
        self._file, self.role, self._prompt = file, role, prompt
        self._tools = {tool.name: tool for tool in map(Tool, tools)}
        self._items: list[Item] = json.loads(file.read_text(encoding="utf-8")) if file.exists() else []

    def say(self, message: Result) -> None:
        """Calls that were left unanswered when the role's work passed on are closed first."""
        for call in self._unanswered():
            self._answer(call, Result("Not run: your work had passed on."))
        self._add({"type": "message", "role": "user", "content": self._content(message)})

    @property
    def begun(self) -> bool:
        return bool(self._items)

    def step(self, model: Model, purse: Purse) -> None:
        """Run the next tool that was called, or else ask the model for a turn."""
        if waiting := self._unanswered():
            self._answer(waiting[0], self._result(waiting))
            return
        schemas = [tool.schema for tool in self._tools.values()]
        most_input = most_tokens(self._prompt, schemas, self._items)
        thread = f"{self._file.stem}-{self._file.parent.name}"
        reply = model.respond(
            thread, self._prompt, schemas, self._sent(self._items), purse.allowance(self.role, most_input)
        )
        purse.pay(self.role, reply.usage if reply.usage.input_tokens else reply.usage.but(input_tokens=most_input))
        if reply.problem:
            raise (NoAnswer if reply.refused else DataFarmError)(
                f"{model.name} did not answer as the {self.role}: {reply.problem}. "
                "Run the same command to ask again, or reword the request."
            )
        if reply.cut_off:
            self.say(Result(CUT_OFF))
            return
        self._add(*reply.items)
        if not self._unanswered():
            self.say(Result(NO_CALL))

    def ask(self, model: Model, purse: Purse, turns: int, until: Callable[[], bool]) -> None:
        """At most this many turns, each with all of its calls."""
        for _ in range(turns):
            self.step(model, purse)
            while self._unanswered():
                self.step(model, purse)
            if until():
                return

    def _result(self, waiting: list[Item]) -> Result:
        if len(waiting) > MOST_CALLS:
            return Result(f"Not run: make at most {MOST_CALLS} calls at a time.")
        if tool := self._tools.get(waiting[0]["name"]):
            return tool.call(waiting[0]["arguments"])
        return Result(f"Error: there is no such tool. Yours are {', '.join(self._tools)}.")

    def _unanswered(self) -> list[Item]:
        """By position, since small servers repeat their calls' ids."""
        calls = [item for item in self._items if item["type"] == "function_call"]
        return calls[sum(item["type"] == "function_call_output" for item in self._items) :]

    def _answer(self, call: Item, result: Result) -> None:
        output = self._content(result) if result.pictures else result.text
        self._add({"type": "function_call_output", "call_id": call["call_id"], "output": output})

    def _add(self, *items: Item) -> None:
        self._items += items
        write_whole(self._file, json.dumps(self._items, indent=1))

    def _content(self, result: Result) -> list[Item]:
        """Pictures lie beside the transcript, which holds their names."""
        content = [{"type": "input_text", "text": result.text}]
        for picture in result.pictures:
            name = f"pictures/{hashlib.sha256(picture.png).hexdigest()[:16]}.png"
            (self._file.parent / name).parent.mkdir(exist_ok=True)
            (self._file.parent / name).write_bytes(picture.png)
            content += [{"type": "input_text", "text": picture.caption}, {"type": "input_image", "picture": name}]
        return content

    def _sent(self, items: list[Item]) -> list[Item]:
        def written_out(part: Item) -> Item:
            if part["type"] != "input_image":
                return part
            data = base64.b64encode((self._file.parent / part["picture"]).read_bytes()).decode()
            return {"type": "input_image", "image_url": f"data:image/png;base64,{data}", "detail": "high"}

        def ours(item: Item) -> dict[str, Any]:
            key = "output" if item["type"] == "function_call_output" else "content" * (item.get("role") == "user")
            return {key: list(map(written_out, item[key]))} if isinstance(item.get(key), list) else {}

        return [item | ours(item) for item in items]
