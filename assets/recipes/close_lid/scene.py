"""Press the lid of a laptop or a case shut."""

from random import Random

from datafarm.authoring.api import Builder, Pose, Sabotage, States, World

LID, TRIES = "lid", 1000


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
    left, near, right, far = world.area
    for tries in range(TRIES):
        # A short arm cannot get above a lid that is wide open.
        world.set_joint(LID, max(rng.uniform(0.5, 1) * widest * (1 - tries / TRIES), 0.35))
        spot = world.standing(
            case.name, rng.uniform(left, right), rng.uniform(near, far), case.yaw + rng.uniform(-0.45, 0.45)
        )
        if not (objection := world.objection(case.name, spot)):
            world.put(case.name, spot)
            return world.instruction
    raise ValueError(f"there is no room for the {case.name}: the last spot tried was {objection}")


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
