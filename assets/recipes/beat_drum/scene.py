"""Pick up a stick, and strike a drum with it as many times as the sentence says, or three."""

from random import Random

from datafarm.authoring.api import Arm, Builder, Pose, Sabotage, States, Waypoint, World

HEAD, BEAD = "drumhead", "bead"
SHELLS = [(190, 44, 40), (44, 86, 172), (226, 150, 40)]
MOST_BEATS, GIVE, TRIES = 20, 0.006, 20


def names(world: World) -> tuple[str, str]:
    return world.shown("stick") or "stick", world.shown("drum") or "drum"


def beats(world: World) -> int:
    return 3 if world.times is None else world.times


def scene(world: Builder, rng: Random) -> str:
    if not 1 <= beats(world) <= MOST_BEATS:
        raise ValueError(f"beat_drum strikes from 1 to {MOST_BEATS} times")
    stick, drum = names(world)
    if world.shown("drum"):
        width, _, height = world.recorded(drum).size
    else:
        width, height = (0.035 + 0.08 * world.reach) * rng.uniform(0.9, 1.1), rng.uniform(0.03, 0.042)
        world.make(drum, "cylinder", (width, width, height), rng.choice(SHELLS), 0.25)
    world.make(HEAD, "cylinder", (0.92 * width, 0.92 * width, 0.008), (236, 228, 204), 0.02)
    world.slide(HEAD, drum, Pose(0, 0, height / 2 + 0.003), (0, 0, -1), (-0.001, GIVE), spring=60)
    if world.shown("stick"):
        length, thickness, _ = world.recorded(stick).size
    else:
        length, thickness = (0.09 + 0.12 * world.reach) * rng.uniform(0.95, 1.05), rng.uniform(0.014, 0.016)
        world.make(stick, "rod", (length, thickness, thickness), (214, 170, 110), 0.012, 0.9)
    # The bead is thick enough to meet the drum before the fingers do, or a stick that tilts.
    bead = thickness + 0.011
    world.make(BEAD, "sphere", (bead, bead, bead), (200, 52, 46), 0.003)
    world.make("butt", "sphere", (bead, bead, bead), (196, 150, 92), 0.003)
    world.weld(BEAD, stick, Pose(length / 2, 0, 0))
    world.weld("butt", stick, Pose(-length / 2, 0, 0))
    left, near, right, far = world.area
    for _ in range(TRIES):  # the stick must stay over the surface, from whichever side it is held
        world.scatter([drum])
        at = world.find(drum)
        if min(at.x - left, at.y - near, right - at.x, far - at.y) > 0.55 * length:
            break
    world.scatter([stick], graspable=[stick])
    return world.instruction


def play(robot: Arm, world: World, times: int, above: float = 0.0) -> None:
    stick, head, bead = world.find(names(world)[0]), world.find(HEAD), world.find(BEAD)
    robot.grasp(stick.name, gently=True)
    robot.carry(head.x, head.y, head.z + 0.024 + bead.size[2] / 2, point=(stick.size[0] / 2, 0, 0))
    up = robot.tool()
    for _ in range(times):
        robot.follow([Waypoint(up.x, up.y, up.z - 0.024 + above, *up[3:])])
        robot.follow([up])


def as_asked(robot: Arm, world: World) -> None:
    play(robot, world, beats(world))


def too_many(robot: Arm, world: World) -> None:
    play(robot, world, beats(world) + 1)


def too_few(robot: Arm, world: World) -> None:
    play(robot, world, beats(world) - 1)


def in_the_air(robot: Arm, world: World) -> None:
    play(robot, world, beats(world), above=0.009)


def goal_states(world: World) -> States:
    return {"short strokes": "as_asked"}


def near_misses(world: World) -> States:
    return {"one beat too many": "too_many", "one beat too few": "too_few", "beats that stop short": "in_the_air"}


def sabotages(world: World) -> list[Sabotage]:
    return ["never_close", "let_go"]
