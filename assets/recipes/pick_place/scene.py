"""Pick up the object, and set it on the goal, or in it if the goal is a dish."""

import math
from random import Random

from datafarm.authoring.api import Builder, Pose, Sabotage, States, World


def names(world: World) -> tuple[str, str]:
    if world.object is None or world.goal is None:
        raise ValueError("pick_place needs a recording in which an object is set down on or in another")
    return world.object, world.goal


def scene(world: Builder, rng: Random) -> str:
    thing, goal = names(world)
    world.scatter([goal, thing], graspable=[thing])
    return world.instruction


def shifted(pose: Pose, distance: float, turn: float = 0.0) -> Pose:
    """Moved along its own x, then turned."""
    return Pose(pose.x + distance * math.cos(pose.yaw), pose.y + distance * math.sin(pose.yaw), pose.z, pose.yaw + turn)


def goal_states(world: World) -> States:
    thing, goal = names(world)
    middle = world.resting_on(thing, goal)
    return {
        "in the middle": {thing: middle},
        "turned, and a little off centre": {thing: shifted(middle, 0.003, turn=0.7)},
    }


def near_misses(world: World) -> States:
    thing, goal = (world.find(name) for name in names(world))
    middle = world.resting_on(thing.name, goal.name)
    away = (goal.size[0] + thing.size[0]) / 2
    misses: States = {
        "beside the goal": {thing.name: shifted(Pose(goal.x, goal.y, thing.z, goal.yaw), away)},
        "the goal on the object": {goal.name: world.resting_on(goal.name, thing.name)},
        "the goal pushed aside": {
            thing.name: shifted(middle, 0.03),
            goal.name: shifted(Pose(goal.x, goal.y, goal.z, goal.yaw), 0.03),
        },
    }
    if goal.kind not in ("dish", "bin"):
        misses["teetering on the edge"] = {thing.name: shifted(middle, 0.42 * goal.size[0])}
    return misses


def sabotages(world: World) -> list[Sabotage]:
    return ["never_close", "let_go", "keep_hold", "wrong_object"]
