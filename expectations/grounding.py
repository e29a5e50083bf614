"""A fixed camera must agree with its video, on frames that it was not fitted to."""

from datafarm.expectations.suite import Rule, Suite

MEND = (
    "Check that the video and the joint values are of the same episode and robot, and that the camera stood still "
    "with the arm in plain view. To farm without a camera, list the others under `cameras` in a request.yaml."
)

SUITE = Suite(
    labels=("camera",),
    rules=(
        Rule("motion_explained", "The joint values do not explain the motion in the video", low=0.04, mend=MEND),
        Rule("outline_agreement", "The robot's outline does not follow the arm in the video", low=0.33, mend=MEND),
    ),
)
