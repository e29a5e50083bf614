"""Runs a recipe's functions in Monty, where they have no files, network, environment, clock or entropy."""

import atexit
import datetime
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import pydantic_monty as monty
from pydantic import ConfigDict, TypeAdapter, ValidationError

from datafarm.authoring import api
from datafarm.authoring.recipe import Recipe, RecipeError

LIMITS: monty.ResourceLimits = {
    "max_feed_duration_secs": 5,
    "max_memory": 64 * 2**20,
    "max_suspensions": 5000,
    "max_total_sleep_secs": 0,
}
MAX_PRINTED_BYTES, KEPT_CHARACTERS = 2**20, 3000
MAX_HOST_S = 120
"""Monty's own clock stops during calls to the API."""
FROZEN_CLOCK = datetime.datetime(2000, 1, 1)
RNG = object()
"""As an argument, stands for a seeded `random.Random` made inside the sandbox."""


class Journal:
    """Keeps what a call printed, and is told of each of its calls to the API once that has ended."""

    def __init__(self) -> None:
        self.printed: list[str] = []

    def called(self, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        pass


class _Host(monty.ClassInstance):
    """Lends an object of the API. An error in its methods is kept for the host, so that a recipe cannot survive it."""

    def __init__(self, value: object, errors: list[tuple[str, Exception]], journal: Journal) -> None:
        methods = [name for name in dir(type(value)) if not name.startswith("_")]
        super().__init__(value, eager_attrs="all", allowed_methods=methods)
        self._errors, self._journal, self._deadline_s = errors, journal, time.thread_time() + MAX_HOST_S

    def call_method(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            if name not in (self.allowed_methods or ()):
                raise RecipeError(f"there is no such method. Use one of {sorted(self.allowed_methods or ())}")
            if time.thread_time() > self._deadline_s:
                raise RecipeError(f"its calls kept the host busy for over {MAX_HOST_S} s. Make fewer")
            return super().call_method(name, args, kwargs)
        except Exception as error:
            self._errors.append((name, error))
            raise
        finally:
            self._journal.called(name, args, kwargs)


def call[T](
    recipe: Recipe,
    file: str,
    function: str,
    *arguments: object,
    seed: int,
    returns: Callable[[Any], T],
    journal: Journal | None = None,
) -> T:
    """Call a function of one file, in a fresh interpreter. `returns` checks the answer: see `expect`."""
    errors: list[tuple[str, Exception]] = []
    journal, place = journal or Journal(), file
    inputs = {
        f"_argument_{at}": _Host(value, errors, journal) for at, value in enumerate(arguments) if value is not RNG
    }
    names = [f"_Random({seed})" if value is RNG else f"_argument_{at}" for at, value in enumerate(arguments)]
    printed = monty.CollectString(MAX_PRINTED_BYTES)
    policy: monty.OSPolicy = {"datetime": FROZEN_CLOCK, "random_start": {"seed": seed}}
    try:
        with _pool().checkout(
            script_name=file, limits=LIMITS, os_policy=policy, external_modules=_modules()
        ) as session:
            session.feed_run(recipe.sources[file], print_callback=printed)
            code = f"from random import Random as _Random\n{function}({', '.join(names)})"
            step = session.feed_start(code, inputs=inputs, print_callback=printed)
            while not errors and not isinstance(step, monty.MontyComplete):
                step = step.resume_auto()
    except monty.MontyError as error:
        place = _place(file, error)
        if not errors:
            raise RecipeError(f"{place}: {_problem(error)}. Mend the recipe.") from None
    finally:
        journal.printed += [printed.output[-KEPT_CHARACTERS:].strip()] * bool(printed.output)
    for method, cause in errors:
        if isinstance(cause, RecipeError | ValidationError):
            raise RecipeError(f"{place} called {method}() wrongly: {_problem(cause)}. Mend the recipe.") from None
        raise cause
    assert isinstance(step, monty.MontyComplete)
    try:
        return returns(step.output)
    except ValidationError as error:
        raise RecipeError(
            f"{function}() in {file} returned a wrong value: {_problem(error)}. Mend the recipe."
        ) from None


def expect(kind: Any) -> Callable[[Any], Any]:
    """Checks that an answer is of this type."""
    return TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False)).validate_python


@cache
def _pool() -> monty.Monty:
    pool = monty.Monty(request_timeout=30).__enter__()
    atexit.register(pool.__exit__, None, None, None)
    return pool


@cache
def _modules() -> dict[str, monty.ExternalModule]:
    """Recipes import the API by its real name, so that editors and type checkers follow it."""
    made = {kind.__name__: partial(_make, kind) for kind in (api.Pose, api.Waypoint)}
    names: dict[str, Any] = dict.fromkeys(api.__all__) | made
    module = monty.ExternalModule(names)
    return {"datafarm": monty.ExternalModule({"authoring": monty.ExternalModule({"api": module})})}


def _make(kind: type, *args: Any, **kwargs: Any) -> Any:
    return kind(*args, **kwargs)


def _place(file: str, error: monty.MontyError) -> str:
    frames = error.traceback() if isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError) else []
    lines = [frame.line for frame in frames if frame.filename == "<python-input-0>"]
    return f"{file}, line {lines[-1]}" if lines else file


def _problem(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        return f"{first['msg']}, not {first['input']!r:.60}" + (f" (at {where:.80})" if where else "")
    return str(error)[:300].rstrip(".")
