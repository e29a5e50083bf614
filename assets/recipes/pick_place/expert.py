from datafarm.authoring.api import Arm, World


def expert(robot: Arm, world: World) -> None:
    assert world.object and world.goal
    robot.grasp(world.object)
    spot = world.resting_on(world.object, world.goal)
    robot.place(spot.x, spot.y, spot.z)
    robot.retreat()
