import math

from datafarm.authoring.api import Trace


def judge(trace: Trace) -> bool:
    assert trace.object and trace.goal
    thing, goal, goal_at_first = trace.find(trace.object), trace.find(trace.goal), trace.find(trace.goal, 0)

    rests_on_goal_alone = trace.touching(thing.name) == [goal.name] and trace.speed(thing.name) < 0.01
    goal_stayed = math.hypot(goal.x - goal_at_first.x, goal.y - goal_at_first.y) < 0.01 and goal.tilt < 0.1

    x, y, z = trace.offset(thing.name, goal.name)
    well_inside_edge = math.hypot(x / goal.size[0], y / goal.size[1]) < 0.3
    if goal.kind in ("dish", "bin"):
        seated = z - thing.size[2] / 2 < goal.size[2] / 2 - 0.001  # its foot is below the rim
    else:
        seated = z > goal.size[2] / 2 and (thing.kind == "sphere" or thing.tilt < 0.1)
    return rests_on_goal_alone and goal_stayed and well_inside_edge and seated
