"""Nest three cups: the second goes into the first, and the third into the second."""

import math
from random import Random

from datafarm.authoring.api import Arm, Builder, Pose, Sabotage, States, World

CUPS = ["first cup", "second cup", "third cup"]
COLOURS = [(232, 228, 220), (236, 178, 40), (214, 62, 52)]


def scene(world: Builder, rng: Random) -> str:
    width = rng.uniform(0.044, 0.05) if world.reach < 0.6 else rng.uniform(0.05, 0.056)
    size = (width, width, width * rng.uniform(1.05, 1.25))
    for name, colour in zip(CUPS, COLOURS, strict=True):
        if real := world.shown("cup"):
            world.copy(name, real, "cup")
        else:
            world.make(name, "cup", size, colour, rng.uniform(0.015, 0.025))
    world.scatter(CUPS[:1], arms=world.arms)
    for name, arm in zip(CUPS[1:], (world.arms[0], world.arms[-1]), strict=True):
        world.scatter([name], graspable=[name], arms=[arm])
    return world.instruction


def nested(world: World, depth: int) -> Pose:
    first, second = world.find(CUPS[0]), world.resting_on(CUPS[1], CUPS[0])
    return Pose(first.x, first.y, first.z + depth * (second.z - first.z))


def goal_states(world: World) -> States:
    return {
        "nested": {CUPS[1]: nested(world, 1), CUPS[2]: nested(world, 2)},
        "nested in another order": {CUPS[2]: nested(world, 1), CUPS[1]: nested(world, 2)},
    }


def near_misses(world: World) -> States:
    first, third = world.find(CUPS[0]), world.find(CUPS[2])
    lying = Pose(third.x, third.y, world.surface_z + third.size[0] / 2, pitch=math.pi / 2)
    lid = Pose(first.x, first.y, nested(world, 1).z + first.size[2], pitch=math.pi)
    return {
        "a cup on its side": {CUPS[1]: nested(world, 1), CUPS[2]: lying},
        "the last upside down on top": {CUPS[1]: nested(world, 1), CUPS[2]: lid},
        "all upside down": {name: Pose(*nested(world, at)[:3], pitch=math.pi) for at, name in enumerate(CUPS)},
        "only two nested": "nest_one",
    }


def nest_one(robot: Arm, world: World) -> None:
    robot.grasp(CUPS[1])
    robot.place(*nested(world, 1)[:3])
    robot.retreat()


def sabotages(world: World) -> list[Sabotage]:
    return ["never_close", "let_go", "keep_hold"]
