"""Time and memory against the number of episodes: python -m benchmarks.scale SMALL OUT 100 1000"""

import shutil
from pathlib import Path

import cyclopts

from benchmarks.small import DATAFARM
from benchmarks.speed.watch import watch


def measure(*arguments: object) -> str:
    run = watch(DATAFARM, *arguments)
    return f"{run.wall_s:.0f} s, {run.memory_gb:.2f} GB"


def main(small: Path, out: Path, *totals: int) -> None:
    """Farm each total in a new copy of a workspace from `benchmarks.small`, and then add 10."""
    for total in totals:
        work = shutil.copytree(small, out / str(total), symlinks=True)
        print(f"{total} episodes: {measure('farm', work, '--episodes', total)}", flush=True)
        print(f"10 more: {measure('farm', work, '--add', 10)}", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
