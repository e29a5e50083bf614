import math

from datafarm.authoring.api import Trace

LID = "lid"


def judge(trace: Trace) -> bool:
    shifts = [math.hypot(*shift(trace, name)) for name in trace.props if name != LID]
    shut = trace.find(LID).joint < 0.04 and trace.find(LID, 0).joint > 0.3
    return shut and max(shifts) < 0.015 and "robot" not in trace.touching(LID)


def shift(trace: Trace, name: str) -> tuple[float, float]:
    first, last = trace.find(name, 0), trace.find(name)
    return last.x - first.x, last.y - first.y
