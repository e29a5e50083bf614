"""A fit that lies on the pictures is still no good if very different fits would lie on them too."""

from datafarm.expectations.suite import Rule, Suite

MEND = (
    "Record with the whole arm in view, and turn every joint by 60 degrees, towards the camera and away from it too. "
    "Or add such an episode with more_episodes, or the lens under intrinsics, in a request.yaml."
)

SUITE = Suite(
    labels=("camera",),
    rules=(
        Rule(
            "largest_gain",
            "A joint turns far more or less than its values say, so their units are probably misread",
            high=0.18,
            mend="Give --units, or the arm's own ranges as motor_calibration in a request.yaml.",
        ),
        Rule("across_per_reach", "The recording leaves open where the hand shows in the picture", high=0.02, mend=MEND),
        Rule("fingertip_per_reach", "The recording leaves the camera's distance open", high=0.06, mend=MEND),
    ),
)
