from datafarm.authoring.api import Arm, World


def expert(robot: Arm, world: World) -> None:
    apple = world.shown("apple") or "apple"
    spot = world.resting_on(apple, "pan")[:3]
    robot.grasp(apple, to=spot)
    robot.place(*spot)
    robot.retreat()
