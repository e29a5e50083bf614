"""The things that a recipe will handle must fit their masks."""

from datafarm.expectations.suite import Rule, Suite

SUITE = Suite(
    labels=("thing",),
    rules=(
        Rule(
            "mask_overlap",
            "No box, cylinder, rod, sphere or dish fits the thing in all views",
            low=0.7,
            mend="Record with it in plain view, or describe it under `things` in a request.yaml. Wrong units or a "
            "wrong robot do this too: `datafarm ground` draws the arm over the video.",
        ),
    ),
)
