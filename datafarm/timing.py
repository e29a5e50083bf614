"""A worker's CPU time, by the stage that used it."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Any


class Stage(StrEnum):
    SIMULATING = "simulating"
    DRAWING = "drawing"
    ENCODING = "encoding"
    CHECKING = "checking"
    ASSEMBLING = "assembling"
    OTHER = "other"
    """Starting up, compiling, orchestration and the gates' verdicts, and all of adapting."""


PER_ATTEMPT = (Stage.SIMULATING, Stage.DRAWING, Stage.ENCODING, Stage.CHECKING)

type Times = dict[Stage, float]


class Clock:
    """Time goes to the innermost stage alone."""

    def __init__(self) -> None:
        self._open, self._since, self._spent = [Stage.OTHER], 0.0, defaultdict[Stage, float](float)

    def enter(self, stage: Stage) -> None:
        self._settle()
        self._open.append(stage)

    def leave(self) -> None:
        self._settle()
        self._open.pop()

    def take(self) -> Times:
        """What has been spent since this was last called, or since the process began."""
        self._settle()
        spent, self._spent = dict(self._spent), defaultdict(float)
        return spent

    def _settle(self) -> None:
        now = time.process_time()
        self._spent[self._open[-1]] += now - self._since
        self._since = now


CLOCK = Clock()


@contextmanager
def timed(stage: Stage) -> Iterator[None]:
    CLOCK.enter(stage)
    try:
        yield
    finally:
        CLOCK.leave()


def timed_items[T](stage: Stage, items: Iterable[T]) -> Iterator[T]:
    """Making each item belongs to the stage, and using it does not."""
    source = iter(items)
    while True:
        with timed(stage):
            try:
                item = next(source)
            except StopIteration:
                return
        yield item


def with_times(function: Callable[..., Any], args: tuple[Any, ...], **callbacks: Any) -> tuple[Any, Times]:
    return function(*args, **callbacks), CLOCK.take()
