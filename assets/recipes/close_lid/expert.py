import math
import random

from datafarm.authoring.api import Arm, Waypoint, World

LID, STEPS = "lid", 8


def expert(robot: Arm, world: World) -> None:
    lid = world.find(LID)
    length, width, thickness = lid.size
    edges = [(length / 2, 0.0), (-length / 2, 0.0), (0.0, width / 2), (0.0, -width / 2)]
    heights = [world.point(LID, (x, y, 0))[2] for x, y in edges]
    x, y = edges[heights.index(max(heights))]  # the edge opposite the hinge
    # Close to that edge, the hand stays above the lid while the fingers push it.
    inward, aside = 1 - random.uniform(0.02, 0.03) / math.hypot(x, y), random.uniform(-0.3, 0.3)
    (ax, ay, _), (bx, by, _) = world.point(LID, (y, -x, 0)), world.point(LID, (-y, x, 0))
    hinge = math.atan2(by - ay, bx - ax) + random.uniform(-0.3, 0.3)  # along it, both fingers touch
    x, y = inward * x - aside * y, inward * y + aside * x

    def path(lean: float, lean_to: float | None = None) -> list[Waypoint]:
        above = world.point(LID, (x, y, thickness / 2 + 0.02 + 0.04 * math.sin(lid.joint)))
        on = [
            world.point(LID, (x, y, thickness / 2 + 0.001), lid.joint * left / STEPS) for left in range(STEPS, -1, -1)
        ]
        return [Waypoint(*point, hinge, lean, lean_to) for point in (above, *on)]

    # People seldom hold the hand upright, and far out it reaches only if it leans outwards.
    paths = [path(random.uniform(0.05, 0.4), random.uniform(-math.pi, math.pi))]
    paths += [path(lean) for lean in (random.uniform(-0.2, 0.3), 0, 0.25, 0.5)]
    first, *rest = ([each for each in paths if robot.can_reach(each[0]) and robot.can_reach(each[-1])] or paths)[0]
    robot.reach(first)
    robot.follow(rest)
    robot.retreat()
