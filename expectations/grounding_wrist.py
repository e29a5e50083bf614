"""A wrist camera must agree with its video. Much of a dark gripper's outline is black on black, and is not found."""

from datafarm.expectations.suite import Rule, Suite

MEND = (
    "Check that the video and the joint values are of the same episode, and that the camera is firm on the wrist "
    "and sees the fingers."
)

SUITE = Suite(
    labels=("camera",),
    rules=(
        Rule("motion_explained", "The joint values do not explain the motion in the video", low=0.4, mend=MEND),
        Rule("finger_contrast", "The fingers are not where the camera would see them", low=0.25, mend=MEND),
        Rule(
            "outline_agreement", "The gripper's outline does not lie on the fingers in the video", low=0.15, mend=MEND
        ),
    ),
)
