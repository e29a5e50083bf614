"""Takes the same rollouts to a LeRobot dataset in three ways: python -m benchmarks.speed OUT

The first two need OpenGL. Without a display, MUJOCO_GL is `egl` unless it is set.
"""

import json
import os
import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cyclopts
import numpy as np

from benchmarks.small import DATAFARM
from benchmarks.speed.watch import Watched, watch
from datafarm.tasks.pool import WORKER_VARIABLES
from datafarm.timing import Stage
from datafarm.workspace.effort import Efforts
from datafarm.workspace.files import remove
from datafarm.workspace.folder import Folder

PILOT = 4


def farm(adapted: Path, work: Path, episodes: int, workers: int) -> Watched:
    """A whole command, from starting up to its report."""
    remove(work)
    shutil.copytree(adapted, work, symlinks=True, ignore=shutil.ignore_patterns(Folder(work).effort_file.name))
    return watch(DATAFARM, "farm", work, "--add", episodes, "--workers", workers)


def plain(work: Path, out: Path, shares: Sequence[range], tuned: bool) -> tuple[float, Watched]:
    """The frames, and what they took. Each share of the episodes has a process, and the tuned ones our settings."""
    remove(out)
    display = {} if sys.platform == "darwin" or "DISPLAY" in os.environ else {"MUJOCO_GL": "egl"}
    environment = display | dict(os.environ) | (WORKER_VARIABLES | {"LP_NUM_THREADS": "0"} if tuned else {})

    def run(share: range) -> Watched:
        options = out / str(share.start), share.start, share.stop, share.step, *["--tuned"] * tuned
        return watch(sys.executable, "-m", "benchmarks.speed.plain", work, *options, environment=environment)

    with ThreadPoolExecutor(len(shares)) as threads:
        runs = list(threads.map(run, shares))
    frames, cpu_s, wall_s = np.transpose([json.loads(each.output.splitlines()[-1]) for each in runs])
    memory_gb, largest_gb = sum(each.memory_gb for each in runs), max(each.largest_gb for each in runs)
    return frames.sum(), Watched("", cpu_s.sum(), wall_s.max(), memory_gb, largest_gb)


def main(out: Path, *, episodes: int = 50, workers: int = 2) -> None:
    """OUT/adapted is the demo, and is kept for the next run."""
    adapted, work = out / "adapted", out / "farmed"
    watch(DATAFARM, "demo", "--out", adapted, "--episodes", PILOT)
    ours = farm(adapted, work, episodes, workers)
    made = Efforts.of(Folder(work)).episodes
    frames = made.data_s * Folder(work).rig().fps
    shares = [range(PILOT + number, PILOT + episodes, workers) for number in range(workers)]
    ways = {
        "(a) MuJoCo and LeRobot": plain(work, out / "a", [range(PILOT, PILOT + 1)], tuned=False),
        "(b) The same, tuned": plain(work, out / "b", shares, tuned=True),
        "(c) DataFarm": (frames, ours),
    }
    print(f"Per admitted episode of {frames / episodes:.0f} frames:\n")
    print(
        "| Way | Frames run | CPU | Wall | CPU, over DataFarm's | Peak memory | Largest process |\n" + "|---" * 7 + "|"
    )
    for name, (done, run) in ways.items():
        cpu_s, wall_s = (spent / done * frames / episodes for spent in (run.cpu_s, run.wall_s))
        cells = f"{done:.0f}", f"{cpu_s:.1f} s", f"{wall_s:.1f} s", f"{cpu_s * episodes / ours.cpu_s:.2f}"
        print("|", " | ".join([name, *cells, f"{run.memory_gb:.2f} GB", f"{run.largest_gb:.2f} GB"]), "|")
    stages = {stage: made.cpu_of(stage) for stage in Stage if stage != Stage.OTHER}
    stages[Stage.OTHER] = ours.cpu_s - sum(stages.values())
    print("\n| Stage | CPU for a frame | Share |\n|---|---|---|")
    for stage, cpu_s in stages.items():
        print(f"| {stage} | {1000 * cpu_s / frames:.1f} ms | {cpu_s / ours.cpu_s:.0%} |")
    print(f"\nThe ledger holds {made.cpu_of() / ours.cpu_s:.0%} of that time.")
    print(f"{workers} workers farm {made.data_s / ours.wall_s:.2f} s of data a second,", end=" ", flush=True)
    print(f"{farm(adapted, out / 'alone', episodes, 1).wall_s / ours.wall_s:.2f} times as much as one.")


if __name__ == "__main__":
    cyclopts.run(main)
