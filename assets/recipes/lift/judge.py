from datafarm.authoring.api import Trace


def judge(trace: Trace) -> bool:
    assert trace.object
    first, last = trace.find(trace.object, 0), trace.find(trace.object)
    in_hand = trace.frames - 1 in trace.pinched(last.name) and trace.touching(last.name) == ["robot"]
    return in_hand and last.z - first.z > 0.055
