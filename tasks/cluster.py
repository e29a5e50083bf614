"""A Ray cluster in place of the local workers. Its nodes need this DataFarm, and the workspace at the same path."""

import logging
import os
import threading
from collections.abc import Callable
from typing import Any, Self

from datafarm.errors import DataFarmError, InputError
from datafarm.tasks.pool import THREAD_VARIABLES, WorkerFault


class Cluster:
    """Ray keeps its workers warm, and Prefect does the retrying."""

    def __init__(self, address: str, most_workers: int | None) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        try:
            import ray
        except ImportError:
            raise InputError("--cluster needs Ray. Install it with: pip install 'datafarm[ray]'") from None
        if ":" not in address and address != "auto":  # `local` would start a cluster, which calls out
            raise InputError(f"--cluster takes a running cluster's HOST:PORT or `auto`, not {address!r}.")
        environment = dict.fromkeys(THREAD_VARIABLES, "1")
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, runtime_env={"env_vars": environment})
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            cause = str(error).strip().split("\n")[0]
            raise InputError(f"Could not join the Ray cluster at {address}: {cause}") from None
        self._ray, self._call = ray, ray.remote(_call).options(num_cpus=1, max_retries=0)
        self._most_workers, self._running, self._lock, self._stopped = most_workers, set[Any](), threading.Lock(), False

    @property
    def size(self) -> int:
        """It follows the nodes as they come and go."""
        cores = max(int(self._ray.cluster_resources().get("CPU", 0)), 1)
        return min(cores, self._most_workers or cores)

    def run[T](self, function: Callable[..., T], *args: Any, limit_s: float) -> T:
        errors = self._ray.exceptions
        with self._lock:
            if self._stopped:
                raise DataFarmError("The run was stopped.")
            self._running.add(call := self._call.remote(function, args))
        try:
            result: T = self._ray.get(call, timeout=limit_s)
            return result
        except errors.RayTaskError as error:
            if isinstance(error.cause, DataFarmError):
                raise error.cause from None
            fault = WorkerFault(f"{function.__name__} failed on the cluster with {error.cause!r}")
            fault.add_note(str(error))
            raise fault from None
        except errors.RayError as error:
            self._ray.cancel(call, force=True)
            raise WorkerFault(f"A worker of the cluster died or passed its time ({type(error).__name__}).") from None
        finally:
            with self._lock:
                self._running.discard(call)

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for call in self._running:
                self._ray.cancel(call, force=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._ray.shutdown()


def _call(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    return function(*args)
