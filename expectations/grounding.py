"""The cameras must agree with the video, on frames that they were not fitted to."""

from datafarm.expectations.suite import Rule, Suite

SUITE = Suite(
    labels=("camera",),
    rules=(
        Rule("motion_explained", "The joint values do not explain the motion in the video", low=0.12),
        Rule("outline_agreement", "The robot model's outline does not lie on the arm in the video", low=0.15),
    ),
)
