"""Typed methods as a model's tools: the signature is the schema, and the docstring the description."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict, ValidationError, create_model

from datafarm.errors import GateRefusal, InputError
from datafarm.workbench.pictures import Picture

MOST_CHARACTERS = 12_000


@dataclass(frozen=True)
class Result:
    text: str
    pictures: Sequence[Picture] = ()


class Tool:
    def __init__(self, method: Callable[..., Result]) -> None:
        self.name, self._method = method.__name__, method
        fields: dict[str, Any] = {
            name: (each.annotation, ... if each.default is each.empty else each.default)
            for name, each in inspect.signature(method).parameters.items()
        }
        self._arguments = create_model(self.name, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)
        self.schema = {
            "type": "function",
            "name": self.name,
            "description": inspect.getdoc(method),
            "parameters": _plain(self._arguments.model_json_schema()),
            "strict": False,
        }

    def call(self, arguments: str) -> Result:
        """What the model got wrong goes back to it as the result."""
        try:
            given = self._arguments.model_validate_json(arguments.strip() or "{}")
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
            return Result(f"Error in the arguments of {self.name}. {'; '.join(problems)}")
        try:
            result = self._method(**dict(given))
        except (InputError, GateRefusal) as error:
            return Result(f"Error: {error}")
        return Result(result.text[:MOST_CHARACTERS], result.pictures)


def _plain(schema: Any) -> Any:
    """Without titles, and with tuples as arrays of one type: OpenAI refuses an array that has no `items`."""
    if isinstance(schema, dict):
        items = {"items": schema["prefixItems"][0]} if "prefixItems" in schema else {}
        return {key: _plain(value) for key, value in (schema | items).items() if key not in ("title", "prefixItems")}
    return [_plain(each) for each in schema] if isinstance(schema, list) else schema
