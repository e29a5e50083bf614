"""Cameras that were found in one recording hold for another only if they have not moved."""

from datafarm.expectations.suite import Rule, Suite

MOVED = "The camera or the robot has moved between the recordings"
MEND = "Ground this recording by itself, without --rig and more_episodes."

SUITE = Suite(
    labels=("camera",),
    rules=(Rule("arm_shift_px", MOVED, high=2, mend=MEND), Rule("scene_shift_px", MOVED, high=1, mend=MEND)),
)
