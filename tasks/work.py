"""What the workers run. Each function imports its stage, so that a process loads only the stages that it runs."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from datafarm.admission.verdict import Gate
from datafarm.dataset.layout import Layout
from datafarm.errors import InputError
from datafarm.recording.cameras import with_live_cameras
from datafarm.recording.episode import Recording
from datafarm.recording.reader import read_recording
from datafarm.request import Request
from datafarm.timing import Stage, timed
from datafarm.workspace.generations import build_generation
from datafarm.workspace.store import ROLLOUT_FILE, Store

if TYPE_CHECKING:
    from datafarm.certification.trials import Trial
    from datafarm.workspace.job import Cast, Job


def load_grounding() -> None:
    import_module("datafarm.grounding.ground")
    import_module("datafarm.grounding.segmenter").load_segmenter()


def load_simulation() -> None:
    import_module("datafarm.authoring.attempt")


def ground_rig(request: Request, folder: Path, needs_things: bool, gate: Gate, progress: Callable[[str], None]) -> None:
    from datafarm.grounding.ground import ground

    numbers = sorted(set(request.more_episodes) - {request.episode})
    more = [read_recording(request.calibration, number) for number in numbers]
    ground(_farmed_part(request), request.hints, folder, gate, progress, more, needs_things)


def find_cameras(request: Request, folder: Path, gate: Gate) -> None:
    from datafarm.grounding.ground import known_cameras

    known_cameras(_farmed_part(request), request.hints, folder, gate, lambda step: None)


def fit_rig_looks(request: Request, folder: Path) -> None:
    from datafarm.rendering.fitting.fit import fit_looks

    fit_looks(read_recording(request.calibration, request.episode), folder)


def fit_rig_tabletops(folder: Path) -> None:
    from datafarm.rendering.fitting.tabletop import fit_tabletops

    fit_tabletops(folder)


def run_trials(cast: "Cast", seeds: Sequence[int]) -> "list[Trial]":
    from datafarm.certification.trials import run_trial

    return [run_trial(cast.rig, cast.recipe, cast.instruction, seed) for seed in seeds]


def simulate(job: "Job", seed: int, attempt: Path) -> pd.DataFrame:
    from datafarm.admission.rollout import measure_rollout
    from datafarm.authoring.attempt import roll_out

    try:
        with timed(Stage.SIMULATING):
            run = roll_out(job.rig, job.recipe, job.instruction, seed)
        if job.plan.reviewed_on and run.rollout.instruction != job.instruction:
            raise InputError("scene() returned another sentence than the one that was reviewed")
    except InputError as error:  # the recipe is certified, so this seed is a rare case that it does not handle
        return pd.DataFrame([{"seed": seed, "failure": str(error), "completed": False}])
    run.rollout.save(attempt / ROLLOUT_FILE)
    return measure_rollout(job.rig, run)


@timed(Stage.ASSEMBLING)
def assemble(job: "Job", seeds: Sequence[int]) -> tuple[Path, pd.DataFrame]:
    from datafarm.admission.dataset import measure_dataset

    layout, file = Layout.of(job.rig), job.folder.dataset_measurements_file
    episodes = [Store(job.folder).episode(seed, job.hashes) for seed in seeds]
    candidate = build_generation(job.folder, layout, job.hashes, episodes)
    return candidate, measure_dataset(candidate, layout, episodes, pd.read_csv(file) if file.exists() else None)


def _farmed_part(request: Request) -> Recording:
    return with_live_cameras(read_recording(request.calibration, request.episode), request.cameras)
