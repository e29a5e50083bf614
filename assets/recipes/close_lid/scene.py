"""Press the lid of a laptop or a case shut."""

from random import Random

from datafarm.authoring.api import Builder, Pose, Sabotage, States, World

LID = "lid"


def case_of(world: World) -> str:
    if LID not in world.parts:
        raise ValueError(
            "close_lid needs a recording in which a lid is pressed shut, or a part named lid under `things`"
        )
    return world.parts[LID]


def scene(world: Builder, rng: Random) -> str:
    case = world.recorded(case_of(world))
    # Wider than upright, a lid must be pushed from below. The recording shows only one side of the case.
    widest = min(max(world.recorded(LID).joint + 0.15, 0.9), 1.35)
    world.set_joint(LID, rng.uniform(0.5 * widest, widest))
    world.scatter([case.name], yaws=(case.yaw - 0.45, case.yaw + 0.45))
    return world.instruction


def goal_states(world: World) -> States:
    return {"shut": {LID: 0.0}, "all but shut": {LID: 0.02}}


def near_misses(world: World) -> States:
    case = world.find(case_of(world))
    return {
        "ajar": {LID: 0.12},
        "opened further": {LID: world.find(LID).joint + 0.2},
        "shut, but shoved aside": {LID: 0.0, case.name: Pose(case.x + 0.04, case.y, case.z, case.yaw)},
    }


def sabotages(world: World) -> list[Sabotage]:
    return []
