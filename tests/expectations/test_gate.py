from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datafarm.errors import GateRefusal, InputError
from datafarm.expectations.data_docs import checks_of
from datafarm.expectations.gate import Gates, batch_definition, fresh_context, judge
from datafarm.expectations.suite import Rule, Suite

SUITE = Suite(
    labels=("camera",),
    rules=(
        Rule("error_px", "The outline misses the arm", high=2, mend="Record again."),
        Rule("seen", "The arm is out of view", low=1),
    ),
)


def frame(**changes):
    return pd.DataFrame({"camera": ["left", "wrist"], "error_px": [0.5, 2.0], "seen": [True, True], **changes})


def test_values_on_the_bound_pass():
    assert judge("test", SUITE, frame()).passed


def test_a_reason_names_the_row_the_value_and_the_mend():
    verdict = judge("test", SUITE, frame(error_px=[0.5, 3.25]).set_axis([7, 7]))
    assert verdict.reasons == (
        "The outline misses the arm (wrist: error_px is 3.25; must be at most 2). Record again.",
    )
    assert verdict.causes == ("The outline misses the arm",)
    with pytest.raises(GateRefusal, match="The test gate refused"):
        verdict.require()


@pytest.mark.parametrize("missing", [np.nan, None, -np.inf, "n/a"])
def test_a_missing_value_is_a_rejection(missing):
    verdict = judge("test", SUITE, frame(error_px=[missing, 1.0]))
    assert verdict.reasons == ("The measurement error_px is missing (left).",)


@pytest.mark.parametrize("broken", [frame().drop(columns="seen"), frame()[["camera"]], frame()[:0], pd.DataFrame()])
def test_missing_columns_or_rows_are_a_rejection(broken):
    assert not judge("test", SUITE, broken).passed


@given(st.none() | st.floats(-5, 5), st.none() | st.floats(-5, 5))
def test_a_contract_never_loosens(low, high):
    for before, after in zip(SUITE.rules, SUITE.tightened({"error_px": (low, high)}).rules, strict=True):
        assert after.low >= before.low and after.high <= before.high


@settings(max_examples=15)
@given(
    st.lists(st.tuples(*[st.sampled_from([np.nan, -1, 0, 1, 2, 2.5])] * 2), max_size=4), st.sampled_from([None, 1, 3])
)
def test_the_gate_agrees_with_the_expectations_that_the_data_docs_show(rows, low):
    suite, table = SUITE.tightened({"error_px": (low, None)}), pd.DataFrame(rows, columns=SUITE.columns, dtype=float)
    with fresh_context() as context:
        batch = batch_definition(context, "test").get_batch({"dataframe": table})
        results = [batch.validate(check, result_format="COMPLETE") for check in checks_of(suite)]
    verdict = judge("test", suite, table)
    assert verdict.passed == all(result.success for result in results)
    assert set(verdict.failed_rows) == {row for each in results for row in each.result.get("unexpected_index_list", [])}


def test_a_contract_tightens():
    assert not judge("test", SUITE.tightened({"error_px": (None, 1)}), frame()).passed
    assert not judge("test", SUITE.tightened({"error_px": (3, None)}), frame()).passed


def test_threads_get_their_own_verdicts():
    errors = [1, 9] * 4
    with ThreadPoolExecutor(4) as threads:
        verdicts = threads.map(lambda error: judge("test", SUITE, frame(error_px=[0, error])), errors)
    assert [verdict.passed for verdict in verdicts] == [error < 2 for error in errors]


def test_every_failing_row_is_named():
    many = pd.DataFrame({"error_px": [9.0, 1.0] * 300, "seen": [True] * 599 + [None]})
    verdict = judge("test", SUITE, many)
    assert verdict.failed_rows == (*range(0, 600, 2), 599)
    assert "297 more" in verdict.reasons[0]
    assert judge("test", SUITE, frame().drop(columns="seen")).failed_rows == (0, 1)


def test_the_users_own_expectations_add_to_a_gate(tmp_path):
    def gates(text):
        (tmp_path / "own.yaml").write_text(text)
        return Gates(tmp_path / "own.yaml")

    frame = pd.DataFrame({"thing": ["a", "b", "c"], "mask_overlap": [0.95, 0.8, 0.1]})
    between = "grounding_things:\n- expect_column_values_to_be_between: {{column: {}, min_value: {}}}"
    assert gates(between.format("mask_overlap", 0.9))("grounding_things", frame).failed_rows == (1, 2)
    assert gates(between.format("mask_overlap", 0))("grounding_things", frame).failed_rows == (2,)
    with pytest.raises(InputError, match="columns are thing, mask_overlap"):
        gates(between.format("overlap", 0.9))("grounding_things", frame)
    for text, problem in [("rolout: [a]", "unknown gate rolout"), ("rollout: [expect_luck: {a: 1}]", "cannot read")]:
        with pytest.raises(InputError, match=problem):
            gates(text)
