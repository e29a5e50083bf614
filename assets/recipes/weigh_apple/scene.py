"""Set an apple on a kitchen scale, whose display shows its weight."""

import math
from random import Random

from datafarm.authoring.api import Arm, Builder, Pose, Sabotage, States, World

PAN, DISPLAY = "pan", "display"
APPLES = [(186, 34, 38), (204, 62, 40), (150, 182, 56)]
CASES = [(226, 226, 222), (206, 214, 224), (224, 210, 180)]
APPLE_KG_M3, SLOPE = 830, 0.55


def names(world: World) -> tuple[str, str]:
    return world.shown("apple") or "apple", world.shown("scale") or "scale"


def make_apple(world: Builder, rng: Random) -> None:
    width = rng.uniform(0.042, 0.05) if world.reach < 0.6 else rng.uniform(0.048, 0.056)
    size = (width, width, width * rng.uniform(0.9, 0.97))
    world.make("apple", "fruit", size, rng.choice(APPLES), APPLE_KG_M3 * math.pi / 6 * width * width * size[2], 0.9)
    world.make("stalk", "cylinder", (0.004, 0.004, 0.012), (84, 58, 30), 0.002)
    world.weld("stalk", "apple", Pose(0, 0, 0.44 * size[2]))


def scene(world: Builder, rng: Random) -> str:
    apple, scale = names(world)
    if not world.shown("apple"):
        make_apple(world, rng)
    if world.shown("scale"):
        length, width, height = world.recorded(scale).size
    else:
        width = (0.04 + 0.1 * world.reach) * rng.uniform(0.95, 1.1)
        length, height = 1.35 * width, rng.uniform(0.014, 0.02)
        world.make(scale, "box", (length, width, height), rng.choice(CASES), 0.25)
    # The pan is at the back, and the display slopes down to the front, which is +x.
    across, panel = 0.92 * min(width, 0.7 * length), (0.3 * length, 0.8 * width, 0.006)
    world.make(PAN, "cylinder", (across, across, 0.005), (168, 172, 178), 0.03, 0.9)
    world.weld(PAN, scale, Pose((across - length) / 2 + 0.002, 0, height / 2 + 0.0025))
    world.display(DISPLAY, panel, PAN)
    world.weld(DISPLAY, scale, Pose(0.36 * length, 0, height / 2 + panel[0] / 2 * math.sin(SLOPE), pitch=SLOPE))

    left, near, right, far = world.area
    x, y, _ = world.viewpoints[0]
    facing = math.atan2(y - (near + far) / 2, x - (left + right) / 2)
    world.scatter([scale], yaws=(facing - 0.5, facing + 0.5))
    world.scatter([apple], graspable=[apple])
    return world.instruction


def goal_states(world: World) -> States:
    apple = names(world)[0]
    middle = world.resting_on(apple, PAN)
    return {"on the pan": {apple: middle}, "a little off centre": {apple: Pose(middle.x + 0.008, middle.y, middle.z)}}


def near_misses(world: World) -> States:
    apple, scale = (world.find(name) for name in names(world))
    x, y, _ = world.point(scale.name, (0, (scale.size[1] + apple.size[0]) / 2, 0))
    return {
        "the apple against the scale": {apple.name: Pose(x, y, apple.z)},
        "the apple beside the scale": "set_beside",
    }


def set_beside(robot: Arm, world: World) -> None:
    apple, scale = (world.find(name) for name in names(world))
    robot.grasp(apple.name)
    for step in range(12):
        away = math.hypot(*scale.size[:2]) / 2 + 0.8 * apple.size[0]
        x, y = scale.x + away * math.cos(step * math.pi / 6), scale.y + away * math.sin(step * math.pi / 6)
        if robot.can_place(x, y, apple.z):
            break
    robot.place(x, y, apple.z)
    robot.retreat()


def sabotages(world: World) -> list[Sabotage]:
    return ["never_close", "let_go", "keep_hold"]
