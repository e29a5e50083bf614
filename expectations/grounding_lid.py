"""A case and its open lid must fit their mask in every fixed camera."""

from datafarm.expectations.suite import Rule, Suite

MEND = "Point at the object with object.at or describe it under `things` in a request.yaml, or let a --model do that."

SUITE = Suite(
    labels=("thing",),
    rules=(
        Rule("mask_overlap", "Nothing is carried, and no case with a lid fits what the hand moved", low=0.8, mend=MEND),
    ),
)
