"""The recording gate: is there enough here to ground a rig on?"""

from datafarm.expectations.suite import Rule, Suite

AGAIN = "Choose another --episode, or record again."

SUITE = Suite(
    labels=("camera",),
    rules=(
        Rule("duration_s", "The episode is too short", low=2, mend="Record one whole run of the task."),
        Rule("arm_travel_deg", "The arm never moves", low=10, mend="Record the robot doing the task."),
        Rule("frames_off", "A video does not have one frame for each row", high=0, mend=AGAIN),
        Rule("size_matches", "A video's size is not the one in info.json", low=1, mend="Mend info.json."),
        Rule("blank_share", "A video is blank", high=0.1, mend="Check the camera and record again."),
        Rule("changing_share", "A video shows no motion", low=0.002, mend="Point the camera at the arm."),
    ),
)
