"""Pick up the object, and hold it above the surface."""

from random import Random

from datafarm.authoring.api import Builder, Pose, Sabotage, States, World


def name(world: World) -> str:
    if world.object is None:
        raise ValueError("lift needs a recording in which an object is picked up")
    return world.object


def scene(world: Builder, rng: Random) -> str:
    world.scatter([each for each in (world.goal, name(world)) if each], graspable=[name(world)])
    return world.instruction


def goal_states(world: World) -> States:
    return {"in the hand": {name(world): "held"}}


def near_misses(world: World) -> States:
    thing = world.find(name(world))
    misses: States = {"dropped from above": {thing.name: Pose(thing.x, thing.y, thing.z + 0.08, thing.yaw)}}
    if world.goal:
        misses["on the other thing"] = {thing.name: world.resting_on(thing.name, world.goal)}
    return misses


def sabotages(world: World) -> list[Sabotage]:
    return ["never_close", "let_go", "wrong_object"] if world.goal else ["never_close", "let_go"]
