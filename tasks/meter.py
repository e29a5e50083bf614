"""The CPU and GPU time of a command, from all its processes, and what it pays models for its episodes."""

import threading
from contextlib import suppress
from pathlib import Path

import psutil

from datafarm.timing import Stage, Times
from datafarm.workspace.effort import Effort
from datafarm.workspace.spending import Ledger


class Meter:
    """Workers report their own time. The coordinator's and the server's are read."""

    def __init__(self, spending_file: Path | None = None) -> None:
        self._spending_file = spending_file
        self._paid = self._paid_so_far()
        self._lock, self._unbooked = threading.Lock(), Effort()
        self._read = {(own := psutil.Process()): sum(own.cpu_times()[:2])}

    def follow(self, pid: int) -> None:
        self._read[psutil.Process(pid)] = 0

    def add(self, cpu_s: Times, gpu_s: float = 0, first_call: bool = False) -> None:
        with self._lock:
            self._unbooked += Effort(cpu_s=cpu_s, gpu_s=gpu_s * (not first_call), loading_gpu_s=gpu_s * first_call)

    def take(self) -> Effort:
        """All since this was last called."""
        for process, before in self._read.items():
            with suppress(psutil.NoSuchProcess):
                self._read[process] = sum(process.cpu_times()[:2])
                self.add({Stage.OTHER: max(self._read[process] - before, 0)})
        with self._lock:
            effort, self._unbooked = self._unbooked, Effort()
        (tokens, usd), self._paid = self._paid, self._paid_so_far()
        return effort.but(tokens=self._paid[0] - tokens, model_usd=self._paid[1] - usd)

    def _paid_so_far(self) -> tuple[int, float]:
        turns = [turn for turn in Ledger.load(self._spending_file).turns if not turn.job] if self._spending_file else []
        return sum(turn.tokens for turn in turns), sum(turn.usd for turn in turns)
