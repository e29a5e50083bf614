"""The pilot gate: a row for each kind of fault that was planted in the pilot's videos."""

from datafarm.expectations.suite import Rule, Suite

SUITE = Suite(
    labels=("fault",),
    min_rows=8,
    rules=(
        Rule(
            "caught_share",
            "On this rig the render gate misses a planted fault, so it could not vouch for the videos",
            low=0.5,
            mend="Record with the objects larger in view and unlike the surface, or name another --appearance.",
        ),
    ),
)
