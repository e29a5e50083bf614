import math

from datafarm.authoring.api import Arm, World

CUPS = ["first cup", "second cup", "third cup"]


def expert(robot: Arm, world: World) -> None:
    first, second, third = (world.find(name) for name in CUPS)
    spot = world.resting_on(second.name, first.name)
    apart = min(math.hypot(third.x - cup.x, third.y - cup.y) for cup in (first, second))

    # A second arm fetches the third cup meanwhile, unless the two hands would crowd each other.
    at_once = len(world.arms) == 2 and apart > 0.33 * world.reach
    if at_once:
        robot.start_together()
    robot.grasp(second.name, to=spot[:3])
    robot.place(*spot[:3])
    if len(world.arms) == 2:
        robot.park()
        robot.use(world.arms[1])
    robot.grasp(third.name, to=(spot.x, spot.y, 2 * spot.z - first.z))
    if at_once:
        robot.finish_together()
    robot.place(*world.resting_on(third.name, second.name)[:3])
    robot.retreat()
