"""The render gate: a row for each camera of an episode, measured by `admission.render`."""

from datafarm.expectations.suite import Rule, Suite

LOOK = "Compare the rejected video with the overlays in rig/overlays."

SUITE = Suite(
    labels=("camera",),
    rules=(
        Rule("readable", "The video is missing or cannot be decoded", low=1),
        Rule("size_right", "The pictures are not the size of the recording's", low=1),
        Rule("frames_off", "The video does not have one frame for each state", low=0, high=0),
        Rule("frames_off_time", "Frames are not at their states' times", high=0),
        Rule("blank_frames", "The video has blank frames", high=0),
        Rule("frozen_frames", "The picture stands still while the state moves", high=0),
        Rule("lag_frames", "The video runs ahead of the states or behind them", low=0, high=0),
        Rule("arm_outline", "The arm's outline is not where the state puts it", low=0.35, mend=LOOK),
        Rule("motion", "The picture does not move where the state moves", low=0.3, mend=LOOK),
        Rule("props_unseen", "An object is never in view of any camera", high=0),
        Rule("prop_outline", "An object's outline is not where the state puts it", low=0.35, mend=LOOK),
        Rule("prop_colour_error", "An object is missing or has the wrong colour", high=0.15, mend=LOOK),
    ),
)
