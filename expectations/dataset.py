"""The dataset gate: will a trainer read from these files what the episodes hold?"""

from datafarm.expectations.suite import Rule, Suite

REMOVE = "Move that seed's folder out of episodes/ and run again."

SUITE = Suite(
    labels=("episode",),
    rules=(
        Rule("totals_right", "The totals in info.json are not those of the files", low=1),
        Rule("indices_right", "The rows have a gap or a duplicate", low=1),
        Rule("timestamp_error_s", "Timestamps are off the frame grid", high=5e-5),  # half of LeRobot's tolerance
        Rule("finite", "A value is not a finite number", low=1, mend=REMOVE),
        Rule("action_differs", "The action is a copy of the state", low=1, mend=REMOVE),
        Rule("task_letters", "The instruction is empty", low=1),
        Rule("videos_right", "A video is not H.264 of the camera's size with a frame for each row", low=1, mend=REMOVE),
        Rule("contrast", "LeRobot loads a blank picture", low=0.01, mend=REMOVE),
        Rule("distinctness", "Two episodes move alike", low=0.02, mend="Make the recipe's scene vary."),
        Rule("statistics_error", "The statistics are not those of the pooled rows", high=1.001),
        Rule("least_divisor", "A value that barely moves has statistics that are unsafe to divide by", low=0.999),
    ),
)
