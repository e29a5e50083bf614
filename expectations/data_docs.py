"""Great Expectations' own pages, for the latest measurements of a workspace."""

import html
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.expectations import core as gxe
from great_expectations.expectations.expectation import Expectation

from datafarm.admission.verdict import Bounds
from datafarm.expectations.gate import Gates, batch_definition, fresh_context, numbers_of, suite_of
from datafarm.expectations.suite import Suite
from datafarm.workspace.files import remove


def write_data_docs(
    folder: Path, gates: Gates, frames: Mapping[str, pd.DataFrame], bounds: Mapping[str, Bounds]
) -> None:
    """`frames` are by gate, and `bounds` are the contract's, for the render gate."""
    remove(folder)
    site = {
        "class_name": "SiteBuilder",
        "store_backend": {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(folder)},
        "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
    }
    with fresh_context({"workspace": site}) as context:
        for name, frame in frames.items():
            suite = suite_of(name).tightened(bounds if name == "render" else {})
            expectations = [
                *checks_of(suite),
                *(each.copy(update={"description": _escaped(each.description)}) for each in gates.own.get(name, [])),
            ]
            stored = context.suites.add(gx.ExpectationSuite(name, expectations=expectations))
            definition = gx.ValidationDefinition(name=name, data=batch_definition(context, name), suite=stored)
            measured = numbers_of(suite, frame).combine_first(frame.map(_escaped))
            context.validation_definitions.add(definition).run(batch_parameters={"dataframe": measured})
        context.build_data_docs()


def checks_of(suite: Suite) -> list[Expectation]:
    """What the gate checks, with an expectation for each rule, as a reader would look for it."""
    checks: list[Expectation] = [gxe.ExpectTableRowCountToBeBetween(min_value=suite.min_rows)]
    for column in suite.columns:
        checks += [gxe.ExpectColumnToExist(column=column), gxe.ExpectColumnValuesToNotBeNull(column=column)]
    for rule in suite.rules:
        low, high = (None if math.isinf(end) else float(end) for end in (rule.low, rule.high))
        if rule.low > rule.high:  # a contract tightened the ends past each other, so nothing passes
            checks.append(gxe.ExpectColumnValuesToBeInSet(column=rule.column, value_set=[]))
        else:
            checks.append(gxe.ExpectColumnValuesToBeBetween(column=rule.column, min_value=low, max_value=high))
    return checks


def _escaped(value: Any) -> Any:
    """Great Expectations puts values in its pages as they are."""
    return html.escape(value) if isinstance(value, str) else value
