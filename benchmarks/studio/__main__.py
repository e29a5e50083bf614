"""python -m benchmarks.studio STAGE FOLDER"""

import sys
from pathlib import Path

import cyclopts
import drjit
from rich.progress import Progress

from benchmarks.studio.recording import record
from benchmarks.studio.stage import STAGES, draw_stage, rough_stage
from datafarm.errors import DataFarmError, InputError


def main(stage: str, folder: Path, *, threads: int = 2, rough: bool = False) -> None:
    """Record a demonstration in the studio, as FOLDER/recording and FOLDER/truth.json.

    Parameters
    ----------
    stage
        demo, 1, 2, 3, piper_dual or so101_dual. Any other whole number is the seed of a new small stage.
    rough
        Take the number as the seed of a stage with joint gains, video lag, wandering exposure and perhaps a hand.
    """
    if (rough or stage not in STAGES) and not stage.isdecimal():
        raise InputError(f"Unknown stage {stage!r}. Give one of {', '.join(STAGES)}, or a whole number as a seed.")
    drjit.set_thread_count(threads)
    with Progress() as bar:
        frames = bar.add_task("Tracing")
        chosen = rough_stage(int(stage)) if rough else STAGES.get(stage) or draw_stage(int(stage))
        record(chosen, folder, lambda done, total: bar.update(frames, completed=done, total=total))


if __name__ == "__main__":
    try:
        cyclopts.run(main)
    except DataFarmError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
