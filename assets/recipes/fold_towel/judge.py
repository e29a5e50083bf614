import math

from datafarm.authoring.api import Trace


def judge(trace: Trace) -> bool:
    towel = trace.find(trace.props[0])
    grid, (length, width, _) = trace.cloth(towel.name), towel.size
    # Each point lies over or under its mirror image, and no corner is far off its own.
    apart = [math.dist(grid[row][column][:2], grid[8 - row][column][:2]) for row in range(4) for column in range(7)]
    matched = sum(apart) / len(apart) < 0.06 * length and max(apart) < 0.12 * length
    # It is as wide as it was and half as long, so it has no other fold.
    wide = all(math.dist(row[0], row[6]) > 0.92 * width for row in grid)
    long = all(math.dist(grid[end][column], grid[4][column]) > 0.43 * length for end in (0, 8) for column in range(7))
    flat = max(z for row in grid for _, _, z in row) < trace.surface_z + 0.008 + 0.1 * length
    left_alone = trace.touching(towel.name) == ["surface"] and trace.speed(towel.name) < 0.01
    return matched and wide and long and flat and left_alone
