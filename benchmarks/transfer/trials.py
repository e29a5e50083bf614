"""A policy in closed loop in the studio, scored by the studio's own check."""

from benchmarks.transfer.conditions import FPS, TRIAL, world_of
from benchmarks.transfer.policy import Policy

LIMIT_S, ACTIONS_PER_LOOK = 14, 6


def succeeds(policy: Policy, rig: int, condition: str, number: int) -> bool:
    world, _ = world_of(rig, TRIAL, number, condition)
    while world.frame < LIMIT_S * FPS:
        pictures = [world.picture(key) for key in sorted(world.stage.cameras) if policy.eyes]
        for action in policy.act(pictures, world.state())[:ACTIONS_PER_LOOK]:
            world.step(action)
        if world.succeeded():
            return True
    return False
