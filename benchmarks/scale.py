"""Time and memory against the number of episodes: python -m benchmarks.scale SMALL OUT 100 1000"""

import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import cyclopts
import psutil

from benchmarks.small import DATAFARM

SAMPLE_S = 2


def measure(*arguments: object) -> str:
    """Memory is the proportional set size of all the command's processes."""
    started, peak = time.monotonic(), 0
    with psutil.Popen(
        [DATAFARM, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            time.sleep(SAMPLE_S)
    return f"{time.monotonic() - started:.0f} s, {peak / 1e9:.2f} GB, exit status {process.returncode}"


def main(small: Path, out: Path, *totals: int) -> None:
    """Farm each total in a new copy of a workspace from `benchmarks.small`, and then add 10."""
    for total in totals:
        work = shutil.copytree(small, out / str(total), symlinks=True)
        print(f"{total} episodes: {measure('farm', work, '--episodes', total)}", flush=True)
        print(f"10 more: {measure('farm', work, '--add', 10)}", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
