import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from datafarm.errors import DataFarmError, InputError
from datafarm.tasks.meter import Meter
from datafarm.tasks.pool import Pool, WorkerFault
from datafarm.timing import Stage
from tests.tasks import calls


@pytest.fixture
def pool(monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    with Pool(2) as pool:
        yield pool


def test_workers_stay_warm_and_single_threaded(pool):
    assert pool.run(os.getpid, limit_s=60) == pool.run(os.getpid, limit_s=60) != os.getpid()
    assert pool.run(os.getenv, "OMP_NUM_THREADS", limit_s=60) == "1"


@pytest.mark.parametrize("gpus", [(), ("0",)])
def test_a_workers_cpu_time_goes_to_the_innermost_stage_and_waiting_counts_only_on_a_gpu(pool, gpus):
    with Pool(1, gpus, meter := Meter()) as metered:
        metered.run(os.getpid, limit_s=60)
        metered.run(calls.draw_and_encode, limit_s=60)
    effort = meter.take()
    assert effort.cpu_of(Stage.DRAWING) >= 0.3 > effort.cpu_of(Stage.ENCODING) >= 0.06
    assert effort.cpu_of(Stage.OTHER) > 0 and (effort.gpu_s > 0.8) == (effort.loading_gpu_s > 0) == bool(gpus)
    assert meter.take().cpu_of(Stage.DRAWING) == 0


def test_callbacks_run_in_the_coordinator(pool):
    assert pool.run(calls.ask_from_threads, 8, limit_s=60, ask=lambda n: (n, os.getpid())) == [
        (n, os.getpid()) for n in range(8)
    ]


def test_a_refusal_keeps_its_kind_and_a_bug_is_a_fault(pool):
    with pytest.raises(InputError, match="no such thing"):
        pool.run(calls.refuse, limit_s=60)
    with pytest.raises(WorkerFault, match="ZeroDivisionError"):
        pool.run(divmod, 1, 0, limit_s=60)


@pytest.mark.parametrize(
    ("call", "words"), [((os._exit, 9), "died with status 9"), ((time.sleep, 600), "stopped after")]
)
def test_a_worker_that_dies_or_hangs_costs_only_its_own_call(pool, call, words):
    def meanwhile(_):
        with pytest.raises(WorkerFault, match=words):
            pool.run(*call, limit_s=600 if call[0] is os._exit else 0.5)
        return "unharmed"

    assert pool.run(calls.ask_from_threads, 1, limit_s=600, ask=meanwhile) == ["unharmed"]
    assert pool.run(divmod, 7, 2, limit_s=60) == (3, 1)


def test_stopping_ends_calls_in_progress(pool):
    with ThreadPoolExecutor() as threads:
        sleeping = threads.submit(pool.run, calls.ask_then_hang, limit_s=600, ask=lambda _: pool.stop())
        assert isinstance(sleeping.exception(), DataFarmError)
    with pytest.raises(DataFarmError, match="stopped"):
        pool.run(os.getpid, limit_s=60)


def test_workers_end_with_a_killed_parent(pool):
    script = (
        "from datafarm.tasks.pool import Pool; from tests.tasks.calls import ask_then_hang\n"
        "Pool(1).run(ask_then_hang, limit_s=600, ask=lambda pid: print(pid, flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        worker = int(parent.stdout.readline())
        assert calls.is_running(worker)
        parent.send_signal(signal.SIGKILL)
    assert calls.comes_true(lambda: not calls.is_running(worker))
