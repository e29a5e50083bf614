"""A Ray cluster in place of the local workers. Its nodes need this DataFarm, and the workspace at the same path."""

import logging
import os
import queue
import threading
import time
from collections.abc import Callable
from typing import Any, Self

from datafarm.errors import DataFarmError, InputError
from datafarm.tasks.meter import Meter
from datafarm.tasks.pool import WORKER_VARIABLES, WorkerFault
from datafarm.timing import with_times


class Cluster:
    """Ray keeps its workers warm, and Prefect does the retrying."""

    def __init__(self, address: str, most_workers: int | None, meter: Meter) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        try:
            import ray
        except ImportError:
            raise InputError("--cluster needs Ray. Install it with: pip install 'datafarm[ray]'") from None
        if ":" not in address and address != "auto":  # `local` would start a cluster, which calls out
            raise InputError(f"--cluster takes a running cluster's HOST:PORT or `auto`, not {address!r}.")
        environment, self._meter = WORKER_VARIABLES, meter
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, runtime_env={"env_vars": environment})
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            cause = str(error).strip().split("\n")[0]
            raise InputError(f"Could not join the Ray cluster at {address}: {cause}") from None
        self._ray, self._call = ray, ray.remote(with_times).options(num_cpus=1, max_retries=0)
        self._most_workers, self._running, self._lock, self._stopped = (
            most_workers,
            dict[Any, bool](),
            threading.Lock(),
            False,
        )

    @property
    def size(self) -> int:
        """It follows the nodes as they come and go."""
        cores = max(int(self._ray.cluster_resources().get("CPU", 0)), 1)
        return min(cores, self._most_workers or cores)

    def run[T](self, function: Callable[..., T], *args: Any, limit_s: float) -> T:
        return self.run_by(self._call, function, args, limit_s)

    def run_by[T](
        self, remote: Any, function: Callable[..., T], args: tuple[Any, ...], limit_s: float, is_new: bool = False
    ) -> T:
        """`remote` is a task or an actor's method."""
        errors = self._ray.exceptions
        with self._lock:
            if self._stopped:
                raise DataFarmError("The run was stopped.")
            self._running[call := remote.remote(function, args)] = remote is self._call
        try:
            started_s, answer = time.monotonic(), self._ray.get(call, timeout=limit_s)
            self._meter.add(answer[1], (time.monotonic() - started_s) * (remote is not self._call), is_new)
            result: T = answer[0]
            return result
        except errors.RayTaskError as error:
            if isinstance(error.cause, DataFarmError):
                raise error.cause from None
            fault = WorkerFault(f"{function.__name__} failed on the cluster with {error.cause!r}")
            fault.add_note(str(error))
            raise fault from None
        except errors.RayError as error:
            self._ray.cancel(call, force=remote is self._call)  # an actor's call cannot be forced
            raise WorkerFault(f"A worker of the cluster died or passed its time ({type(error).__name__}).") from None
        finally:
            with self._lock:
                del self._running[call]

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for call, force in self._running.items():
                self._ray.cancel(call, force=force)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._ray.shutdown()


class Residents:
    """One actor on each of the cluster's GPUs. A plain task could land in another process, and load the model twice."""

    def __init__(self, cluster: Cluster) -> None:
        import ray

        self._ray, self._cluster, self._kind = ray, cluster, ray.remote(_Resident).options(num_gpus=1, num_cpus=0)
        self.size = int(ray.cluster_resources().get("GPU", 0))
        if not self.size:
            raise InputError("--renderer video needs a GPU, and the Ray cluster has none. Nothing was downloaded.")
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        self._started: set[Any] = set()
        for _ in range(self.size):
            self._idle.put(None)

    def run[T](self, function: Callable[..., T], *args: Any, limit_s: float) -> T:
        actor: Any = self._idle.get() or self._kind.remote()
        is_new = actor not in self._started
        self._started.add(actor)
        try:
            return self._cluster.run_by(actor.call, function, args, limit_s, is_new)
        except WorkerFault:
            self._ray.kill(actor)
            actor = None
            raise
        finally:
            self._idle.put(actor)

    def stop(self) -> None:
        for actor in self._started.copy():
            self._ray.kill(actor)


class _Resident:
    def call(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        return with_times(function, args)
