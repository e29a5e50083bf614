import math
import random

from datafarm.authoring.api import Arm, World

DRAWER, HANDLE = "drawer", "handle"


def expert(robot: Arm, world: World) -> None:
    real = world.shown("block")
    cube = world.find(real if real and max(world.recorded(real).size) < 0.036 else "small cube")
    drawer, opened = world.find(DRAWER), random.uniform(0.88, 0.92) * world.limits(DRAWER)[1]
    shut, out, handle = world.point(DRAWER, (0, 0, 0)), world.point(DRAWER, (0, 0, 0), opened), world.find(HANDLE)
    pulled = (handle.x + out[0] - shut[0], handle.y + out[1] - shut[1], handle.z)

    # A second arm fetches the cube meanwhile, unless the two hands would crowd each other.
    at_once = len(world.arms) == 2 and math.dist(pulled[:2], (cube.x, cube.y)) > 0.35 * world.reach
    if at_once:
        robot.start_together()
    robot.grasp(HANDLE, to=pulled)
    robot.pull(DRAWER, opened)
    robot.release()
    if len(world.arms) == 2:
        robot.park()
        robot.use(world.arms[1])
    robot.grasp(cube.name)
    if at_once:
        robot.finish_together()

    # Into the middle of the part that stands out, squarely, and best with the fingers opening across the drawer.
    drawer, cube, fingers = world.find(DRAWER), world.find(cube.name), robot.tool().yaw or 0
    x, y, z = world.point(DRAWER, ((drawer.joint - drawer.size[0]) / 2, 0, 0.004 - drawer.size[2] / 2))
    z += cube.size[2] / 2
    squarely = [drawer.yaw + quarter * math.pi / 2 for quarter in range(4)]
    squarely.sort(key=lambda yaw: abs(math.cos(fingers + yaw - cube.yaw - drawer.yaw)) - 0.3 * math.cos(yaw - cube.yaw))
    robot.place(x, y, z, [*[yaw for yaw in squarely if robot.can_place(x, y, z, yaw)], None][0])
    robot.retreat()
