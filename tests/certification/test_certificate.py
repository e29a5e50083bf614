import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from datafarm.certification import checks as checks_module
from datafarm.certification.certificate import Certificate, lower_bound, sign, subject_of, unseen_seeds
from datafarm.certification.checks import run_checks
from datafarm.certification.trials import run_trial
from datafarm.errors import GateRefusal
from tests.recipes import PICK_PLACE, PUSH, edited
from tests.rigs import so101_rig

RIG = so101_rig(fps=15, motion=so101_rig().motion.but(tool_speed_m_s=0.25))
SUBJECT = subject_of(RIG, PICK_PLACE, RIG.task)


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    seeds = unseen_seeds(SUBJECT, tmp_path_factory.mktemp("ledger"))
    return run_checks(RIG, PICK_PLACE, RIG.task), [run_trial(RIG, PICK_PLACE, RIG.task, seed) for seed in seeds]


def faults(recipe, monkeypatch, rig=RIG):
    monkeypatch.setattr(checks_module, "LAYOUTS", 1)
    return {check.name for check in run_checks(rig, recipe, "x") if check.fault}


def test_pick_place_is_certified(evidence, gate, tmp_path):
    certificate = sign(RIG, SUBJECT, *evidence, gate, tmp_path / "ledger")
    certificate.save(tmp_path / "certificate.json")
    saved = json.loads((tmp_path / "certificate.json").read_text())
    assert saved["successes"] >= 95
    assert (saved["trials"], saved["lower_bound"]) == (100, lower_bound(saved["successes"], 100))
    assert saved["coverage"] > 0.85
    assert Certificate.load(tmp_path / "certificate.json") == certificate


def test_a_failed_round_counts_against_the_next(evidence, gate, tmp_path):
    checks, trials = evidence
    crashed = [trial.but(measurements={**trial.measurements, "collisions": 3}) for trial in trials[:40]]
    with pytest.raises(GateRefusal, match=r"(?s)fails too often.* of 100 trials.*hit something"):
        sign(RIG, SUBJECT, checks, [*crashed, *trials[40:]], gate, tmp_path)
    with pytest.raises(ValueError, match="unseen_seeds"):
        sign(RIG, SUBJECT, checks, trials, gate, tmp_path)
    fresh = [trial.but(seed=seed) for trial, seed in zip(trials, unseen_seeds(SUBJECT, tmp_path), strict=True)]
    assert not {trial.seed for trial in fresh} & {trial.seed for trial in trials}
    with pytest.raises(GateRefusal, match="of 200 trials"):
        sign(RIG, SUBJECT, checks, fresh, gate, tmp_path)


def test_a_scene_that_never_varies_a_failed_check_and_a_missing_one_are_refused(evidence, gate, tmp_path):
    checks, trials = evidence
    checks = [check.but(fault="it melted" * (check.kind == "asset")) for check in checks if check.kind != "near_miss"]
    with pytest.raises(GateRefusal, match=r"(?s)not physically sound.*no near miss.*cover too little.*it melted"):
        sign(RIG, SUBJECT, checks, [trial.but(starts=trials[0].starts) for trial in trials], gate, tmp_path)


def test_a_judge_that_always_passes_accepts_every_near_miss_and_sabotage(evidence, monkeypatch):
    expected = {check.name for check in evidence[0] if check.kind in ("near_miss", "sabotage")}
    assert {"do_nothing", "stop_early", "let_go", "teetering on the edge"} < expected
    assert faults(edited(judge="def judge(trace): return 'yes'"), monkeypatch) == expected


def test_a_judge_that_does_not_wait_for_the_release_is_caught(monkeypatch):
    source = PICK_PLACE.sources["judge.py"].replace("trace.touching(thing.name) == [goal.name] and", "")
    assert faults(edited(judge=source), monkeypatch) == {"keep_hold"}


def test_a_judge_that_wants_only_a_touch_is_caught_both_ways(monkeypatch):
    judge = "def judge(trace): return any('robot' in trace.touching(trace.object, n) for n in range(trace.frames))"
    assert {"in the middle", "stop_early", "let_go"} <= faults(edited(judge=judge), monkeypatch)


def test_a_judge_of_pushing_that_allows_a_grasp_is_caught(monkeypatch):
    lax = PUSH.sources["judge.py"].replace(" and not trace.pinched(trace.object)", "")
    assert (faults(PUSH, monkeypatch), faults(edited(judge=lax, recipe=PUSH), monkeypatch)) == (set(), {"carry"})


def test_a_floating_prop_and_an_impossible_mass_are_caught(monkeypatch):
    scene = """
        def scene(world, rng):
            world.scatter([world.goal, world.object], graspable=[world.object])
            world.make("balloon", "box", (0.1, 0.1, 0.1), (1, 2, 3), mass_kg=0.002)
            world.put("balloon", Pose(0.6, -0.3, 0.2))
            return world.instruction
    """
    assert faults(edited(scene), monkeypatch) == {"mass of the balloon", "balloon at rest"}


def test_an_object_too_slippery_to_lift_fails_its_probe(monkeypatch):
    monkeypatch.setattr(checks_module, "SEEDS", range(1))
    soap = RIG.thing("object").but(labels={}, mass_kg=0.25, friction=0.02)
    assert "grasp and lift the blue block" in faults(PICK_PLACE, monkeypatch, RIG.but(things=(soap, RIG.thing("goal"))))


def test_pick_place_passes_its_checks_with_a_dish(monkeypatch):
    assert faults(PICK_PLACE, monkeypatch, so101_rig("dish")) == set()


def test_any_change_of_rig_recipe_or_words_draws_other_seeds(tmp_path):
    others = [(RIG.but(fps=10), PICK_PLACE, RIG.task), (RIG, edited(expert="#"), RIG.task), (RIG, PICK_PLACE, "Stack")]
    subjects = [SUBJECT, *(subject_of(*other) for other in others)]
    assert len({seed for subject in subjects for seed in unseen_seeds(subject, tmp_path)}) == 400
    RIG.save(tmp_path)
    assert subject_of(RIG.load(tmp_path), PICK_PLACE, RIG.task) == SUBJECT


@given(st.integers(0, 500), st.integers(1, 500))
def test_the_lower_bound_is_wilsons(successes, failures):
    n, z = successes + failures, 1.959964
    spread = z * math.sqrt(successes * failures / n + z**2 / 4)
    assert lower_bound(successes, n) == pytest.approx((successes + z**2 / 2 - spread) / (n + z**2), abs=1e-6)
