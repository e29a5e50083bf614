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
    x, y = inward * x - aside * y, inward * y + aside * x

    def over(angle: float, clear: float) -> Waypoint:
        return Waypoint(*world.point(LID, (x, y, thickness / 2 + clear), angle))

    robot.reach(over(lid.joint, 0.02 + 0.04 * math.sin(lid.joint)), gap=0)
    robot.follow([over(lid.joint * left / STEPS, 0.001) for left in range(STEPS, -1, -1)])
    robot.retreat()
