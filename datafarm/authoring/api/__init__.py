"""All that a recipe can call. Lengths are in metres and angles in radians, in the robot's base frame with z up.
With two arms, that is the left one's.

scene.py   scene(world: Builder, rng: random.Random) -> str        places the props, and returns the instruction
           goal_states(world: World) -> States                     what the judge must accept
           near_misses(world: World) -> States                     what it must reject
           sabotages(world: World) -> list[Sabotage]               spoilt runs of the expert that it must reject
expert.py  expert(robot: Arm, world: World) -> None                does the task
judge.py   judge(trace: Trace) -> bool                             says whether it was done

Each file stands alone, and imports these names from `datafarm.authoring.api`. It is plain Python with `math` and
`random` (which follows the episode's seed), and no NumPy, `yield`, files, network or clock. Each call of one of these
functions has 5 s, 64 MB and 5,000 calls to the API. An error that the API raises cannot be caught.
"""

from datafarm.authoring.api.arm import Arm
from datafarm.authoring.api.builder import Builder
from datafarm.authoring.api.trace import Trace
from datafarm.authoring.api.values import Body, Grid, Pose, Sabotage, States, Waypoint
from datafarm.authoring.api.world import World

__all__ = ["Arm", "Body", "Builder", "Grid", "Pose", "Sabotage", "States", "Trace", "Waypoint", "World"]
