"""Cameras that were found in one recording hold for another only if they have not moved."""

from datafarm.expectations.suite import Rule, Suite
from datafarm.grounding.moves import MOST_ARM_SHIFT_PX, MOST_SCENE_SHIFT_PX

MOVED = "The camera or the robot has moved between the recordings"
MEND = "Ground this recording by itself, without --rig and more_episodes."

SUITE = Suite(
    labels=("camera",),
    rules=(
        Rule("arm_shift_px", MOVED, high=MOST_ARM_SHIFT_PX, mend=MEND),
        Rule("scene_shift_px", MOVED, high=MOST_SCENE_SHIFT_PX, mend=MEND),
    ),
)
