"""The whole experiment, from the recording to the table."""

import hashlib
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from operator import itemgetter
from pathlib import Path
from typing import Literal

import drjit
import pandas as pd
import torch

from benchmarks.transfer.conditions import CONDITIONS, Condition
from benchmarks.transfer.datasets import demonstrated, farmed, simulated
from benchmarks.transfer.policy import Policy
from benchmarks.transfer.table import report
from benchmarks.transfer.training import loaded, save, trained
from benchmarks.transfer.trials import succeeds
from datafarm.errors import InputError
from datafarm.workspace.files import write_whole

POLICIES = ("demos", "farm", "sim", "blind")
"""`blind` learns from the demonstrations without their pictures."""


def main(
    out: Path,
    *,
    rig: int = 162,
    episodes: int = 100,
    layouts: int = 100,
    steps: int = 6000,
    seeds: int = 3,
    policies: tuple[Literal["demos", "farm", "sim", "blind"], ...] = POLICIES,
    conditions: tuple[Condition, ...] = CONDITIONS,
    workers: int = 2,
) -> None:
    """Make the datasets, train on each, and try the policies. A run goes on from what OUT holds.

    After a change to the farm, delete OUT/farm and OUT/sim: the demonstrations and their results are kept.

    Parameters
    ----------
    rig
        The studio's seed. Tune on another than the one that is reported.
    episodes
        In each dataset.
    layouts
        Trials of each policy in each condition.
    steps
        Of each training.
    seeds
        How many times each policy is trained.
    workers
        Processes, of one thread each.
    """
    out, settings = out.resolve(), json.dumps({"rig": rig, "episodes": episodes, "rules": _rules()})
    out.mkdir(parents=True, exist_ok=True)
    if (file := out / "settings.json").exists() and file.read_text() != settings:
        raise InputError(f"{out} was begun with {file.read_text()}, and this is {settings}. Give another folder.")
    write_whole(file, settings)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _one_thread) as pool:
        farmed(out, rig, episodes, workers)
        if "sim" in policies:
            simulated(out, pool.map)
        if {"demos", "blind"} & set(policies):
            demonstrated(out, rig, episodes, pool.map)
        list(pool.map(partial(_read, out), {_source(name) for name in policies}))
        runs = list(product(policies, range(seeds)))
        list(pool.map(partial(_train, out, steps), runs))
        trials = [
            (run, *rest) for run in sorted(runs, key=itemgetter(1)) for rest in product(conditions, range(layouts))
        ]
        results = pool.map(partial(_try, out, steps, rig), trials)
        rows = [(*run, *trial, won) for (run, *trial), won in zip(trials, results, strict=True)]
    print(report(pd.DataFrame(rows, columns=["policy", "seed", "condition", "layout", "success"])))


def _rules() -> str:
    """A hash of the code on which kept demonstrations, policies and trials depend."""
    here = Path(__file__).parent
    own = (here / f"{name}.py" for name in ("conditions", "datasets", "policy", "training", "trials"))
    files = [*sorted(here.with_name("studio").glob("*.py")), *own]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def _one_thread() -> None:
    torch.set_num_threads(1)
    drjit.set_thread_count(1)


def _source(policy: str) -> str:
    return "demos" if policy == "blind" else policy


def _read(out: Path, source: str) -> None:
    loaded(out / source / "dataset", out / source / "transfer/frames.pt")


def _folder(out: Path, steps: int, run: tuple[str, int]) -> Path:
    return out / _source(run[0]) / f"transfer/{run[0]}-{steps}-{run[1]}"


def _train(out: Path, steps: int, run: tuple[str, int]) -> None:
    if not (file := _folder(out, steps, run) / "policy.pt").exists():
        pictures, states, chunks = loaded(out / _source(run[0]) / "dataset", file.parents[1] / "frames.pt")
        save(
            trained(pictures[:, :0] if run[0] == "blind" else pictures, states, chunks, steps, run[1]).state_dict(),
            file,
        )


@cache
def _policy(file: Path, cameras: int) -> Policy:
    policy = Policy(cameras)
    policy.load_state_dict(torch.load(file))
    return policy.eval()


def _try(out: Path, steps: int, rig: int, trial: tuple[tuple[str, int], str, int]) -> bool:
    run, condition, number = trial
    if not (file := _folder(out, steps, run) / f"{condition}-{number}.json").exists():
        policy = _policy(file.with_name("policy.pt"), 0 if run[0] == "blind" else 2)
        write_whole(file, json.dumps(succeeds(policy, rig, condition, number)))
    return bool(json.loads(file.read_text()))
