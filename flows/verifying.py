"""Judges an episode of the dataset again, with its own videos or with others. It needs no server."""

import json
import tempfile
from contextlib import nullcontext
from pathlib import Path

from datafarm.agent.model import require_endpoint
from datafarm.dataset.writer import linked_video
from datafarm.errors import InputError
from datafarm.expectations.gate import Gates
from datafarm.flows.upkeep import adapted_job
from datafarm.reporting.verified import Verified
from datafarm.request import Options
from datafarm.simulation.rollout import Rollout
from datafarm.tasks.asking import Asker
from datafarm.tasks.filming import inspection, videos_in
from datafarm.workbench.pairs import side_by_side
from datafarm.workspace.appearances import Wardrobe
from datafarm.workspace.generations import require_delivered
from datafarm.workspace.planning import merged_request
from datafarm.workspace.store import ROLLOUT_FILE, Store
from datafarm.workspace.workspace import Workspace


def verify(root: Path, index: int, folder: Path | None, given: Options) -> Verified:
    workspace = Workspace(root)
    request = merged_request(workspace, given)
    if request.reviewed:
        require_endpoint()
    # Unless it must write down what it spent or was given, it only reads, and may run beside a farm.
    with workspace.held() if request.reviewed or "appearance" in given else nullcontext():
        job, seeds, store = adapted_job(workspace), require_delivered(workspace).seeds, Store(workspace)
        if not 0 <= index < len(seeds):
            raise InputError(f"Give the index of an episode, from 0 to {len(seeds) - 1}.")
        seed, asker = seeds[index], Asker(workspace, request)
        videos = {key: linked_video(workspace.dataset, key, seed) for key in job.rig.cameras}
        if folder is not None:
            videos = videos_in(job, folder)
            if not folder.is_dir():
                raise InputError(f"{folder} is not a folder. Give --videos the folder that holds each camera's video.")
            if absent := [file.name for file in videos.values() if not file.is_file()]:
                raise InputError(f"{folder} lacks {' and '.join(absent)}. It needs a video for each camera.")
        appearance, rollout = store.outcome(seed).appearance, Rollout.load(store.path(seed) / ROLLOUT_FILE)
        if "appearance" in given:
            if (wardrobe := Wardrobe(workspace, request)).needs_model:
                require_endpoint()
            appearance = wardrobe.mix(asker.translate).first
        measured = inspection(job, rollout, appearance).measure(videos)
        verdicts = [Gates(workspace.expectations_file)("render", measured, job.contract.bounds)]
        if request.reviewed and verdicts[0].passed:
            with tempfile.TemporaryDirectory() as scratch:
                pairs = side_by_side(workspace.rig_folder, rollout, videos)
                verdicts.append(asker.review(pairs, appearance, Path(scratch, Path(scratch).name)))
    return Verified(
        index=index,
        seed=seed,
        appearance=appearance.text,
        passed=all(verdict.passed for verdict in verdicts),
        gates=tuple(verdict.gate for verdict in verdicts),
        reasons=tuple(reason for verdict in verdicts for reason in verdict.reasons),
        measurements=json.loads(measured.to_json(orient="records")),
    )
