"""`verify`, and the model that reviews, on the demo's workspace."""

import json
import shutil

import pytest

import datafarm as api
from datafarm.agent.endpoint import Script, serving
from datafarm.agent.inspector import inspect
from datafarm.agent.model import Model
from datafarm.appearance.record import ORIGINAL
from datafarm.cli.main import main
from datafarm.errors import DataFarmError, InputError
from datafarm.rendering.encoding import decode, encode
from datafarm.request import Prices
from datafarm.workspace.generations import delivered
from datafarm.workspace.spending import Ledger, Purse
from datafarm.workspace.store import Store
from datafarm.workspace.workspace import Workspace
from tests.flows.runs import stamps

FRONT, WRIST = "observation.images.front", "observation.images.wrist"


def verdict(**arguments):
    return {"calls": [{"name": "verdict", "arguments": arguments}]}


def test_videos_from_elsewhere_are_judged_and_nothing_is_written(demo, tmp_path, capsys):
    before, episode = stamps(demo.work.root), Store(demo.work).path(delivered(demo.work).seeds[1])
    shutil.copy(episode / f"{WRIST}.mp4", tmp_path)
    with pytest.raises(InputError, match=f"lacks {FRONT}.mp4"):
        api.verify(demo.work.root, 1, videos=tmp_path)
    with pytest.raises(InputError, match="from 0 to"):
        api.verify(demo.work.root, -1)
    frames = list(decode(episode / f"{FRONT}.mp4"))
    frames[60:75] = frames[63:78]
    encode(({FRONT: frame} for frame in frames), 30, tmp_path)
    assert main(["verify", str(demo.work.root), "1", "--videos", str(tmp_path), "--json"]) == 3
    answer = json.loads(capsys.readouterr().out)
    assert not answer["passed"] and all(FRONT in reason and WRIST not in reason for reason in answer["reasons"])
    assert stamps(demo.work.root) == before


def test_a_reviewer_sees_each_camera_beside_the_simulator_and_can_reject(demo, tmp_path, monkeypatch):
    work = Workspace(shutil.copytree(demo.work.root, tmp_path / "work", symlinks=True))
    with pytest.raises(InputError, match="needs a model"):
        api.verify(work.root, 0, review=True)
    with serving(script := Script({"inspector": [verdict(finding="A second arm.", faithful=False)]})) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        assert api.verify(work.root, 0, model="m").passed and not script.requests
        verified = api.verify(work.root, 0, model="m", review=True)
    assert verified.gates == ("render", "review") and not verified.passed and "A second arm." in verified.text()
    parts = script.requests["inspector"][0]["input"][0]["content"]
    assert [part["text"] for part in parts[1::2]] == [FRONT, WRIST] and Ledger.load(work.spending_file).usd > 0


YES, NO = verdict(finding="The same.", faithful=True), verdict(finding="No block.", faithful=False)


@pytest.mark.parametrize(
    ("answers", "passed"),
    [
        ([YES], True),
        ([{"text": "Let me see."}, YES], True),
        ([NO], False),
        ([{"calls": YES["calls"] + NO["calls"]}], False),
        ([{"text": "It is faithful."}] * 2, False),
        ([verdict(finding="Fine.", faithful="yes")] * 2, False),
        ([YES | {"cut_off": True}] * 2, False),
        ([{"refusal": "No."}], False),
    ],
)
def test_only_a_readable_yes_is_a_pass(tmp_path, monkeypatch, answers, passed):
    purse = Purse(tmp_path / "ledger.json", "", "m", Prices(), 5)
    with serving(Script({"inspector": answers})) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        assert inspect([], ORIGINAL, tmp_path / "review", Model("m"), purse).passed == passed
    assert [turn.usd for turn in Ledger.load(tmp_path / "ledger.json").turns] == [pytest.approx(purse.spent_usd)]


def test_a_server_that_is_away_stops_the_run_and_rejects_nothing(tmp_path, monkeypatch):
    with serving(Script({})) as url, pytest.raises(DataFarmError, match="answered 400"):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        inspect([], ORIGINAL, tmp_path / "review", Model("m"), Purse(tmp_path / "ledger.json", "", "m", Prices(), 5))
