"""The object and the goal must fit their masks, and agree with what the gripper did."""

from datafarm.expectations.suite import Rule, Suite

POINT = "Check the object with object.at, object.shape and object.size_m in a request.yaml."

SUITE = Suite(
    labels=("thing",),
    rules=(
        Rule(
            "mask_overlap",
            "No box, cylinder, sphere or dish fits the thing in all views",
            low=0.7,
            mend="Record with objects of such shapes, in plain view.",
        ),
        Rule("grip_misfit_m", "The gap between the fingers does not fit the object", high=0.012, mend=POINT),
        Rule("grip_above_object_m", "The gripper closed above the object", high=0.02, mend=POINT),
        Rule("grip_above_surface_m", "The gripper closed below the surface", low=-0.01, mend="Set surface_height_m."),
        Rule(
            "surface_area_m2",
            "Too little clear surface is seen around the object",
            low=0.02,
            mend="Clear the work area and record again, or set surface_outline.",
        ),
    ),
)
