import random

from datafarm.authoring.api import Arm, World


def expert(robot: Arm, world: World) -> None:
    assert world.object
    robot.grasp(world.object)
    robot.lift(random.uniform(0.08, 0.11))
