import random

from datafarm.authoring.api import Arm, Waypoint, World

PRESS = 0.003


def expert(robot: Arm, world: World) -> None:
    stick, head, bead = world.find(world.shown("stick") or "stick"), world.find("drumhead"), world.find("bead")
    swing, touching = random.uniform(0.028, 0.04), head.z + (head.size[2] + bead.size[2]) / 2
    x, y = (each + random.uniform(-0.08, 0.08) * head.size[0] for each in (head.x, head.y))
    robot.grasp(stick.name, gently=True)
    robot.carry(x, y, touching + swing, point=(stick.size[0] / 2, 0, 0))
    up = robot.tool()
    for _ in range(3 if world.times is None else world.times):
        robot.follow([Waypoint(up.x, up.y, up.z - swing - PRESS, *up[3:])])
        robot.follow([up])
