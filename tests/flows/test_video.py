"""The video renderer in the farm, on the demo's rig."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from datafarm.agent.endpoint import Script, serving
from datafarm.appearance.words import read_words
from datafarm.rendering.video import wan
from datafarm.rendering.video.canvas import Canvas
from datafarm.simulation.rollout import Rollout
from datafarm.tasks import filming
from datafarm.tasks.farming import attempt_episode
from datafarm.tasks.pool import Pool
from datafarm.tasks.session import new_session
from datafarm.workspace.job import Job
from datafarm.workspace.planning import merged_request
from datafarm.workspace.store import ROLLOUT_FILE, Store
from datafarm.workspace.workspace import Workspace
from tests.checkpoint import save_tiny_checkpoint
from tests.flows.runs import datafarm, stamps


def test_the_real_pipeline_runs_through_the_farm_and_the_gate_rejects_its_noise(demo, tmp_path):
    work = Workspace(shutil.copytree(demo.work.root, tmp_path / "work", symlinks=True))
    with work.request_file.open("a") as file:
        file.write("video: {pixels: 8192, frames: 17, steps: 2, tries: 1}\n")
    before, checkpoint = stamps(work.root), save_tiny_checkpoint(tmp_path / "tiny")
    answer, _ = datafarm("farm", work.root, "--renderer", "video", "--checkpoint", checkpoint, status=3)
    assert "8 at the render gate" in answer["error"] and stamps(work.root) == before
    evidence = Path(re.search(r"evidence is in (.*)", answer["error"])[1])
    measured = pd.concat(map(pd.read_csv, evidence.glob("rejected/*/render.csv")))
    assert measured.readable.all() and measured.size_right.all() and not measured.frames_off.any()
    assert (measured.groupby("camera").prop_colour_error.median() > 0.15).all() and measured.likeness.min() < 0.6
    assert len(list(evidence.glob("rejected/*/chunk-0000/*.mp4"))) == 16
    shutil.rmtree(evidence)


def test_a_rejected_chunk_gets_a_new_seed_and_the_joined_episode_is_reviewed(demo, tmp_path, monkeypatch):
    """The model's stand-in gives `photo`'s frames in a new exposure, and on its second call plays them backwards."""
    work = Workspace(shutil.copytree(demo.work.root, tmp_path / "work", symlinks=True))
    piloted = Job.resume(work, merged_request(work, {})).contract.bounds
    request = merged_request(work, {"renderer": "video", "model": "m", "video": {"frames": 121}})
    job, seed, felt, orders = Job(work, request), Store(work).admitted_seeds()[0], read_words("grey felt"), []
    job.contract = job.contract.but(bounds=piloted)
    rollout = Rollout.load(Store(work).path(seed) / ROLLOUT_FILE)
    canvas = Canvas.holding({key: camera.size for key, camera in job.rig.cameras.items()}, job.video.pixels)
    truth = np.array([canvas.joined(frame) for frame in filming.photo_of(job).frames(rollout, felt)])
    first, second = filming.chunks_of(job, rollout)

    def model(settings, order):
        orders.append(order)
        return [truth[first], truth[second][::-1], (0.85 * truth[second]).astype(np.uint8)][len(orders) - 1]

    monkeypatch.setattr(wan, "generate", model)
    monkeypatch.setattr(Pool, "run", lambda self, function, *args, limit_s: function(*args))
    answer = {"calls": [{"name": "verdict", "arguments": {"finding": "The same.", "faithful": True}}]}
    with serving(Script({"inspector": [answer]})) as url, new_session(work, request, print, [""]):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        attempt, outcome = attempt_episode.fn(job, seed, felt)
    assert [verdict.reasons for verdict in outcome.verdicts] == [(), (), ()] and outcome.appearance == felt
    assert len({order.seed for order in orders}) == 3 and not [path for path in attempt.iterdir() if path.is_dir()]
    ours, original = (np.load(folder / "rows.npz")["action"] for folder in (attempt, Store(work).path(seed)))
    assert np.array_equal(ours, original)
