"""The client and a conversation, against the test endpoint."""

import json
import threading
import time
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.responses import Response

from datafarm.agent.conversation import Conversation
from datafarm.agent.endpoint import Script, serving
from datafarm.agent.expert_author import ExpertAuthor
from datafarm.agent.judge_author import JudgeAuthor
from datafarm.agent.model import Model
from datafarm.agent.relay import Relay
from datafarm.agent.scene_author import SceneAuthor
from datafarm.agent.tools import Result, Tool
from datafarm.errors import DataFarmError, InputError
from datafarm.request import Prices
from datafarm.workbench.pictures import Picture
from datafarm.workspace.spending import Ledger, Purse, Usage

KEY = "sk-test-0123456789"
ADD = {"calls": [{"name": "add", "arguments": {"a": 2, "b": 3}}]}


def add(a: int, b: int) -> Result:
    """Add."""
    if a < 0:
        raise InputError("Too low.")
    return Result(str(a + b), [Picture.of("the sum", np.zeros((64, 96, 3), np.uint8))])


@pytest.fixture
def talk(tmp_path, monkeypatch):
    @contextmanager
    def talk(answerer, budget=25):
        with serving(answerer) as url:
            monkeypatch.setenv("OPENAI_BASE_URL", url)
            monkeypatch.setenv("OPENAI_API_KEY", KEY)
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            conversation = Conversation(tmp_path / "scene.json", "scene author", "Be brief.", [add])
            if not conversation.begun:
                conversation.say(Result("Begin."))
            model, purse = Model("m"), Purse(tmp_path / "ledger.json", "job", "m", Prices(), budget)
            yield lambda steps: [conversation.step(model, purse) for _ in range(steps)]

    return talk


def last_heard(script):
    item = script.requests["scene"][-1]["input"][-1]
    return str(item.get("output") or item["content"])


def test_a_result_goes_back_with_its_picture_and_nothing_is_stored_by_the_server(talk):
    with talk(script := Script({"scene": [ADD, ADD]})) as step:
        step(3)
    request = script.requests["scene"][-1]
    text, caption, picture = request["input"][-1]["output"]
    assert (text["text"], caption["text"], picture["image_url"][:22]) == ("5", "the sum", "data:image/png;base64,")
    assert request["input"][-1]["call_id"] == request["input"][-2]["call_id"] and request["store"] is False


@pytest.mark.parametrize(
    ("answer", "steps", "told"),
    [
        ({"calls": [{"name": "add", "arguments": '{"a": 2, '}]}, 3, "Invalid JSON"),
        ({"calls": [{"name": "add", "arguments": {"a": "two", "b": 3}}]}, 3, "a: Input should be a valid integer"),
        ({"calls": [{"name": "add", "arguments": {"a": -1, "b": 3}}]}, 3, "Error: Too low"),
        ({"calls": [{"name": "subtract"}]}, 3, "no such tool. Yours are add"),
        ({"text": "It is five."}, 2, "calling one of your tools"),
        (ADD | {"cut_off": True}, 2, "cut off"),
    ],
)
def test_a_bad_reply_is_told_how_to_mend_it(talk, answer, steps, told):
    with talk(script := Script({"scene": [answer, ADD]})) as step:
        step(steps)
    assert told in last_heard(script)


def test_the_endpoint_and_the_tools_keep_to_the_protocol():
    roles = (SceneAuthor(None), JudgeAuthor(None), ExpertAuthor(None, None))
    tools = [Tool(method).schema for role in roles for method in role.tools]
    assert "prefixItems" not in json.dumps(tools)
    with serving(Script({"scene": [ADD | {"text": "So."}]})) as url:
        request = {"model": "m", "instructions": "", "input": [], "tools": tools, "prompt_cache_key": "scene"}
        body = httpx.post(f"{url}/responses", json=request, trust_env=False).json()
    assert [item.type for item in Response.model_validate(body).output] == ["message", "function_call"]


def test_a_rate_limit_is_waited_out_and_costs_nothing(talk, tmp_path):
    with talk(script := Script({"scene": [{"status": 429}, {"status": 503}, ADD]})) as step:
        step(1)
    assert (len(script.requests["scene"]), len(Ledger.load(tmp_path / "ledger.json").turns)) == (3, 1)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([{"refusal": "I will not"}], "did not answer as the scene author: I will not"),
        ([{"status": 401, "text": f"Incorrect key {KEY[:12]}"}], r"refused the key \(401\)"),
        ([{"status": 400, "text": f"Too long, {KEY}"}], r"answered 400: Too long, \[key\]"),
        ([{"status": 429, "text": "No quota"}] * 7, "answered 429: No quota"),
    ],
)
def test_what_cannot_be_mended_stops_with_its_cause_and_without_the_key(talk, answers, message):
    with talk(Script({"scene": answers})) as step, pytest.raises(DataFarmError, match=message) as stop:
        step(1)
    assert KEY[:12] not in str(stop.value) and stop.value.__cause__ is None


def test_a_reply_that_was_paid_for_is_used_after_a_restart(talk, tmp_path):
    with talk(Script({"scene": [ADD]})) as step:
        step(1)
    with talk(script := Script({"scene": [ADD]})) as step:
        step(2)
    assert len(script.requests["scene"]) == 1 and "'5'" in last_heard(script)


def test_a_model_that_gets_nowhere_ends_at_the_cap(talk, tmp_path):
    with talk(Script({"scene": [{"text": "Hm. " * 500}] * 99}), 0.5) as step, pytest.raises(DataFarmError, match="cap"):
        step(99)
    assert 0.1 < Ledger.load(tmp_path / "ledger.json").by_role()["scene author"].usd <= 0.5


@given(st.floats(0.01, 30), st.lists(st.integers(0, 300_000), max_size=8))
def test_no_run_of_turns_passes_the_cap(tmp_path_factory, budget, inputs):
    purse = Purse(tmp_path_factory.mktemp("purse") / "ledger.json", "job", "m", Prices(), budget)
    for tokens in inputs:
        try:
            purse.pay("role", Usage(input_tokens=tokens, output_tokens=purse.allowance("role", tokens)))
        except DataFarmError:
            break
    assert purse.spent_usd <= budget + 1e-9


def test_a_person_can_answer_through_the_relay_and_mend_a_slip(talk, tmp_path):
    folder = tmp_path / "relay" / f"scene-{tmp_path.name}"

    def person():
        for awaited, reply, text in [
            ("001.request.md", "001", "calls: [oops"),
            ("001.error.txt", "001", "calls:\n- name: add\n  arguments: {a: 2, b: 3}"),
            ("002.request.md", "002", "text: Done."),
        ]:
            while not (folder / awaited).exists():
                time.sleep(0.05)
            (folder / f"{reply}.reply.yaml").write_text(text)

    threading.Thread(target=person, daemon=True).start()
    with talk(Relay(tmp_path / "relay")) as step:
        step(3)
    assert "Be brief." in (folder / "prompt.md").read_text() and "## add" in (folder / "prompt.md").read_text()
    (picture,) = folder.glob("*.png")
    assert f"5\n\nthe sum\n\n![]({picture.name})" in (folder / "002.request.md").read_text()
