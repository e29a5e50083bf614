"""Grounding two arms, on the demo recording of them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.studio.truth import Truth
from datafarm.errors import InputError
from datafarm.geometry.poses import angles, inverse
from datafarm.grounding.cameras import watch
from datafarm.grounding.hints import Hints
from datafarm.grounding.motion import fit_lag
from datafarm.grounding.naming import arm_guesses
from datafarm.grounding.pair import carrier, fit_pair, paired
from datafarm.grounding.values import readings_by_arm
from datafarm.recording.columns import columns
from datafarm.recording.episode import STATE
from datafarm.recording.reader import read_recording
from datafarm.records import ASSETS
from datafarm.rig import Base
from datafarm.robots.catalogue import describe
from datafarm.robots.robot import load_robot
from tests.rigs import dual_rig

HEAD, LEFT, RIGHT = (f"observation.images.{name}" for name in ("head", "left_wrist", "right_wrist"))
NAMES = [f"{side}_{joint}.pos" for side in ("left", "right") for joint in (*describe("so101").arm_joints, "gripper")]


@pytest.fixture(scope="module")
def recording():
    return read_recording(str(ASSETS / "demo/piper_dual"))


def guess(recording, **hints):
    robot = load_robot("piper_dual")
    arms = readings_by_arm(robot, recording, None, None)
    return paired(robot, recording, [each[0] for each in arms], Hints(**hints)), arms


def exchanged(values):
    return np.roll(values, 7, axis=1)


@given(st.permutations(NAMES))
def test_each_arms_columns_are_found_by_name_in_any_order(names):
    found = columns(describe("bi_so101_follower"), STATE, {"shape": [12], "names": names})
    assert [names[at] for at in found] == NAMES


def test_columns_without_sides_are_halved_and_uneven_sides_are_refused():
    robot = describe("so101_dual")
    assert columns(robot, STATE, {"shape": [12], "names": None}) == tuple(range(12))
    with pytest.raises(InputError, match="7 say left and 5 right"):
        columns(robot, STATE, {"shape": [12], "names": [*NAMES[:-1], "left_other"]})
    with pytest.raises(InputError, match="6 values, but so101_dual has 12"):
        columns(robot, STATE, {"shape": [6]})


@pytest.mark.real
def test_the_bases_and_each_cameras_arm_are_found_whatever_they_are_called(recording):
    swapped = replace(recording, state=exchanged(recording.state), action=exchanged(recording.action))
    guessed, arms = guess(swapped)
    views = {key: watch(guessed, key, clip, None)[0] for key, clip in recording.clips.items()}
    with ThreadPoolExecutor(2) as pool:
        cameras, _ = fit_pair(guessed, swapped, arms, [views[HEAD]], Hints(), pool)
    left, right = Truth.load(Path("benchmarks/studio/piper_dual-truth.json")).stage.bases
    found, true = cameras.arm.right_base(cameras.values), inverse(right) @ left
    assert abs(np.linalg.norm(found.position) - np.linalg.norm(true[:3, 3])) < 0.01 and found.position[1] > 0
    assert abs(found.yaw - angles(true)[0]) < 0.04
    assert [carrier(cameras, views[key]) for key in (LEFT, RIGHT)] == [1, 0]


def test_swapped_names_are_told():
    rig = dual_rig()
    assert not any("swapped" in each.finding for each in arm_guesses(rig))
    mirrored = rig.but(right_base=Base(position=(0, 0.35, 0), yaw=0))
    crossed = rig.but(cameras=rig.cameras | {LEFT: rig.cameras[RIGHT], RIGHT: rig.cameras[LEFT]})
    assert "The arms seem swapped" in arm_guesses(mirrored)[-1].finding
    assert f"{RIGHT} rides on the arm named left" in arm_guesses(crossed)[-1].finding


@pytest.mark.real
def test_leaders_that_drive_each_others_followers_are_refused(recording):
    crossed = replace(recording, action=exchanged(recording.action))
    with pytest.raises(InputError, match="The arms are swapped"):
        fit_lag(guess(crossed)[0], crossed)


@pytest.mark.real
def test_the_spacing_is_asked_for_if_an_arm_never_moved(recording):
    state = recording.state.copy()
    state[:, 7:] = state[0, 7:] + np.random.default_rng(0).normal(0, 0.05, state[:, 7:].shape)
    still = replace(recording, state=state)
    with pytest.raises(InputError, match=r"right arm hardly moves.*arm_spacing_m"):
        guess(still)
    arm = guess(still, arm_spacing_m=0.48)[0]
    assert arm.base_given and arm.right_base(arm.uncorrected).position == (0, -0.48, 0)
