import math

from datafarm.authoring.api import Trace

CUPS = ["first cup", "second cup", "third cup"]


def judge(trace: Trace) -> bool:
    cups = sorted([trace.find(name) for name in CUPS], key=lambda cup: cup.z)
    for lower, upper in ((cups[0], cups[1]), (cups[1], cups[2])):
        x, y, z = trace.offset(upper.name, lower.name)
        if math.hypot(x, y) > 0.1 * lower.size[0] or z > 0.55 * lower.size[2]:
            return False
    upright = all(cup.tilt < 0.12 for cup in cups)
    left_alone = all("robot" not in trace.touching(name) and trace.speed(name) < 0.01 for name in CUPS)
    return upright and left_alone and cups[0].z - cups[0].size[2] / 2 < trace.surface_z + 0.002
