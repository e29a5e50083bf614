"""A fixed camera that lies on the arm may still be on the wrong one. Then the things are not where it expects them."""

from datafarm.expectations.suite import Rule, Suite

MEND = (
    "It may have been fitted to another arm. Record with the leader out of view, or to farm without this camera, "
    "list the others under `cameras` in a request.yaml."
)

SUITE = Suite(
    labels=("camera",),
    rules=(
        Rule("things_found", "The camera shows neither the object nor the goal where the others do", low=1, mend=MEND),
    ),
)
