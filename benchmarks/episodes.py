"""Truthful episodes of a workspace, in the default mix of appearances, that no render gate has chosen among."""

from itertools import islice
from pathlib import Path

from datafarm.admission.rollout import measure_rollout
from datafarm.appearance.mix import Mix
from datafarm.appearance.record import Appearance
from datafarm.authoring.attempt import roll_out
from datafarm.expectations.gate import run_gate
from datafarm.flows.upkeep import adapted_job
from datafarm.rendering.encoding import encode
from datafarm.tasks.filming import renderer_of
from datafarm.workspace.files import write_record
from datafarm.workspace.job import Job
from datafarm.workspace.store import ROLLOUT_FILE
from datafarm.workspace.workspace import Workspace

APPEARANCE_FILE = "appearance.json"


def job_of(work: Path) -> Job:
    return adapted_job(Workspace(work))


def make_episodes(job: Job, out: Path, first_seed: int, count: int) -> list[Path]:
    """Those that are already in `out` are kept."""
    renderer, mix = renderer_of(job, job.renderer), Mix(original_share=1) if job.renderer == "sim" else Mix()

    def made(seed: int, appearance: Appearance) -> bool:
        folder = out / str(seed)
        if not (folder / APPEARANCE_FILE).exists():
            run = roll_out(job.rig, job.recipe, job.instruction, seed)
            if not run_gate("rollout", measure_rollout(job.rig, run)).passed:
                return False
            encode(renderer.frames(run.rollout, appearance), job.rig.fps, folder)
            run.rollout.save(folder / ROLLOUT_FILE)
            write_record(folder / APPEARANCE_FILE, appearance)
        return True

    dealt = mix.deal(
        range(first_seed, first_seed + 2 * count),
        {},
        [thing.colour for thing in job.rig.things if thing.role != "other"],
    )
    return list(islice((out / str(seed) for seed, appearance in dealt if made(seed, appearance)), count))
