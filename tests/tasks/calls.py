"""Functions for workers to run, and for watching processes."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from datafarm.errors import InputError
from datafarm.timing import Stage, timed, timed_items


def ask_from_threads(count, ask):
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(ask, range(count)))


def ask_then_hang(ask):
    ask(os.getpid())
    time.sleep(600)


def refuse():
    raise InputError("no such thing")


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


def comes_true(condition, patience_s=60):
    deadline = time.monotonic() + patience_s
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def spin(cpu_s):
    until = time.process_time() + cpu_s
    while time.process_time() < until:
        yield


def draw_and_encode():
    with timed(Stage.ENCODING):
        for _ in timed_items(Stage.DRAWING, (sum(1 for _ in spin(0.1)) for _ in range(3))):
            list(spin(0.02))
        time.sleep(0.5)
