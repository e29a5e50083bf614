"""The doctor and `--rig`, on the demo's rig and on its recording with faults planted."""

import shutil
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

import datafarm
from datafarm.doctor.assets import check_assets
from datafarm.doctor.calibration import check_calibration
from datafarm.doctor.chart import Chart
from datafarm.doctor.control import check_control
from datafarm.errors import GateRefusal
from datafarm.grounding.moves import load_stills
from datafarm.grounding.reuse import cameras_of, reused_cameras
from datafarm.recording.clips import VideoClip
from datafarm.recording.reader import read_recording
from datafarm.rendering.encoding import decode, encode
from tests.demo import RECORDING

FRONT, REAL = "observation.images.front", read_recording(str(RECORDING))


def refilmed(folder, change):
    encode(({FRONT: frame} for frame in change(list(REAL.clips[FRONT].frames()))), REAL.fps, folder)
    return replace(REAL, clips=REAL.clips | {FRONT: VideoClip(folder / f"{FRONT}.mp4", 0, len(REAL.state), REAL.fps)})


def faults(chart):
    assert all(finding.picture.stat().st_size and bool(finding.mend) != finding.ok for finding in chart.findings)
    return {finding.check: finding for finding in chart.findings if not finding.ok}


@pytest.fixture(scope="module")
def rig(demo):
    rig = demo.work.rig()
    return rig.but(cameras={FRONT: rig.cameras[FRONT]})


def test_the_demo_is_sound_and_its_replay_is_like_the_real_video(demo, tmp_path):
    diagnosis = datafarm.diagnose(shutil.copytree(demo.work.root, tmp_path / "<b>", symlinks=True))
    assert diagnosis.ok and {finding.area for finding in diagnosis.findings} == {"calibration", "control", "assets"}
    for frame in islice(decode(diagnosis.replays[FRONT]), 0, None, 20):
        assert cv2.absdiff(*np.hsplit(frame, 2)).mean() < 6
    assert "<details" in diagnosis.report.read_text()


def test_a_turned_camera_is_reported_and_its_rig_is_not_reused(demo, rig, gate, tmp_path):
    def turned(frames):
        return (cv2.warpAffine(f, np.float32([[1, 0, 10], [0, 1, 0]]), f.shape[1::-1], borderMode=1) for f in frames)

    recording, chart = refilmed(tmp_path, turned), Chart(tmp_path)
    check_calibration(chart, rig, cameras_of(rig, recording), load_stills(demo.work.rig_folder))
    figures = faults(chart)[f"move of {FRONT}"].figures
    assert figures["scene_shift_px"] == pytest.approx(5, abs=0.3) == pytest.approx(figures["arm_shift_px"], abs=1)
    with pytest.raises(GateRefusal, match="has moved"):
        reused_cameras(demo.work.root, recording, gate)


def test_a_rig_that_has_stayed_is_reused(demo, gate):
    cameras = reused_cameras(demo.work.root, REAL, gate)
    for view in cameras.views:
        assert view.camera(cameras.values).position == pytest.approx(
            demo.work.rig().cameras[view.key].position, abs=0.003
        )


def test_faults_of_control_are_found(rig, tmp_path):
    recording = refilmed(tmp_path, lambda frames: (frames[at - (at % 6 == 5)] for at in range(len(frames))))
    rows, chart = np.arange(len(REAL.state)), Chart(tmp_path)
    action = REAL.action[np.minimum(rows + 4, rows[-1])] + np.outer(1 + 0 * rows, [0, 0, 0, 8, 0, 0])
    action[:, 1] += 5 * np.sin(rows)
    check_control(chart, rig, cameras_of(rig, REAL).arm, replace(recording, action=action))
    found = faults(chart)
    assert set(found) == {"action against state", "tracking", "lag", "dropped frames"}
    assert "wrist_flex by +8" in found["action against state"].seen and "shoulder_lift" in found["tracking"].seen


def test_faults_of_assets_are_found(rig, tmp_path):
    block, *rest = rig.things
    rig = rig.but(things=(block.but(shape=block.shape.but(size_m=(0.09, 0.09, 0.03)), mass_kg=4), *rest))
    arm, chart = cameras_of(rig, REAL).arm, Chart(tmp_path)
    check_assets(chart, rig, replace(arm, state=arm.state - [0, 45, 0, 0, 0, 0]))
    assert set(faults(chart)) == {"openings", "joint limits", "mass and inertia"}
