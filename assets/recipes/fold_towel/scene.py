"""Fold a towel that lies flat in half, by bringing one short edge over to the other."""

import math
from random import Random

from datafarm.authoring.api import Arm, Builder, Grid, Sabotage, States, Waypoint, World

COLOURS = [(226, 120, 110), (232, 196, 84), (110, 160, 214), (226, 222, 212)]
TRIES, KG_M2 = 1500, 0.4


def name(world: World) -> str:
    return world.shown("towel") or "towel"


def scene(world: Builder, rng: Random) -> str:
    towel = name(world)
    if not world.shown("towel"):
        length = (0.43 if len(world.arms) == 2 and world.reach > 0.6 else 0.34) * world.reach * rng.uniform(0.92, 1.08)
        width = length * rng.uniform(0.6, 0.68)
        world.make(towel, "cloth", (length, width, 0.004), rng.choice(COLOURS), KG_M2 * length * width, 0.9)
    left, near, right, far = world.area
    objection, for_both = "", len(world.arms) == 2 and rng.random() < 0.6
    middle = sum(y for _, y in world.bases.values()) / len(world.bases)
    for tries in range(TRIES):
        y, yaw = rng.uniform(near, far), rng.uniform(-math.pi, math.pi)
        if for_both and tries < TRIES / 5:  # between the arms, and square to them
            y, yaw = middle + rng.uniform(-0.2, 0.2) * world.reach, rng.choice([0, math.pi]) + rng.uniform(-0.4, 0.4)
        spot = world.standing(towel, rng.uniform(left, right), y, yaw)
        if not (objection := world.objection(towel, spot)):
            world.put(towel, spot)
            grid = world.cloth(towel)
            if all(world.in_reach((x, y, z + 0.02)) for x, y, z in (grid[0][3], grid[-1][3])):
                return world.instruction
    raise ValueError(f"there is no room for the {towel}: the last spot tried was {objection or 'out of reach'}")


def creased(world: World, row: float) -> Grid:
    """With all before this row laid over the rest."""
    grid, folded = world.cloth(name(world)), []
    for number, points in enumerate(grid):
        share = (2 * row - number) / (len(grid) - 1)
        over = [
            (a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + 0.009)
            for a, b in zip(grid[0], grid[-1], strict=True)
        ]
        folded.append(over if number < row else points)
    return folded


def goal_states(world: World) -> States:
    return {"folded in half": {name(world): creased(world, 4)}}


def near_misses(world: World) -> States:
    return {"only the end turned over": {name(world): creased(world, 3)}, "crumpled": "crumple"}


def crumple(robot: Arm, world: World) -> None:
    """Lift it by a point off its middle, and let it down in a heap."""
    towel = world.find(name(world))
    robot.pinch(towel.name, 3, 2)
    start = robot.tool()
    robot.follow([Waypoint(start.x, start.y, start.z + 0.45 * towel.size[0])])
    robot.follow([Waypoint(2 * towel.x - start.x, 2 * towel.y - start.y, start.z + 0.02)])
    robot.release()
    robot.retreat()


def sabotages(world: World) -> list[Sabotage]:
    return ["never_close", "keep_hold"]
