"""A scripted team writes a pushing recipe on the demo's rig. It makes mistakes, and is interrupted once."""

import json
import shutil
from types import SimpleNamespace

import pytest

from datafarm.agent.endpoint import Script, serving
from datafarm.certification.certificate import Certificate
from datafarm.recording.reader import read_recording
from datafarm.workspace.folder import Folder
from tests.flows.runs import datafarm, stamps
from tests.recipes import PUSH

KEY, SECRET = "sk-test-0123456789", "only the judge knows this"
SENTENCE = "push the cube to a mark without grasping it"
SCENE, EXPERT = PUSH.sources["scene.py"], PUSH.sources["expert.py"]
JUDGE = f"{PUSH.sources['judge.py']}\nprint({SECRET!r})"
MOVED_AT_ALL = """
import math

def judge(trace):
    first, last = trace.find(trace.object, 0), trace.find(trace.object)
    x, y, z = trace.offset(trace.object, "mark")
    return math.hypot(x, y) < 0.012 or (trace.frames > 45 and math.hypot(last.x - first.x, last.y - first.y) > 0.01)
"""


def call(name, **arguments):
    return {"calls": [{"name": name, "arguments": arguments}]}


@pytest.fixture(scope="module")
def adapted(demo, tmp_path_factory):
    work = Folder(shutil.copytree(demo.work.root, tmp_path_factory.mktemp("agent") / "work", symlinks=True))
    seen = {"tip": [{"camera": "front", "pixel": [338, 342]}]}
    script = Script(
        {
            "scene": [
                call("look", camera="front", region=[200, 200, 440, 380]),
                call("locate", points=seen),
                call("try_scene", code=SCENE),
                call("submit", conditions="The block ends on the mark, and is never gripped.", code=SCENE),
                call("submit", conditions="The block ends on the mark, and is never gripped.", code=SCENE),
            ],
            "judge": [
                call("submit", code="def judge(trace): return True"),
                call("submit", code=MOVED_AT_ALL),
                call("submit", code=JUDGE),
                call("submit", code=JUDGE),
            ],
            "expert": [
                {"status": 400, "text": "The server is away"},
                call("try_expert", code=EXPERT, count=2),
                call("watch", seed=0, camera="front"),
                call("submit"),
                call("try_expert", code=f"{EXPERT}# mended", count=1),
                call("submit"),
            ],
            "reviewer": [
                call("verdict", finding="It is not pushed.", done=False),
                call("verdict", finding="Pushed onto the mark.", done=True),
            ],
        }
    )
    with serving(script) as url:
        command, environment = ("run", SENTENCE, "--out", work.root), {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": KEY}
        unnamed, _ = datafarm(*command, status=2, **environment)
        sent_unnamed = dict(script.requests)
        stopped, said = datafarm(*command, "--model", "m", status=1, **environment)
        dataset_then = read_recording(str(work.dataset)).task
        summary, said_again = datafarm(*command, "--episodes", 4, DATAFARM_MODEL="m", **environment)
    requests, said = script.requests, said + said_again
    return SimpleNamespace(**locals())


def test_a_key_alone_is_no_consent(adapted):
    assert "--model" in adapted.unnamed["error"] and not adapted.sent_unnamed
    assert "model" not in adapted.work.request_file.read_text()


def test_a_stop_leaves_the_old_dataset_and_no_turn_is_asked_twice(adapted):
    assert "The server is away" in adapted.stopped["error"] and "bowl" in adapted.dataset_then
    turns = {role: len(requests) for role, requests in adapted.requests.items()}
    assert turns == {"scene": 5, "judge": 4, "expert": 6, "reviewer": 2}
    assert set(adapted.summary["spent"]) == {"scene author", "judge author", "expert author", "reviewer"}


def test_the_recipe_is_certified_reviewed_and_farmed_under_its_sentence(adapted):
    certificate = Certificate.load(adapted.work.certificate_file)
    assert certificate.successes >= 90 and certificate.review.finding == "Pushed onto the mark."
    assert adapted.summary["episodes"] == 4 and read_recording(str(adapted.work.dataset)).task == SENTENCE


def test_a_wrong_judge_goes_back_to_its_author_with_the_evidence(adapted):
    _, second, third, _ = (json.dumps(request["input"][-1]) for request in adapted.requests["judge"])
    assert "near_miss 'beside it': the judge accepts it" in second
    assert "sabotage 'stop_early': the judge accepts it" in third and "It moved" in third


def test_a_reviewers_refusal_reaches_everyone_and_the_next_reviewer(adapted):
    assert all("It is not pushed." in json.dumps(requests[-1]) for requests in adapted.requests.values())


def test_each_role_sees_only_its_own_part(adapted):
    heard = {role: json.dumps(requests) for role, requests in adapted.requests.items()}
    seeds = Certificate.load(adapted.work.certificate_file).review.seeds
    assert SECRET not in heard["expert"] and "trace.offset" not in heard["expert"]
    assert not any(str(seed)[:-3] in heard["expert"] for seed in seeds) and "after push(" in heard["expert"]
    assert "robot.push" not in heard["judge"] and "def near_misses" not in heard["judge"]
    assert "def " not in heard["reviewer"] and "never gripped" not in heard["reviewer"]
    assert heard["reviewer"].count("data:image/png") >= 4


def test_the_key_is_in_no_file_and_no_message(adapted):
    files = [path for path in adapted.work.root.rglob("*") if path.is_file()]
    assert KEY not in adapted.said and not any(KEY.encode() in path.read_bytes() for path in files)


def test_a_person_can_edit_the_recipe_and_try_it(adapted, tmp_path):
    work = Folder(shutil.copytree(adapted.work.root, tmp_path / "work", symlinks=True))
    (work.recipe_folder / "expert.py").write_text("def expert(robot, world):\n    print('idle')\n    robot.retreat()")
    before = stamps(work.root)
    tries, _ = datafarm("try", work.root, "--seeds", 2)
    assert [bool(each["faults"]) for each in tries["tries"]] == [True, True]
    assert "printed: idle" in tries["tries"][0]["stages"] and tries["tries"][0]["judge_printed"] == SECRET
    assert len(list(work.tries_folder.glob("*.png"))) == 4 and before.items() <= stamps(work.root).items()
