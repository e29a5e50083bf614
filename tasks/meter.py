"""The CPU and GPU time of a command, from all its processes."""

import threading
from contextlib import suppress

import psutil

from datafarm.timing import Stage, Times
from datafarm.workspace.effort import Effort


class Meter:
    """Workers report their own time. The coordinator's and the server's are read."""

    def __init__(self) -> None:
        self._lock, self._unbooked = threading.Lock(), Effort()
        self._read = {(own := psutil.Process()): sum(own.cpu_times()[:2])}

    def follow(self, pid: int) -> None:
        self._read[psutil.Process(pid)] = 0

    def add(self, cpu_s: Times, gpu_s: float = 0) -> None:
        with self._lock:
            self._unbooked += Effort(cpu_s=cpu_s, gpu_s=gpu_s)

    def take(self) -> Effort:
        """All since this was last called."""
        for process, before in self._read.items():
            with suppress(psutil.NoSuchProcess):
                self._read[process] = sum(process.cpu_times()[:2])
                self.add({Stage.OTHER: max(self._read[process] - before, 0)})
        with self._lock:
            effort, self._unbooked = self._unbooked, Effort()
        return effort
