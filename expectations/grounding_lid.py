"""A case must fit its masks, and its open lid the edges of the first frames."""

from datafarm.expectations.suite import Rule, Suite

MEND = "Point at the object with object.at or describe it under `things` in a request.yaml, or let a --model do that."

SUITE = Suite(
    labels=("thing",),
    rules=(
        Rule("mask_overlap", "Nothing is carried, and no case with a lid fits what the hand moved", low=0.7, mend=MEND),
        Rule("outline_agreement", "Nothing is carried, and no open lid is seen at first", low=0.4, mend=MEND),
    ),
)
