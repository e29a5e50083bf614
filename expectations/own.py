"""The user's own expectations, from `expectations.yaml` in the workspace. They add to a gate, and cannot loosen it."""

from functools import partial
from pathlib import Path
from typing import Any

from great_expectations.expectations.expectation import Expectation
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

from datafarm.errors import InputError
from datafarm.request import read_yaml

GATES = (
    *("recording", "grounding", "grounding_wrist", "grounding_things", "grounding_grip", "grounding_surface"),
    *("certificate", "rollout", "render", "pilot", "dataset"),
)


def read_own(file: Path) -> dict[str, list[Expectation]]:
    """By gate."""
    own = {}
    for gate, entries in (read_yaml(file) if file.exists() else {}).items():
        if gate not in GATES:
            raise InputError(f"{file} names the unknown gate {gate}. The gates are {', '.join(GATES)}.")
        own[gate] = list(map(partial(_expectation, file), entries if isinstance(entries, list) else [entries]))
    return own


def _expectation(file: Path, entry: Any) -> Expectation:
    try:
        ((kind, arguments),) = entry.items()
        return ExpectationConfiguration(type=kind, kwargs=arguments).to_domain_obj()
    except Exception as error:
        raise InputError(
            f"{file} holds {entry}, which Great Expectations cannot read ({' '.join(str(error).split())[:200]}). "
            "Write each as `- expect_column_values_to_be_between: {column: duration_s, max_value: 10}`."
        ) from None
