"""What the demo's run leaves."""

import html
import math
import re
import shutil
import sys

import numpy as np
import pytest

import datafarm as api
from datafarm.authoring.attempt import replay, roll_out
from datafarm.errors import InputError
from datafarm.flows import deployed
from datafarm.flows.upkeep import reporting_failure
from datafarm.recording.reader import read_recording
from datafarm.rendering.faults import FAULTS
from datafarm.simulation.rollout import Rollout
from datafarm.timing import Stage
from datafarm.workspace.effort import Efforts
from datafarm.workspace.generations import delivered
from datafarm.workspace.job import Job
from datafarm.workspace.planning import merged_request
from datafarm.workspace.store import Store
from datafarm.workspace.workspace import Workspace
from tests.demo import EPISODES, RECORDING
from tests.flows.runs import BIN, datafarm, passes, stamps


def test_resuming_redoes_nothing_and_leaves_no_gap(demo):
    store, now = Store(demo.work), stamps(demo.work.root)
    assert demo.summary["episodes"] == EPISODES
    assert {path: now.get(path) for path in demo.finished} == demo.finished
    tried = sorted(store.admitted_seeds() + store.rejected_seeds())
    assert tried == list(range(len(tried))) and len(store.admitted_seeds()) == EPISODES
    assert not demo.work.attempts_folder.exists()
    assert [run["state_type"] for run in demo.flow_runs] == ["COMPLETED"]


def test_adapting_ended_with_the_guesses_and_a_certificate(demo):
    assert "guesses.png" in demo.said and all(guess.finding in demo.said for guess in demo.work.rig().guesses)
    assert demo.summary["certificate"]["trials"] == 100 and demo.summary["certificate"]["successes"] >= 95


def test_the_pilot_saw_every_kind_of_fault_caught(demo):
    contract = Job.resume(demo.work, merged_request(demo.work, {})).contract
    assert set(contract.planted) == set(FAULTS) and all(
        2 * caught >= of > 0 for caught, of in contract.planted.values()
    )


def test_a_fifth_of_the_episodes_keep_the_original_look_and_each_records_its_own(demo):
    origin = delivered(demo.work)
    assert origin.appearances == tuple(Store(demo.work).outcome(seed).appearance.text for seed in origin.seeds)
    assert demo.summary["appearances"]["original"] == math.ceil(EPISODES / 5)
    assert len(demo.summary["appearances"]) == 1 + EPISODES - math.ceil(EPISODES / 5)


def test_the_run_says_what_to_expect_and_what_it_cost(demo, tmp_path):
    costs, efforts = demo.summary["costs"], Efforts.of(demo.work)
    assert "For 2 more episodes, expect about" in demo.said and set(efforts.episodes.cpu_s) == set(Stage)
    assert (efforts.episodes.admitted, efforts.episodes.data_s) == pytest.approx(
        (EPISODES, demo.summary["frames"] / 30)
    )
    assert costs["per_task"]["cpu_s"] > costs["per_episode"]["cpu_s"] > 0 == costs["per_hour"]["gpu_s"]

    work = Workspace(shutil.copytree(demo.work.root, tmp_path / "work", symlinks=True))
    work.request_file.write_text(work.request_file.read_text() + "rates: {core_hour: 4, teleoperation_hour: 0}\n")
    dearer = api.report(work.root).costs
    assert dearer.per_hour.usd == pytest.approx(100 * costs["per_hour"]["usd"]) and dearer.break_even_episodes is None
    assert f"${dearer.per_hour.usd:.2f}" in work.report_file.read_text()


def test_a_finished_run_does_nothing(demo):
    before, steps = stamps(demo.work.root), []
    assert api.run(calibration=RECORDING, out=demo.work.root, progress=steps.append).episodes == EPISODES
    assert stamps(demo.work.root) == before and not steps


def test_a_request_for_an_absent_object_changes_nothing(demo):
    before = stamps(demo.work.root)
    answer, _ = datafarm("run", "put the pink ball in the purple bowl", "--out", demo.work.root, status=2)
    assert "pink ball" in answer["error"] and stamps(demo.work.root) == before


def test_an_episode_is_made_again_from_its_record_and_its_actions_replay(demo):
    job = Job.resume(demo.work, merged_request(demo.work, {}))
    for index, seed in enumerate(Store(demo.work).admitted_seeds()):
        record, exported = Store(demo.work).outcome(seed), read_recording(str(demo.work.dataset), index)
        assert record.hashes == job.hashes and exported.task == record.instruction
        again = roll_out(job.rig, job.recipe, record.instruction, record.seed).rollout
        np.testing.assert_allclose(job.rig.varied(seed).state_map.to_values(again.state), exported.state, atol=1e-4)
        assert replay(job.rig, job.recipe, record.instruction, seed, exported.action).judged


def test_the_report_shows_every_camera_and_needs_no_network(demo):
    page = demo.work.report_file.read_text(encoding="utf-8")
    pan_axis_mm = 38.8353
    first = Rollout.load(min(demo.work.root.glob("episodes/*/rollout.npz")))
    for prop, (x, y) in zip(first.props, 1000 * first.prop_poses[0, :, :2, 3], strict=True):
        side = f"{abs(round(y))} mm {'left' if round(y) > 0 else 'right'}"
        assert f"<td>{prop.name}</td><td>{round(x - pan_axis_mm)} mm</td><td>{side}</td>" in page
    first_action = zip(
        demo.work.rig().features["action"]["names"], read_recording(str(demo.work.dataset)).action[0], strict=True
    )
    assert ", ".join(f"{name} {value:.4g}" for name, value in first_action) in page and "<code>degrees</code>" in page
    assert demo.summary["instruction"] in html.unescape(page)
    assert page.count("<figcaption>Recording<") == 2 and page.count("<video") == 8 and "<circle" in page
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)"', page))
    assert not re.search(r"https?://", page)
    assert all((demo.work.root / link).exists() for link in re.findall(r'href="([^"]*)"', page))


def test_a_dropped_episode_leaves_the_dataset_and_the_old_generation_stays(demo, tmp_path):
    work = Workspace(shutil.copytree(demo.work.root, tmp_path / "work", symlinks=True))
    before, old = delivered(work).seeds, work.dataset.resolve()
    files = stamps(old)
    assert api.drop(work.root, 1).episodes == EPISODES - 1
    assert delivered(work).seeds == (before[0], *before[2:]) and Store(work).dropped_seeds() == [before[1]]
    assert stamps(old) == files and "dropped 1 of" in work.report_file.read_text(encoding="utf-8")
    with pytest.raises(InputError, match=f"from 0 to {EPISODES - 2}"):
        api.drop(work.root, EPISODES - 1)


def test_a_failed_night_heads_the_report_as_text(demo, tmp_path):
    work = Workspace(shutil.copytree(demo.work.root, tmp_path / "work", symlinks=True))
    with pytest.raises(InputError), reporting_failure(work.root):
        raise InputError("<b>No token</b>")
    page = work.report_file.read_text(encoding="utf-8")
    assert "The last run failed" in page and "&lt;b&gt;No token" in page and "<strong>Delivered" not in page


def test_the_deployments_forms_are_typed():
    fields = deployed.farm.to_deployment("any").flow_name, deployed.farm.parameters.properties
    assert fields[0] == "datafarm-farm" and fields[1]["add"]["anyOf"][0] == {
        "type": "integer",
        "minimum": 1,
        "maximum": 100_000,
    }
    assert all(field["description"] for field in fields[1].values())


def test_farming_loads_no_opengl(demo):
    script = """
import sys, pathlib
from datafarm.authoring.attempt import roll_out
from datafarm.authoring.recipe import load_recipe
from datafarm.rendering.renderer import open_renderer
sys.modules["OpenGL"] = sys.modules["glfw"] = None
renderer = open_renderer("photo", pathlib.Path(sys.argv[1]))
print(len(next(renderer.frames(roll_out(renderer.rig, load_recipe("pick_place"), "x", 0).rollout))), "cameras")
"""
    assert "2 cameras" in passes("env", "MUJOCO_GL=disable", sys.executable, "-c", script, demo.work.rig_folder)


def test_lerobot_doctor_reports_no_failure(demo):
    assert "[FAIL]" not in passes(BIN / "lerobot-doctor", demo.work.dataset)


def test_lerobot_train_takes_act_steps(demo, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path / "cache"))
    policy = "type=act device=cpu push_to_hub=false pretrained_backbone_weights=null"
    policy += " dim_model=32 dim_feedforward=64 n_encoder_layers=1 n_vae_encoder_layers=1"
    options = (
        "--steps=2 --batch_size=1 --num_workers=0 --log_freq=1 --save_checkpoint=false --dataset.repo_id=local/farm"
    )
    said = passes(
        BIN / "lerobot-train",
        *(f"--policy.{option}" for option in policy.split()),
        *options.split(),
        f"--dataset.root={demo.work.dataset}",
        f"--output_dir={tmp_path / 'train'}",
    )
    losses = [float(loss) for loss in re.findall(r"\bloss:(\S+)", said)]
    assert len(losses) == 2 and np.isfinite(losses).all()


@pytest.mark.real
def test_the_outside_check_finds_no_fault(demo, shared):
    passes(sys.executable, shared / "tools/check_dataset.py", demo.work.dataset, "--calibration", RECORDING)
