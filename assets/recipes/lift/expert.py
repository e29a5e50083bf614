import random

from datafarm.authoring.api import Arm, Waypoint, World


def expert(robot: Arm, world: World) -> None:
    assert world.object
    thing = world.find(world.object)
    # A hand that starts out level first looks down at the object, from the side of the base, as a person's would.
    back, above = random.uniform(0.05, 0.15), thing.size[2] / 2 + random.uniform(0.1, 0.14)
    look = Waypoint(
        thing.x + back * (world.base[0] - thing.x),
        thing.y + back * (world.base[1] - thing.y),
        thing.z + above,
        lean=0.5,
    )
    if robot.tool().lean > 0.9 and robot.can_reach(look):
        robot.reach(look)
    robot.grasp(thing.name)
    robot.lift(random.uniform(0.08, 0.11))
