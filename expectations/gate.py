"""Runs a suite on a frame of measurements, through Great Expectations."""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations.data_context.data_context.abstract_data_context import AbstractDataContext
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations import core as gxe

from datafarm.admission.verdict import Bounds, Verdict
from datafarm.errors import InputError
from datafarm.expectations.own import read_own
from datafarm.expectations.suite import Rule, Suite
from datafarm.records import Array

ROWS_SHOWN = 3

# Great Expectations keeps one current context for the process, and threads that share it get each other's results.
_CONTEXT_LOCK = threading.Lock()


def run_gate(name: str, frame: pd.DataFrame, bounds: Mapping[str, Bounds] | None = None) -> Verdict:
    """Judge `frame` by `expectations/<name>.py`. A contract's `bounds`, by column, count only where stricter."""
    return judge(name, suite_of(name).tightened(bounds or {}), frame)


class Gates:
    """`run_gate`, and then a workspace's own expectations."""

    def __init__(self, file: Path) -> None:
        self._file, self.own = file, read_own(file)

    def __call__(self, name: str, frame: pd.DataFrame, bounds: Mapping[str, Bounds] | None = None) -> Verdict:
        verdict, frame = run_gate(name, frame, bounds), frame.reset_index(drop=True)
        if name not in self.own or len(verdict.failed_rows) == len(frame):
            return verdict
        with fresh_context() as context:
            batch = batch_definition(context, name).get_batch({"dataframe": frame})
            results = [(own, batch.validate(own.copy(), result_format="COMPLETE")) for own in self.own[name]]
        for own, result in (pair for pair in results if not pair[1].success):
            given = {key: value for key, value in own.configuration.kwargs.items() if key != "batch_id"}
            cause = (
                f"Your {own.configuration.type}({', '.join(f'{key}={value}' for key, value in given.items())}) failed"
            )
            if not result.result:  # a rejection is final, so a mistake in the file must not cause one
                known = ", ".join(frame.columns)
                raise InputError(f"{self._file}: {cause} to run. Check its column: the gate's columns are {known}.")
            seen = result.result.get("observed_value", result.result.get("partial_unexpected_list", [])[:ROWS_SHOWN])
            rows = {*verdict.failed_rows, *(result.result.get("unexpected_index_list") or range(len(frame)))}
            causes, reasons = (*verdict.causes, cause), (*verdict.reasons, f"{cause} (observed: {seen}).")
            verdict = verdict.but(causes=causes, reasons=reasons, failed_rows=sorted(rows))
        return verdict


def suite_of(name: str) -> Suite:
    suite: Suite = import_module(f"datafarm.expectations.{name}").SUITE
    return suite


def numbers_of(suite: Suite, frame: pd.DataFrame) -> pd.DataFrame:
    """Whatever is not a finite number counts as missing."""
    numbers = frame.filter(items=suite.columns).apply(pd.to_numeric, errors="coerce").astype(float)
    return pd.DataFrame(numbers.where(np.isfinite(numbers)))


def judge(name: str, suite: Suite, frame: pd.DataFrame) -> Verdict:
    frame = frame.reset_index(drop=True)
    numbers = numbers_of(suite, frame).reindex(columns=suite.columns)
    enough, missing, outside = _validate(name, suite, numbers)
    causes: list[str] = []
    reasons: list[str] = []

    def fail(cause: str, rows: Sequence[int], rule: Rule | None = None) -> None:
        shown = []
        for row in rows[:ROWS_SHOWN]:
            label = " ".join(str(frame.at[row, key]) for key in suite.labels if key in frame)
            value = f"{rule.column} is {numbers[rule.column].to_numpy()[row]:.4g}" if rule else ""
            shown.append(": ".join(filter(None, [label, value])))
        more = f"{len(rows) - ROWS_SHOWN} more" if len(rows) > ROWS_SHOWN else ""
        detail = "; ".join(filter(None, [*shown, more, _allowed(rule) if rule else ""]))
        causes.append(cause)
        mend = rule.mend if rule and not any(rule.mend in reason for reason in reasons) else ""
        reasons.append(f"{cause}{detail and f' ({detail})'}. {mend}".strip())

    if not enough:
        fail(f"Fewer than {suite.min_rows} rows of measurements were taken", range(len(frame)))
    else:
        for rule, broken in zip(suite.rules, outside.T, strict=True):
            if broken.any():
                fail(rule.sentence, np.flatnonzero(broken).tolist(), rule)
        # What is wrong with a row usually leaves many of its measurements missing, so they make one reason, and last.
        lacking = {rule.column: rows for rule, rows in zip(suite.rules, missing.T, strict=True) if rows.any()}
        if lacking:
            (column, rows), others = next(iter(lacking.items())), ", and others" * (len(lacking) > 1)
            fail(f"The measurement {column} is missing{others}", np.flatnonzero(rows).tolist())
    failed_rows = np.flatnonzero((missing | outside).any(axis=1) | (not enough)).tolist()
    return Verdict(gate=name, reasons=tuple(reasons), causes=tuple(causes), failed_rows=tuple(failed_rows))


def _validate(name: str, suite: Suite, numbers: pd.DataFrame) -> tuple[bool, Array, Array]:
    """Whether there are enough rows, and by row and rule, which values are missing and which out of bounds.

    An expectation takes about 5 ms, whatever the rows. So all the values stand in one column, beside their bounds.
    """
    values = numbers[[rule.column for rule in suite.rules]].to_numpy()
    low, high = np.tile(np.array([(rule.low, rule.high) for rule in suite.rules], float).T, len(values))
    long = pd.DataFrame({"value": values.ravel(), "low": low, "high": high})
    pair: dict[str, Any] = {"or_equal": True, "ignore_row_if": "either_value_is_missing"}
    checks = [
        gxe.ExpectTableRowCountToBeBetween(min_value=suite.min_rows * len(suite.rules)),
        gxe.ExpectColumnValuesToNotBeNull(column="value"),
        gxe.ExpectColumnPairValuesAToBeGreaterThanB(column_A="value", column_B="low", **pair),
        gxe.ExpectColumnPairValuesAToBeGreaterThanB(column_A="high", column_B="value", **pair),
    ]
    with fresh_context() as context:
        batch = batch_definition(context, name).get_batch({"dataframe": long})
        enough, *results = (batch.validate(check, result_format="COMPLETE") for check in checks)
    missing, below, above = failed = np.zeros((len(results), *values.shape), bool)
    for marks, result in zip(failed, results, strict=True):
        if not result.success:  # a check that could not be run at all names no values, and fails every one
            marks.flat[result.result.get("unexpected_index_list") or slice(None)] = True
    return bool(enough.success), missing, below | above


@contextmanager
def fresh_context(sites: dict[str, Any] | None = None) -> Iterator[AbstractDataContext]:
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        data_docs_sites=sites or {},
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    with _CONTEXT_LOCK:
        yield gx.get_context(project_config=config, mode="ephemeral")


def batch_definition(context: AbstractDataContext, name: str) -> Any:
    asset = context.data_sources.add_pandas(name).add_dataframe_asset("measurements")
    return asset.add_batch_definition_whole_dataframe("all")


def _allowed(rule: Rule) -> str:
    if rule.low == rule.high:
        return f"must be {rule.low:.4g}"
    if math.isinf(rule.high):
        return f"must be at least {rule.low:.4g}"
    if math.isinf(rule.low):
        return f"must be at most {rule.high:.4g}"
    return f"must be from {rule.low:.4g} to {rule.high:.4g}"
