"""Each way of building and handling things, through a small recipe and the rollout gate."""

import pandas as pd
import pytest

from datafarm.admission.rollout import measure_rollout
from datafarm.authoring.attempt import roll_out
from tests.recipes import DRAWER, LID, PUSH, TIP
from tests.rigs import panda_rig, so101_rig


@pytest.mark.parametrize(
    ("recipe", "rig"),
    [(PUSH, so101_rig), (PUSH, panda_rig), (TIP, so101_rig), (TIP, panda_rig), (LID, panda_rig), (DRAWER, panda_rig)],
    ids=lambda each: getattr(each, "name", None),
)
def test_the_task_is_done_and_passes_the_rollout_gate(recipe, rig, gate):
    rig = rig()
    frame = pd.concat([measure_rollout(rig, roll_out(rig, recipe, "x", seed)) for seed in range(3)], ignore_index=True)
    assert gate("rollout", frame).reasons == ()
