"""Time and memory of a command, with all its processes."""

import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import psutil

SAMPLE_S = 1


@dataclass(frozen=True)
class Watched:
    output: str
    cpu_s: float
    wall_s: float
    memory_gb: float
    """The peak of all its processes' proportional set size."""
    largest_gb: float
    """The peak resident size of any one of them."""


def family_cpu_s() -> float:
    """Of this process, and of its descendants that have ended."""
    return sum(psutil.Process().cpu_times()[:4])


def watch(*command: object, environment: Mapping[str, str] | None = None) -> Watched:
    ended_s, started, memory, largest = sum(psutil.Process().cpu_times()[2:4]), time.monotonic(), 0, 0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=log, env=environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes = [each.memory_full_info() for each in (process, *process.children(recursive=True))]
                memory, largest = max(memory, sum(s.pss for s in sizes)), max(largest, *(s.rss for s in sizes))
            with suppress(psutil.TimeoutExpired):
                process.wait(SAMPLE_S)
        output.seek(0), log.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(log.read()[-2000:])
        cpu_s = sum(psutil.Process().cpu_times()[2:4]) - ended_s
        return Watched(output.read(), cpu_s, time.monotonic() - started, memory / 1e9, largest / 1e9)
