"""Whole recipes that must get no certificate, each for its own reason."""

import pytest

from datafarm.certification import certificate, checks
from datafarm.certification.trials import run_trial
from datafarm.errors import GateRefusal
from tests.recipes import edited
from tests.rigs import so101_rig

RIG = so101_rig("dish", fps=15)
TOUCHED = "def judge(trace): return any('robot' in trace.touching(trace.object, n) for n in range(trace.frames))"
THROWS = """
    def expert(robot, world):
        robot.grasp(world.object)
        goal = world.find(world.goal)
        robot.reach((goal.x, goal.y, goal.z + 0.06))
        robot.set_gap(1)
        robot.retreat()
"""
SOLVED = """
    def scene(world, rng):
        world.scatter([world.goal])
        world.put(world.object, world.resting_on(world.object, world.goal))
        return world.instruction
"""
ALWAYS_THE_SAME = """
    def scene(world, rng):
        for name in (world.goal, world.object):
            world.put(name, world.standing(name, world.recorded(name).x, world.recorded(name).y))
        return world.instruction
"""


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"judge": "def judge(trace): return True"}, "accepts a near miss"),
        ({"judge": TOUCHED}, "rejects a goal state"),
        ({"expert": "def expert(robot, world): pass"}, "succeeded in 0 of 4 trials. The judge did not see"),
        ({"expert": THROWS}, "succeeded in 0 of 4 trials.*dropped or thrown"),
        ({"scene": SOLVED}, "succeeded in 0 of 4 trials.*done before the arm moved"),
        ({"scene": ALWAYS_THE_SAME}, r"cover too little of the workspace \(coverage is 0;"),
    ],
)
def test_no_certificate(files, reason, gate, tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "LAYOUTS", 1)
    monkeypatch.setattr(certificate, "TRIALS", 4)
    recipe = edited(**files)
    subject = certificate.subject_of(RIG, recipe, "x")
    trials = [run_trial(RIG, recipe, "x", seed) for seed in certificate.unseen_seeds(subject, tmp_path)]
    with pytest.raises(GateRefusal, match=reason):
        certificate.sign(RIG, subject, checks.run_checks(RIG, recipe, "x"), trials, gate, tmp_path)
