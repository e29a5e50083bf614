"""The flow behind `datafarm try`: a recipe on development seeds, with pictures and the certificate's checks."""

from pathlib import Path

from prefect import flow

from datafarm.authoring.recipe import Recipe
from datafarm.certification.checks import run_checks
from datafarm.errors import InputError
from datafarm.progress import Step
from datafarm.reporting.tries import Tried, Tries
from datafarm.request import Request
from datafarm.rig import Rig
from datafarm.tasks.authoring import Workers
from datafarm.tasks.session import session, stopping_on_error
from datafarm.workbench.pictures import filmstrips
from datafarm.workbench.trying import FIRST_SEED, faults, try_seed
from datafarm.workspace.files import remove
from datafarm.workspace.folder import Folder, Source

PICTURED = 12


@flow
def try_recipe(
    work: Path, request: Request, source: Source, rig: Rig, recipe: Recipe, instruction: str, seeds: int
) -> Tries:
    workspace = Folder(work)
    workers = Workers(workspace, request, source)
    with stopping_on_error():
        session().progress(Step("Trying"))
        runs = workers.map(try_seed, [(rig, recipe, instruction, FIRST_SEED + seed) for seed in range(seeds)])
        if broken := next((run for run in runs if run.broken), None):
            raise InputError("\n".join([f"Seed {broken.seed - FIRST_SEED}: {broken.failure}", *broken.stages]))
        checks = workers.run(run_checks, rig, recipe, instruction)
        session().progress(Step("Trying", 1, 1))
        workers.fit_looks(source.hints)
        reasons = {run.seed: faults(run, workers.gate) for run in runs}
        pictured = sorted(runs, key=lambda run: not reasons[run.seed])[:PICTURED]
        strips = workers.map(filmstrips, [(workspace.rig_folder, run.rollout) for run in pictured])
    remove(workspace.tries_folder)
    workspace.tries_folder.mkdir()
    for run, by_camera in zip(pictured, strips, strict=True):
        for key, strip in by_camera.items():
            (workspace.tries_folder / f"{run.seed - FIRST_SEED:03}.{key}.png").write_bytes(strip.png)
    tried = [
        Tried(seed=run.seed - FIRST_SEED, faults=reasons[run.seed], stages=run.stages, judge_printed=run.judge_printed)
        for run in runs
    ]
    failed = [check for check in checks if check.fault]
    return Tries(tries=tried, checks=len(checks), failed_checks=failed, pictures=workspace.tries_folder)
