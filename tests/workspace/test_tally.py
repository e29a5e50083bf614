import pytest
from hypothesis import given
from hypothesis import strategies as st

from datafarm.admission.verdict import Verdict
from datafarm.errors import DataFarmError, GateRefusal
from datafarm.workspace.folder import Hashes
from datafarm.workspace.store import Outcome
from datafarm.workspace.tally import Tally

HASHES = Hashes(rig="", recipe="", instruction="", contract="")


def outcome(seed, admitted):
    failed = Verdict(gate="rollout", reasons=(f"The block fell (seed {seed}).",), causes=("The block fell",))
    verdicts = [Verdict(gate=gate, reasons=()) for gate in ("rollout", "render")] if admitted else [failed]
    return Outcome(seed=seed, instruction="", renderer="sim", hashes=HASHES, verdicts=verdicts)


@given(st.sets(st.integers(0, 20), max_size=8), st.integers(1, 6), st.integers(0, 12), st.randoms())
def test_the_seeds_are_the_same_whatever_the_workers_their_order_and_a_kill(bad, workers, kill_after, random):
    tried = []
    for steps in (kill_after, 100):
        tally, running = Tally(10 - len(set(tried) - bad), 0, tried, (17, 20)), []
        for _ in range(steps):
            if tally.missing:
                running += tally.take_seeds(workers)
                tried.append(running.pop(random.randrange(len(running))))
                tally.count(outcome(tried[-1], tried[-1] not in bad))
    assert sorted(set(tried) - bad) == [seed for seed in range(30) if seed not in bad][:10]
    assert len(tried) == len(set(tried))


def test_a_collapse_in_yield_stops_with_the_reasons():
    tally = Tally(100, 0, [], (3, 4))
    for seed, admitted in enumerate([False, False, True, True, False, False]):
        tally.count(outcome(seed, admitted))
    with pytest.raises(GateRefusal, match=r"3 of the last 4(.|\n)*3 at the rollout gate: The block fell \(seed 6\)"):
        tally.count(outcome(6, False))


def test_a_fault_costs_one_seed_and_several_in_a_row_stop_the_run():
    tally, fault = Tally(1, 5, [6], (3, 4)), DataFarmError("The worker died")
    for seed in (5, 7):
        assert tally.take_seeds(2) == [seed]
        tally.count_fault(fault)
    with pytest.raises(DataFarmError, match="died"):
        tally.count_fault(fault)
