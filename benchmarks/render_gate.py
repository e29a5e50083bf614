"""How many planted faults the render gate catches, and how many good episodes it rejects.

    python -m benchmarks.render_gate WORK OUT

WORK is an adapted workspace, whose contract gives the bounds. A run goes on from what OUT holds.
"""

import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd

from benchmarks.episodes import APPEARANCE_FILE, job_of, make_episodes
from datafarm.appearance.record import Appearance
from datafarm.dataset.episode import video_file
from datafarm.expectations.gate import run_gate
from datafarm.records import Array
from datafarm.rendering.encoding import encode
from datafarm.rendering.faults import FAULTS, Episode, Spot, plant
from datafarm.simulation.rollout import Rollout
from datafarm.tasks.filming import inspection, photo_of, videos_in
from datafarm.workspace.files import write_whole
from datafarm.workspace.job import Job
from datafarm.workspace.store import ROLLOUT_FILE

GOOD, PER_EPISODE = "good", 4


def future_state(spot: Spot) -> list[Array]:
    """An object is already where it will end."""
    poses, last = spot.rollout.prop_poses.copy(), spot.episode.rollout.prop_poses[-1]
    if np.linalg.norm(poses[:, spot.parts][..., :3, 3] - last[spot.parts, :3, 3], axis=-1).max() < 0.02:
        return []
    poses[:, spot.parts] = last[spot.parts]
    return spot.redrawn(replace(spot.rollout, prop_poses=poses))


def squeezed_picture(spot: Spot) -> list[Array]:
    """By 5 to 15%, across or down."""
    scale, axis = np.ones(2), spot.rng.integers(2)
    scale[axis] = spot.rng.uniform(0.85, 0.95)
    middle = np.array(spot.frames[0].shape[1::-1]) / 2
    return spot.moved(np.column_stack([np.diag(scale), middle * (1 - scale)]), spot.frames)


def dropped_frames(spot: Spot) -> list[Array]:
    """Every other frame is lost, and the one after it repeated, so that the count is still right."""
    return [spot.video[min(spot.span.start + (at | 1), len(spot.video) - 1)] for at in range(len(spot.frames))]


def played_backwards(spot: Spot) -> list[Array]:
    return spot.frames[::-1]


HELD_OUT = {
    fault.__name__.replace("_", " "): fault
    for fault in (future_state, squeezed_picture, dropped_frames, played_backwards)
}
"""The pilot does not plant these."""
KINDS = FAULTS | HELD_OUT


def main(work: Path, out: Path, *, good: int = 200, each: int = 50, first_seed: int = 5050) -> None:
    job, planted, tables = job_of(work), Counter(dict.fromkeys(KINDS, 0)), []
    folders = make_episodes(job, out, first_seed, good)
    for at, folder in enumerate(folders):
        if not (file := folder / "judged.csv").exists():
            due = [kind for kind in sorted(KINDS, key=planted.__getitem__) if planted[kind] < each][:PER_EPISODE]
            write_whole(file, judged(job, folder, folders[at - 1], due).to_csv(index=False))
        tables.append(pd.read_csv(file))
        planted.update(set(tables[-1].kind) - {GOOD})
    rejected = pd.concat(tables).groupby(["kind", "seed"]).rejected.any()
    print(rejected.groupby("kind").agg(rejected="sum", of="size").to_string())
    print(f"All faults: {rejected.drop(GOOD).sum()} of {len(rejected.drop(GOOD))}")


def judged(job: Job, folder: Path, another: Path, kinds: list[str]) -> pd.DataFrame:
    """Faults are planted only in an episode that passes without them."""
    rollout = Rollout.load(folder / ROLLOUT_FILE)
    appearance = Appearance.model_validate_json((folder / APPEARANCE_FILE).read_bytes())
    inspector, episode = (
        inspection(job, rollout, appearance),
        Episode(photo_of(job), rollout, appearance, folder, another),
    )
    inspector.sights = cache(lambda key, sights=inspector.sights: list(sights(key)))  # the same for every fault
    truthful = {key: inspector.watch(key, file) for key, file in videos_in(job, folder).items()}
    tables = [inspector.table(truthful).assign(kind=GOOD)]
    for kind in kinds:
        if lie := plant(KINDS[kind], episode, np.random.default_rng([rollout.seed, list(KINDS).index(kind)])):
            key, frames = lie
            with tempfile.TemporaryDirectory() as scratch:
                encode(({key: frame} for frame in frames), job.rig.fps, Path(scratch))
                watched = inspector.watch(key, video_file(Path(scratch), key))
            tables.append(inspector.table(truthful | {key: watched}).assign(kind=kind, planted_in=key))
    table = pd.concat(tables, ignore_index=True).assign(seed=rollout.seed, appearance=appearance.text)
    table["rejected"] = table.index.isin(run_gate("render", table, job.contract.bounds).failed_rows)
    return table[table.kind == GOOD] if table.rejected[table.kind == GOOD].any() else table


if __name__ == "__main__":
    cyclopts.run(main)
