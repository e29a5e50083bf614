import math
import random

from datafarm.authoring.api import Arm, Grid, Waypoint, World

STEPS, HANDS_APART = 8, 0.17


def expert(robot: Arm, world: World) -> None:
    towel = world.shown("towel") or "towel"
    grid = world.cloth(towel)
    # The end that is nearer the arm is the one that moves.
    row = 0 if math.dist(grid[0][3][:2], world.base) < math.dist(grid[-1][3][:2], world.base) else 8
    edge = math.atan2(grid[row][6][1] - grid[row][0][1], grid[row][6][0] - grid[row][0][0])
    rise, columns = random.uniform(0.5, 0.62), both_corners(world, grid, row) or {world.arms[0]: 3}

    robot.start_together()
    for arm, column in columns.items():
        robot.use(arm)
        robot.pinch(towel, row, column, edge)
    robot.finish_together()

    robot.start_together()
    for arm, column in columns.items():
        robot.use(arm)
        robot.follow(arc(robot.tool(), grid[row][column], grid[8 - row][column], rise))
    robot.finish_together()

    robot.start_together()
    for arm in columns:
        robot.use(arm)
        robot.release()
        robot.retreat()
    robot.finish_together()


def both_corners(world: World, grid: Grid, row: int) -> dict[str, int] | None:
    """A column for each arm, if the edge lies across them, is wide enough for two hands, and each reaches its path."""
    ay, by = grid[row][0][1], grid[row][6][1]
    if len(world.arms) == 1 or abs(ay - by) < HANDS_APART * world.reach / 0.7:
        return None
    columns = {"left": 0, "right": 6} if ay > by else {"left": 6, "right": 0}
    spots = [(arm, grid[end][column]) for arm, column in columns.items() for end in (0, 8)]
    return columns if all(world.in_reach((x, y, z + 0.02), arm) for arm, (x, y, z) in spots) else None


def arc(
    tool: Waypoint, start: tuple[float, float, float], end: tuple[float, float, float], rise: float
) -> list[Waypoint]:
    """Over the crease, and lower than the half would reach, so that the other half is not dragged."""
    half, path = math.dist(start, end) / 2, []
    for step in range(1, STEPS + 1):
        along = (1 - math.cos(math.pi * step / STEPS)) / 2
        x, y = (at + 0.96 * along * (end[axis] - start[axis]) for axis, at in enumerate(tool[:2]))
        path.append(Waypoint(x, y, tool.z + rise * half * math.sin(math.pi * step / STEPS) + 0.012 * along))
    return path
