"""The object must agree with what the gripper did."""

from datafarm.expectations.suite import Rule, Suite

POINT = "Check the object with object.at, object.shape and object.size_m in a request.yaml."

SUITE = Suite(
    labels=("thing",),
    rules=(
        Rule("grip_misfit_m", "The gap between the fingers does not fit the object", high=0.012, mend=POINT),
        Rule("grip_beside_object_m", "The gripper closed far from the object", high=0.08, mend=POINT),
        Rule("grip_above_object_m", "The gripper closed above the object", high=0.02, mend=POINT),
        Rule("grip_above_surface_m", "The gripper closed below the surface", low=-0.01, mend="Set surface_height_m."),
    ),
)
