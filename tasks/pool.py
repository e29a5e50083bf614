"""Warm worker processes. Prefect's threads hand them the work, and each can be killed alone."""

import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing import Pipe
from typing import Any, Self

from datafarm.errors import DataFarmError
from datafarm.tasks.children import Child
from datafarm.tasks.meter import Meter
from datafarm.tasks.worker import send

THREAD_VARIABLES = (
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "VECLIB_MAXIMUM_THREADS",
)
WORKER_VARIABLES = dict.fromkeys(THREAD_VARIABLES, "1") | {
    # glibc would hand each frame's pictures back to the kernel, and fault them in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}


class WorkerFault(DataFarmError):
    """The machinery failed, which says nothing about the work: it is worth another try."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Worker:
    def __init__(self, gpu: str) -> None:
        self.connection, theirs = Pipe()
        environment = os.environ | WORKER_VARIABLES | {"CUDA_VISIBLE_DEVICES": gpu}
        with theirs:
            self.child = Child("datafarm.tasks.worker", theirs.fileno(), environment)

    def call(
        self, function: Callable[..., Any], args: tuple[Any, ...], callbacks: dict[str, Any], limit_s: float
    ) -> tuple[str, Any]:
        deadline = time.monotonic() + limit_s
        try:
            send(self.connection, function, args, list(callbacks))
            while self.connection.poll(max(deadline - time.monotonic(), 0)):
                kind, content = self.connection.recv()
                if kind != "callback":
                    return kind, content
                send(self.connection, callbacks[content[0]](*content[1]))
        except (EOFError, ConnectionError) as error:
            self.child.kill()
            status = self.child.process.returncode
            fault = WorkerFault(f"A worker died with status {status}. If memory ran out, use fewer --workers.")
            fault.add_note(self.child.last_output())
            raise fault from error
        raise WorkerFault(f"A worker was stopped after {limit_s:.0f} s, the limit for {function.__name__}.")

    def close(self) -> None:
        self.child.kill()
        self.child.close()
        self.connection.close()


class Pool:
    """Up to `size` workers, each started when it is first needed. With `gpus`, each has one of them to itself."""

    def __init__(self, size: int, gpus: Sequence[str] = (), meter: Meter | None = None) -> None:
        self.size, self._meter = size, meter or Meter()
        self._idle: queue.LifoQueue[tuple[str, Worker | None]] = queue.LifoQueue()
        self._started: set[Worker] = set()
        self._lock = threading.Lock()
        self._stopped = False
        for gpu in gpus or [""] * size:
            self._idle.put((gpu, None))

    def run[T](self, function: Callable[..., T], *args: Any, limit_s: float, **callbacks: Callable[..., Any]) -> T:
        """`function(*args, **callbacks)` in a worker, once one is free. The callbacks run here, in this thread."""
        (gpu, worker), started_s = self._idle.get(), time.monotonic()
        is_new = worker is None
        try:
            with self._lock:
                if self._stopped:
                    raise DataFarmError("The run was stopped.")
                worker = worker or Worker(gpu)
                self._started.add(worker)
            kind, content = worker.call(function, args, callbacks, limit_s)
        except BaseException:
            if worker:
                worker.close()
                with self._lock:
                    self._started.discard(worker)
            worker = None
            raise
        finally:
            self._idle.put((gpu, worker))
        if kind == "refusal":
            raise content
        if kind == "fault":
            fault = WorkerFault(f"{function.__name__} failed with {content[0]}")
            fault.add_note(content[1])
            raise fault
        result: T = content[0]
        self._meter.add(content[1], (time.monotonic() - started_s) * bool(gpu), is_new)
        return result

    def stop(self) -> None:
        """Kill every worker. Calls in progress fail at once, and so do later ones."""
        with self._lock:
            self._stopped = True
            for worker in self._started:
                worker.child.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        for worker in [self._idle.get()[1] for _ in range(self.size)]:
            if worker:
                worker.close()
