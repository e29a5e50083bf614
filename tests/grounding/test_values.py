"""What grounding makes of a recording's numbers, before it looks at a picture."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datafarm.errors import InputError
from datafarm.grounding.holds import find_holds
from datafarm.grounding.motion import fit_lag, measure_motion
from datafarm.grounding.solver import Spread, Term, prior, solve
from datafarm.grounding.values import readings
from datafarm.recording.columns import columns
from datafarm.recording.episode import ACTION, STATE
from datafarm.recording.reader import read_recording
from datafarm.records import ASSETS
from datafarm.robots.robot import load_robot

ROBOT = load_robot("so101")
DEMO = read_recording(str(ASSETS / "demo/so101"))
ROWS = np.arange(len(DEMO.state))


def arm_of(recording):
    return readings(ROBOT, recording, "degrees")[0]


def holds_of(recording):
    arm = arm_of(recording)
    return find_holds(ROBOT, arm.link_poses(arm.uncorrected, np.arange(len(recording.state))))


@given(st.permutations(range(6)))
def test_columns_are_found_by_name_in_any_order(order):
    feature = DEMO.features[STATE] | {"names": [DEMO.features[STATE]["names"][column].upper() for column in order]}
    shuffled = replace(DEMO, state=DEMO.state[:, order], features=DEMO.features | {STATE: feature})
    arm, usual = arm_of(shuffled), arm_of(DEMO)
    np.testing.assert_allclose(arm.joints(arm.uncorrected, ROWS), usual.joints(usual.uncorrected, ROWS))


@pytest.mark.parametrize("spell", [lambda names: {"motors": names}, lambda names: [f"main_{name}" for name in names]])
def test_names_are_read_as_other_recorders_spell_them(spell):
    feature = {"shape": [6], "names": spell(["gripper", *ROBOT.description.arm_joints])}
    assert columns(ROBOT.description, STATE, feature) == (1, 2, 3, 4, 5, 0)


@given(st.permutations(range(5)), st.sampled_from(["joint_{}.pos", "Motor {}", "arm1_j{}"]), st.integers(0, 1))
def test_numbered_columns_are_taken_in_the_order_of_their_numbers(order, spelling, first):
    feature = {"shape": [6], "names": ["Jaw", *(spelling.format(number + first) for number in order)]}
    assert columns(ROBOT.description, STATE, feature) == (*(1 + order.index(number) for number in range(5)), 0)


MOTORS = {
    name: {"id": at + 1, "drive_mode": 0, "homing_offset": -900, "range_min": 300 + 40 * at, "range_max": 3700}
    for at, name in enumerate(ROBOT.joint_names)
}


def as_recorded(units, degrees):
    """LeRobot's conventions, from its motor bus and its notes on the old calibration."""
    low, high = np.array([(motor["range_min"], motor["range_max"]) for motor in MOTORS.values()]).T
    ticks = degrees * 4095 / 360 + np.append((low + high)[:5] / 2, low[5] + 10 * 4095 / 360)
    if units == "old_degrees":
        return degrees * [1, -1, 1, 1, 1, 1 / 1.1] + [0, 90, 90, 0, 0, 10 / 1.1]
    normalized = (ticks - low) / (high - low) * [*[200] * 5, 100] - [*[100] * 5, 0]
    return {"radians": np.radians(degrees), "ticks": ticks, "normalized": normalized}[units]


@pytest.mark.parametrize("units", ["radians", "old_degrees", "ticks", "normalized"])
def test_the_same_motion_in_other_units_is_among_the_readings(tmp_path, units):
    usual = arm_of(DEMO).nominal.to_joints(DEMO.state)
    (motors := tmp_path / "arm.json").write_text(json.dumps(MOTORS), encoding="utf-8-sig")
    feature = DEMO.features[STATE] | {"names": [f"main_{name}" for name in ROBOT.joint_names]}
    recording = replace(DEMO, state=as_recorded(units, np.degrees(usual)), features=DEMO.features | {STATE: feature})
    arms = readings(ROBOT, recording, None, str(motors) if units in ("ticks", "normalized") else None)
    errors = [np.abs(arm.nominal.to_joints(recording.state) - usual).max() for arm in arms if arm.units == units]
    assert min(errors) < 1e-3 and (units not in ("radians", "ticks") or {arm.units for arm in arms} == {units})


def test_ticks_without_their_calibration_are_refused():
    with pytest.raises(InputError, match="motor_calibration"):
        readings(ROBOT, replace(DEMO, state=DEMO.state * 11 + 2048), None)


def test_values_that_fit_no_units_are_refused():
    with pytest.raises(InputError, match="--units"):
        readings(ROBOT, replace(DEMO, state=DEMO.state * 3), None)


@given(st.integers(1, 12), st.floats(-8, 8))
def test_a_planted_lag_and_action_offset_are_recovered(lag_frames, offset_deg):
    action = DEMO.state[np.minimum(ROWS + lag_frames, ROWS[-1])] + [0, 0, 0, offset_deg, 0, 0]
    recording = replace(DEMO, action=action)
    arm = arm_of(recording)
    motion, action_map = measure_motion(arm, arm.uncorrected, recording, holds_of(recording))
    assert motion.lag_s == pytest.approx(lag_frames / DEMO.fps, abs=0.005)
    joints = np.array(motion.start)
    assert (action_map.to_values(joints) - arm.nominal.to_values(joints))[3] == pytest.approx(offset_deg, abs=0.1)


def test_actions_that_are_steps_are_refused():
    recording = replace(DEMO, action=np.gradient(DEMO.state, axis=0))
    assert recording.features[ACTION] == DEMO.features[ACTION]
    with pytest.raises(InputError, match="does not follow its action"):
        fit_lag(arm_of(recording), recording)


@pytest.mark.parametrize(
    ("column", "change"),
    [(5, lambda x: 100 - x), (5, lambda x: x / 100), (3, np.negative), (2, np.radians), (4, np.radians)],
)
def test_an_action_with_another_sign_or_unit_in_one_joint_is_refused(column, change):
    action = DEMO.action.copy()
    action[:, column] = change(action[:, column])
    with pytest.raises(InputError, match=f"action in {ROBOT.joint_names[column]}\\."):
        fit_lag(arm_of(DEMO), replace(DEMO, action=action))


def test_a_hold_is_a_carry_with_something_between_the_fingers():
    (hold,) = holds_of(DEMO)
    empty = DEMO.state.copy()
    empty[hold.first : hold.last + 1, -1] = 0
    assert not holds_of(replace(DEMO, state=empty))


def test_the_solver_ignores_outliers_and_leaves_fixed_blocks_alone():
    x = np.linspace(0, 1, 40)
    y = np.exp(1.5 * x) + 2 + 30 * (np.arange(40) % 8 == 0)
    curve = Term(["rate", "base"], lambda values: (np.exp(values["rate"] * x) + values["base"] - y) / 0.05)
    start = {"rate": np.array([1.0]), "base": np.array([2.0])}
    fit = solve(start, [curve, prior("base", np.zeros(1), np.ones(1))], ["rate"], steps=30)
    assert fit["rate"] == pytest.approx(1.5, abs=0.01) and fit["base"] == 2


def test_the_spread_of_a_fit_is_that_of_linear_regression_and_serves_as_a_prior(tmp_path):
    design = np.vander(np.linspace(0, 1, 30), 3)
    curve = Term(["a", "b"], lambda values: design @ np.append(values["a"], values["b"]) / 0.01, robust=False)
    at = {"a": np.zeros(2), "b": np.zeros(1)}
    Spread.at(at, [curve], ["a", "b"]).save(tmp_path / "spread.npz")
    spread, expected = Spread.load(tmp_path / "spread.npz"), 0.01**2 * np.linalg.inv(design.T @ design)
    np.testing.assert_allclose(spread.matrix, expected, rtol=0.01)
    assert np.std([draw["b"] for draw in spread.draws(at, 2000)]) == pytest.approx(expected[2, 2] ** 0.5, rel=0.05)
    moved = {"a": np.array([0.01, -0.02]), "b": np.array([0.005])}
    assert spread.prior(at).cost(moved) == pytest.approx(curve.cost(moved), rel=0.01)
