"""The render gate: a row for each camera of an episode, measured by `admission.render`.

These bounds hold on any rig. Its contract tightens them to what its pilot showed.
"""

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
        Rule("stalled", "A frame repeats the last one through a small motion", high=20),
        Rule("lag_frames", "The video runs ahead of the states or behind them", low=0, high=0),
        Rule("pace_error", "The picture moves faster or slower than the state", high=0.8),
        Rule("motion", "The picture does not move as the state moves", low=0.4),
        Rule("arm_outline", "The arm's outline is not where the state puts it", low=0.35, mend=LOOK),
        Rule("props_unseen", "An object is never in view of any camera", high=0),
        Rule("prop_outline", "An object's outline is not where the state puts it", low=0.35, mend=LOOK),
        Rule("prop_outline_jump", "An object leaves its outline for a while", high=0.8),
        Rule("prop_colour_error", "An object is missing or has the wrong colour", high=0.15, mend=LOOK),
        Rule("prop_size_error", "An object has the wrong size", high=0.22),
        Rule("prop_swelling", "An object changes its size", high=0.35),
        Rule("prop_jump", "An object changes from one frame to the next", high=3),
        Rule("flicker", "The exposure or the colour balance jumps", high=0.08),
        Rule("background_jump", "The background jumps from one frame to the next", high=1.2),
        Rule("sudden_colour", "Something of another colour appears or vanishes", high=0.8),
        Rule("sudden_edges", "Something with sharp edges appears or vanishes", high=0.7),
        Rule("stray_colour", "The background does not keep its colours", high=0.45),
        Rule("stray_edges", "The background does not keep its edges", high=0.7),
        Rule("views_differ", "The cameras disagree about what lies on the surface", high=0.7),
        Rule("foreign_colour", "The cover has a patch of a colour that it should not have", high=0.5),
        Rule("unreal_colour", "The background has a patch of colour that the recording lacks", high=0.35),
        Rule("unreal_edges", "The background has edges that the recording lacks", high=0.45),
        Rule("likeness", "The background is unlike the recording's", low=0.6),
    ),
)
