import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from datafarm import compare
from datafarm.cli.main import main
from datafarm.comparison import trials_needed

counts = st.integers(1, 500).flatmap(lambda trials: st.integers(0, trials).map(lambda won: f"{won}/{trials}"))


def test_the_papers_counts_are_not_told_apart(capsys):
    assert main(["compare", "93/100", "84/100", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["first"]["interval"] == pytest.approx([0.8625, 0.9657], abs=1e-4)
    assert found["p_value"] == pytest.approx(0.0744, abs=1e-3)
    assert main(["compare", "93/100", "84/100"]) == 0 and "do not tell them apart" in capsys.readouterr().out
    assert "the second is better" in compare("26/100", "93 of 100").text()


@given(counts, counts)
def test_swapping_the_two_mirrors_the_difference(one, other):
    there, back = compare(one, other), compare(other, one)
    low, high = there.difference_interval
    assert -1 - 1e-9 <= low <= there.difference <= high <= 1 + 1e-9
    assert back.difference_interval == pytest.approx((-high, -low))
    assert (back.p_value, back.trials_needed) == (pytest.approx(there.p_value), there.trials_needed)


@pytest.mark.parametrize("rates", [(0.9, 0.7), (0.5, 0.1)])
def test_simulated_trials_bear_out_the_power_and_the_interval(rates):
    trials = trials_needed(*rates)
    wins = np.random.default_rng(0).binomial(trials, rates, (400, 2))
    told = [fisher_exact([won, trials - won]).pvalue < 0.05 for won in wins]
    intervals = np.array([compare(*(f"{each}/{trials}" for each in won)).difference_interval for won in wins])
    assert 0.75 < np.mean(told) < 0.9
    assert 0.92 < np.mean(np.prod(intervals - (rates[0] - rates[1]), axis=1) < 0) < 0.98


@pytest.mark.parametrize("count", ["93", "93%", "0.93/1", "101/100", "0/0", "1/2000000", "9" * 5000 + "/1"])
def test_what_is_no_count_is_refused(capsys, count):
    assert main(["compare", count, "84/100"]) == 2
    assert "trials" in capsys.readouterr().err


def test_a_mistyped_command_points_to_its_own_help(capsys):
    assert main(["compare", "93/100", "vs", "84/100"]) == 2
    assert "datafarm compare --help" in capsys.readouterr().err
