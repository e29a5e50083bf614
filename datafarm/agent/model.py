"""One turn of a model, over the OpenAI Responses API. The key stays in the environment."""

import json
import os
from dataclasses import dataclass
from typing import Any

import openai

from datafarm.errors import DataFarmError, InputError
from datafarm.workspace.spending import Usage

type Item = dict[str, Any]

RETRIES, TIMEOUT_S = 6, 1800
BYTES_PER_TOKEN, PICTURE_TOKENS = 2.5, 2500
"""Both on the safe side."""


@dataclass(frozen=True)
class Reply:
    items: list[Item]
    usage: Usage
    cut_off: bool
    problem: str
    """Why the model gave no answer, if it gave none."""
    refused: bool
    """Whether that was its own choice or a filter's, and no fault of the server."""


def require_endpoint() -> None:
    if not (os.environ.get("OPENAI_API_KEY") or os.environ.get("OPENAI_BASE_URL")):
        raise InputError("A model needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own. Set one of them.")


def most_tokens(*content: object) -> int:
    """An estimate from above, for content whose pictures are not yet written out."""
    text = json.dumps(content, ensure_ascii=False)
    return int(len(text.encode()) / BYTES_PER_TOKEN) + PICTURE_TOKENS * text.count('"type": "input_image"')


class Model:
    def __init__(self, name: str) -> None:
        self.name, self._key = name, os.environ.get("OPENAI_API_KEY", "").strip()
        # The client waits out rate limits and passing faults by itself, as long as the server asks it to.
        self._client = openai.OpenAI(api_key=self._key or "none", max_retries=RETRIES, timeout=TIMEOUT_S)

    def respond(self, thread: str, prompt: str, tools: list[Item], items: list[Item], most_output: int) -> Reply:
        request: Item = {"instructions": prompt, "tools": tools, "input": items, "prompt_cache_key": thread}
        try:
            answer = self._client.responses.with_raw_response.create(
                model=self.name,
                max_output_tokens=most_output,
                store=False,
                include=["reasoning.encrypted_content"],
                **request,
            )
            return self._read(json.loads(answer.text))
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:  # these quote part of the key
            raise InputError(
                f"The model's server refused the key ({error.status_code}). Check OPENAI_API_KEY."
            ) from None
        except openai.APIStatusError as error:
            said = error.body.get("message") if isinstance(error.body, dict) else None
            fault = self._fault(f"answered {error.status_code}: {said or error.message}")
            other = " If the model cannot read pictures, or this much text, name another." * (error.status_code == 400)
            raise DataFarmError(f"{fault}{other}") from None
        except openai.APIError:
            raise self._fault("could not be reached. Check OPENAI_BASE_URL and the connection") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self._fault("does not speak the Responses API. Check OPENAI_BASE_URL") from None

    def _read(self, body: Item) -> Reply:
        items, counts = [_echo(item) for item in body["output"]], body.get("usage") or {}
        reason = (body.get("incomplete_details") or {}).get("reason")
        refusals = [part["refusal"] for item in items for part in item.get("content") or [] if part.get("refusal")]
        failure = (body.get("error") or {}).get("message") or "failed" * (body.get("status") == "failed")
        problem = " ".join(refusals) or "its content filter stopped the reply" * (reason == "content_filter") or failure
        usage = Usage(
            input_tokens=counts.get("input_tokens") or 0,
            cached_tokens=(counts.get("input_tokens_details") or {}).get("cached_tokens") or 0,
            output_tokens=counts.get("output_tokens") or most_tokens(items),
        )
        return Reply(items, usage, body.get("status") == "incomplete", self._scrubbed(problem), problem != failure)

    def _fault(self, what: str) -> DataFarmError:
        return DataFarmError(
            f"The server of {self.name} {self._scrubbed(what)}. Run the same command to go on where it stopped."
        )

    def _scrubbed(self, text: str) -> str:
        return (text.replace(self._key, "[key]") if self._key else text)[:500].rstrip(".")


def _echo(item: Item) -> Item:
    """As it must be sent back. Servers write nulls that they will not read."""
    if item["type"] == "function_call":
        return {"type": "function_call", **{key: str(item[key]) for key in ("call_id", "name", "arguments")}} | {
            key: item[key] for key in ("id", "status") if item.get(key)
        }
    return {key: value for key, value in item.items() if value is not None}
