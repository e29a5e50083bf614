import math

from datafarm.authoring.api import Trace

DRAWER = "drawer"


def judge(trace: Trace) -> bool:
    cube = trace.props[-1]  # it is placed last
    drawer, shut = trace.find(DRAWER), trace.find(DRAWER, 0)
    x, y, z = trace.offset(cube, DRAWER)
    inside = abs(x) < drawer.size[0] / 2 and abs(y) < drawer.size[1] / 2
    on_its_floor = z - trace.find(cube).size[2] / 2 < 0.008 - drawer.size[2] / 2 and trace.touching(cube) == [DRAWER]
    opened = shut.joint < 0.005 and drawer.joint > 0.5 * drawer.size[0]
    # The drawer has moved only as far as its joint, so the cabinet stayed.
    stayed = abs(math.hypot(drawer.x - shut.x, drawer.y - shut.y) - drawer.joint) < 0.01 and drawer.tilt < 0.05
    return inside and on_its_floor and opened and stayed and trace.speed(cube) < 0.01
