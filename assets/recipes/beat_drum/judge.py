import math

from datafarm.authoring.api import Trace

HEAD, BEAD = "drumhead", "bead"


def judge(trace: Trace) -> bool:
    stick = [name for name in trace.props if trace.find(name).kind == "rod"].pop()
    beats, held = trace.strikes(BEAD, HEAD), trace.pinched(stick)
    counted = len(beats) == (3 if trace.times is None else trace.times)
    in_hand = all(any(abs(frame - each) <= 1 for each in held) for frame in [*beats, trace.frames - 1])
    nothing_else = not any(trace.strikes(name, HEAD) for name in ("robot", stick, "butt"))
    head, head_at_first = trace.find(HEAD), trace.find(HEAD, 0)
    drum_stayed = math.hypot(head.x - head_at_first.x, head.y - head_at_first.y) < 0.01
    return counted and in_hand and nothing_else and drum_stayed and trace.touching(HEAD) == []
