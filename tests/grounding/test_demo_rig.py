"""Grounding of the demo recording, against the studio's truth."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import benchmarks.studio
from benchmarks.grounding import FINGERTIP_LIMIT_MM, score, worst_fingertip_mm
from benchmarks.studio.truth import Truth
from datafarm.errors import GateRefusal
from datafarm.geometry.poses import inverse, transform
from datafarm.grounding.arm import GAINS
from datafarm.grounding.ground import ground_cameras
from datafarm.grounding.hints import Hints
from datafarm.grounding.values import readings
from datafarm.recording.reader import read_recording
from datafarm.robots.robot import load_robot
from tests.demo import RECORDING

TRUTH = Path(benchmarks.studio.__file__).with_name("demo-truth.json")
FRONT = "observation.images.front"
COPY_PX = 115


def front_camera(change, gate, clip=None, **hints):
    recording = read_recording(str(RECORDING))
    clips = {FRONT: clip or recording.clips[FRONT]}
    recording = replace(recording, state=change(recording.state), action=change(recording.action), clips=clips)
    arms = readings(load_robot("so101"), recording, "degrees")
    with ThreadPoolExecutor(2) as pool:
        return ground_cameras(recording, arms[0].robot, [arms], Hints(**hints), gate, lambda step: None, pool)


def test_the_rig_is_near_the_truth(demo):
    errors = score(demo.work.rig_folder, TRUTH)
    worst = errors.groupby("measure").error.max()
    assert worst_fingertip_mm(errors) < FINGERTIP_LIMIT_MM
    assert worst.fingertip_median_mm < 4 and worst.lag_frames < 1
    assert worst.mount_mm < 5 and worst.mount_deg < 1 and worst.height_mm < 6 and worst.size_mm < 6
    assert worst.left_out_percent == 0
    assert [thing.name for thing in demo.work.rig().things[:2]] == ["red block", "blue bowl"]


def test_zeros_that_are_five_degrees_further_off_are_found_with_gains_and_a_known_lens(gate):
    truth, gains = Truth.load(TRUTH), np.array([1.04, 0.96, 1.04, 0.96, 1, 1])
    lens = truth.stage.cameras[FRONT].model_dump(include={"focal_px", "centre_px"})
    cameras = front_camera(lambda values: gains * values + [5, -5, 5, -5, 5, 0], gate, intrinsics={"front": lens})
    arm, camera = cameras.arm, cameras.views[0].camera(cameras.values)
    assert camera.focal_px == pytest.approx(lens["focal_px"], rel=0.002)
    assert (1 + cameras.values[GAINS][:3]) * gains[:3] == pytest.approx(1, abs=0.015)
    believed = arm.robot.fingertips(arm.link_poses(cameras.values, np.arange(len(arm.state))))[:, 0]
    seen = transform(inverse(truth.stage.cameras[FRONT].mount_from_camera), np.array(truth.fingertip_m))
    misses = transform(inverse(camera.mount_from_camera), believed) - seen
    assert 1000 * np.linalg.norm(misses, axis=1).max() < FINGERTIP_LIMIT_MM


def test_the_joints_of_another_run_are_refused(gate):
    """The same carry the other way, which passes through every pose that the video shows."""
    with pytest.raises(GateRefusal, match="same episode"):
        front_camera(lambda values: values[::-1], gate)


@pytest.mark.parametrize("copy_lag", [-3, 3])
def test_of_two_arms_that_make_the_same_moves_the_later_is_the_robot(gate, copy_lag):
    clip = read_recording(str(RECORDING)).clips[FRONT]
    frames = np.stack([cv2.resize(frame, (320, 240), interpolation=cv2.INTER_AREA) for frame in clip.frames()])
    copies = np.roll(frames[np.clip(np.arange(len(frames)) - copy_lag, 0, len(frames) - 1)], -COPY_PX, axis=2)
    both = np.concatenate([copies[:, :, : 230 - COPY_PX], frames[:, :, 230 - COPY_PX :]], axis=2)
    clip = SimpleNamespace(frames=lambda: iter(both), fps=clip.fps, length=clip.length)
    cameras = front_camera(lambda values: values, gate, clip)
    camera = cameras.views[0].camera(cameras.values)
    base_x = camera.project(transform(inverse(camera.mount_from_camera), np.zeros(3)))[0]
    assert (base_x < 230 - COPY_PX) == (copy_lag > 0)
