"""A fault of the machinery is retried. A refusal or a rejection is not."""

from typing import Any, TypedDict

from prefect.cache_policies import NO_CACHE, CachePolicy
from prefect.client.schemas import State

from datafarm.tasks.pool import WorkerFault


class Retried(TypedDict):
    retries: int
    retry_condition_fn: Any
    cache_policy: CachePolicy


def _is_fault(task: object, task_run: object, state: State[Any]) -> bool:
    return isinstance(state.result(raise_on_failure=False), WorkerFault)


def retried(times: int) -> Retried:
    """Options for `@task`. The workspace knows what is finished, so Prefect caches nothing."""
    return {"retries": times, "retry_condition_fn": _is_fault, "cache_policy": NO_CACHE}
