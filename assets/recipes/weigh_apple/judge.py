import math

from datafarm.authoring.api import Trace


def judge(trace: Trace) -> bool:
    apple = [name for name in trace.props if trace.find(name).kind in ("fruit", "sphere")].pop()
    grams = 1000 * sum(trace.mass(name) for name in trace.props if name in (apple, "stalk"))
    pan, pan_at_first = trace.find("pan"), trace.find("pan", 0)
    x, y, _ = trace.offset(apple, "pan")
    rests_on_pan = (
        trace.touching(apple) == ["pan"] and trace.speed(apple) < 0.01 and math.hypot(x, y) < 0.3 * pan.size[0]
    )
    scale_stayed = math.hypot(pan.x - pan_at_first.x, pan.y - pan_at_first.y) < 0.01
    return rests_on_pan and scale_stayed and abs(trace.reading("display") - grams) < 1 + 0.01 * grams
