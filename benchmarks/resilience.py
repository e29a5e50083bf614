"""Kills, Ctrl-C and a full disk, on a workspace from `benchmarks.small`: python -m benchmarks.resilience SMALL OUT"""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import cyclopts
import psutil
from lerobot.datasets.lerobot_dataset import LeRobotDataset

from benchmarks.small import DATAFARM, fingerprint
from datafarm.workspace.folder import Folder
from datafarm.workspace.generations import delivered

STEP = 2


def farm(work: Path, total: int) -> subprocess.Popen[str]:
    command = [str(DATAFARM), "farm", str(work), "--episodes", str(total)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def finished(work: Path, total: int) -> tuple[int, str]:
    with farm(work, total) as process:
        said = process.communicate()[1]
    return process.returncode, said.strip().split("\n")[-1]


def episodes(work: Path) -> int:
    """As LeRobot loads them, down to the last frame."""
    dataset = LeRobotDataset("local/farm", root=work / "dataset", video_backend="pyav")
    assert dataset[len(dataset) - 1]["episode_index"] == dataset.num_episodes - 1
    return int(dataset.num_episodes)


def interrupt(work: Path, total: int, stage: str, delay_s: float, how: signal.Signals) -> int:
    """That long after a stage has begun. Returns how many of the command's processes are left 5 s later."""
    with farm(work, total) as process:
        assert process.stderr
        next((line for line in process.stderr if line.startswith(stage)), None)
        time.sleep(delay_s)
        family = [] if process.poll() is not None else psutil.Process(process.pid).children(recursive=True)
        process.send_signal(how)
        process.communicate()
    alive = psutil.wait_procs(family, timeout=5)[1]
    return sum(each.status() != psutil.STATUS_ZOMBIE for each in alive)


def main(small: Path, out: Path, *, kills: int = 20, small_disk: Path | None = None) -> int:
    """Exits with 1 unless the disturbed workspace ends with the very files of an undisturbed one.

    Parameters
    ----------
    small_disk
        An empty file system of some 100 MB, such as a tmpfs. The workspace lives there, and it is filled once.
    """
    calm = shutil.copytree(small, out / "calm", symlinks=True)
    work = shutil.copytree(small, (small_disk or out) / "disturbed", symlinks=True)
    finished(work, total := 4)
    rng, left = random.Random(0), 0
    for number in range(kills):
        origin = delivered(Folder(work))
        total += STEP * (origin is not None and len(origin.seeds) == total)
        stage, most_s = rng.choice([("Starting up", 5), ("Episodes", 3), ("Dataset", 8), ("Dataset: done", 1.5)])
        left += interrupt(work, total, stage, delay_s := rng.uniform(0, most_s), signal.SIGKILL)
        print(
            f"kill {number + 1}, {delay_s:.1f} s into {stage!r}: {episodes(work)} of {total} episodes load", flush=True
        )
    left += interrupt(work, total := total + 4 * STEP, "Episodes", 1, signal.SIGINT)
    if small_disk:
        with (filler := small_disk / "filler").open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(small_disk).free - 200_000)
        print(f"full disk: {finished(work, total)}; {episodes(work)} episodes load", flush=True)
        filler.unlink()
    statuses = [finished(folder, total)[0] for folder in (work, calm)]
    same = statuses == [0, 0] and fingerprint(work) == fingerprint(calm)
    print(f"{episodes(work)} episodes; the same as undisturbed: {same}; processes left behind: {left}")
    return int(not same or left > 0)


if __name__ == "__main__":
    sys.exit(cyclopts.run(main))
