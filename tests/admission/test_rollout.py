from dataclasses import replace

import numpy as np
import pandas as pd

from datafarm.admission.rollout import measure_rollout
from datafarm.authoring.attempt import replay, roll_out
from datafarm.expectations.rollout import SUITE
from tests.recipes import PICK_PLACE
from tests.rigs import so101_rig


def test_each_planted_fault_breaks_its_own_rule(gate):
    rig = so101_rig()
    good = roll_out(rig, PICK_PLACE, "x", 0)
    action, props = good.rollout.action, good.rollout.prop_poses

    def run(actions):
        return replay(rig, PICK_PLACE, "x", 0, rig.varied(0).action_map.to_values(actions))

    def altered(**changes):
        return replace(good, rollout=replace(good.rollout, **changes))

    aloft = props[:, 1, 2, 3].argmax()
    dropped, jolted = action.copy(), action.copy()
    dropped[aloft:, -1] = 0.8
    jolted[10, 0] += 0.1
    faults = {
        "lag_frames": altered(action=good.rollout.state),
        "lag_error_frames": altered(action=action[np.minimum(np.arange(len(action)) + 3, len(action) - 1)]),
        "idle_stretch_s": run(np.insert(action, 20, [action[20]] * 10, axis=0)),
        "idle_share": run(np.repeat(action, 2, axis=0)),
        "pace_ratio": run(action[::2]),
        "tool_acceleration_m_s2": run(jolted),
        "loose_speed_m_s": run(dropped),
        "judged": run(action[:aloft]),
        "completed": replace(good, failure="No path there has room"),
        "start_error_rad": altered(state=good.rollout.state + 0.6),
        "props_out_of_view": altered(prop_poses=props + np.eye(4, k=3)),
    }
    frame = pd.concat([measure_rollout(rig, attempt) for attempt in (good, *faults.values())], ignore_index=True)
    assert gate("rollout", frame).failed_rows == tuple(range(1, len(frame)))
    rules = {rule.column: rule for rule in SUITE.rules}
    for row, column in enumerate(faults, 1):
        assert not rules[column].low <= frame.at[row, column] <= rules[column].high, column
