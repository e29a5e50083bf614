"""Pull a drawer open by its handle, and put a cube in it."""

import math
from random import Random

from datafarm.authoring.api import Arm, Builder, Pose, Sabotage, States, World

DRAWER, HANDLE, CUBE, TRIES = "drawer", "handle", "small cube", 1200
WOODS = [(150, 104, 62), (224, 222, 214), (96, 128, 160), (196, 160, 112)]
METALS = [(44, 44, 48), (186, 150, 70), (190, 194, 200)]
OPEN = 0.92
"""Of the drawer's travel."""


def cube_of(world: World) -> str:
    real = world.shown("block")
    return real if real and max(world.recorded(real).size) < 0.036 else CUBE


def make_cabinet(world: Builder, rng: Random, cube: float) -> None:
    """It opens towards its own -x."""
    depth = (cube + 0.048 + 0.03 * world.reach) * rng.uniform(1, 1.12)
    width, height, wood = (
        (cube + 0.03 + 0.08 * world.reach) * rng.uniform(1, 1.15),
        rng.uniform(0.042, 0.05),
        rng.choice(WOODS),
    )
    world.make("cabinet", "box", (depth, width, 0.008), wood, 1.2 * depth * width * 70)
    world.make("carcass", "bin", (height, width, depth), wood, 0.25)
    world.weld("carcass", "cabinet", Pose(0, 0, 0.004 + height / 2, pitch=-math.pi / 2))
    inside = (depth - 0.005, width - 0.01, height - 0.018)
    world.make(DRAWER, "bin", inside, (214, 190, 146), 0.04)
    world.make("front", "box", (0.005, width - 0.002, height - 0.002), rng.choice([wood, *WOODS]), 0.02)
    world.weld("front", DRAWER, Pose(-inside[0] / 2 - 0.0025, 0, 0.004))
    make_handle(world, rng, height)
    world.slide(DRAWER, "cabinet", Pose(-0.003, 0, 0.009 + inside[2] / 2), (-1, 0, 0), (0, 0.9 * inside[0]))


def make_handle(world: Builder, rng: Random, height: float) -> None:
    style, metal, z = rng.choice(["bar", "knob", "tab"]), rng.choice(METALS), height / 2 - 0.012
    out = 0.012 + 0.03 * world.reach + (0.006 if style == "bar" else 0)
    if style == "bar":
        length = rng.uniform(0.062, 0.075)
        world.make(HANDLE, "rod", (length, 0.01, 0.01), metal, 0.01, 0.9)
    else:
        length, size = 0, rng.uniform(0.016, 0.02)
        world.make(HANDLE, "cylinder" if style == "knob" else "box", (size, size, 0.014), metal, 0.01, 0.9)
    world.weld(HANDLE, "front", Pose(-out, 0, z, math.pi / 2))
    for number, y in enumerate([length / 2 - 0.004, 0.004 - length / 2] if length else [0]):
        world.make(f"post {number + 1}", "rod", (out, 0.006, 0.006), metal, 0.003)
        world.weld(f"post {number + 1}", "front", Pose(-out / 2, y, z))


def cabinet_of(world: World) -> str:
    return world.parts[DRAWER] if DRAWER in world.parts and HANDLE in world.parts else "cabinet"


def scene(world: Builder, rng: Random) -> str:
    cube, cabinet = cube_of(world), cabinet_of(world)
    if cube == CUBE:
        side = rng.uniform(0.024, 0.028)
        world.make(cube, "box", (side, side, side), (206, 48, 42), 0.012)
    else:
        side = max(world.recorded(cube).size)
    if DRAWER not in world.parts:
        make_cabinet(world, rng, side)
    left, near, right, far = world.area
    objection, opened = "", OPEN * world.limits(DRAWER)[1]
    for _ in range(TRIES):
        x, y = rng.uniform(left, right), rng.uniform(near, far)
        # The drawer opens towards the arm, or to either side.
        spot = world.standing(cabinet, x, y, math.atan2(y - world.base[1], x - world.base[0]) + rng.uniform(-1.7, 1.7))
        world.set_joint(DRAWER, opened)
        if objection := world.objection(cabinet, spot, [HANDLE]):
            continue
        world.put(cabinet, spot)
        inside = world.point(DRAWER, (0, 0, 0.02))
        world.set_joint(DRAWER, 0)
        if not (objection := world.objection(cabinet, spot, [HANDLE])) and world.in_reach(inside, world.arms[-1]):
            world.set_joint(DRAWER, opened)  # so that the cube is out of its way
            world.scatter([cube], graspable=[cube], arms=world.arms[-1:])
            world.set_joint(DRAWER, 0)
            return world.instruction
    raise ValueError(f"there is no room for the {cabinet}: the last spot tried was {objection or 'out of reach'}")


def in_drawer(world: World, joint: float) -> Pose:
    drawer, cube = world.find(DRAWER), world.find(cube_of(world))
    x, y, z = world.point(DRAWER, ((joint - drawer.size[0]) / 2, 0, 0.004 - drawer.size[2] / 2), joint)
    return Pose(x, y, z + cube.size[2] / 2, drawer.yaw)


def on_top(world: World) -> Pose:
    cabinet, cube = world.find(cabinet_of(world)), world.find(cube_of(world))
    top = world.find("carcass").size[0] if cabinet.name == "cabinet" and DRAWER not in world.parts else 0
    return Pose(cabinet.x, cabinet.y, cabinet.z + top + (cabinet.size[2] + cube.size[2]) / 2, cabinet.yaw)


def goal_states(world: World) -> States:
    opened = OPEN * world.limits(DRAWER)[1]
    return {"in the open drawer": {DRAWER: opened, cube_of(world): in_drawer(world, opened)}}


def near_misses(world: World) -> States:
    opened = OPEN * world.limits(DRAWER)[1]
    return {
        "only opened": {DRAWER: opened},
        "opened, with the cube on top": {DRAWER: opened, cube_of(world): on_top(world)},
        "the cube on top of the cabinet": "set_on_top",
    }


def set_on_top(robot: Arm, world: World) -> None:
    robot.use(world.arms[-1])
    robot.grasp(cube_of(world))
    robot.place(*on_top(world)[:3])
    robot.retreat()


def sabotages(world: World) -> list[Sabotage]:
    return ["never_close", "keep_hold"]
