"""The room, its layouts, and the conditions in which a policy is tried."""

from functools import cache
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.studio.demonstration import demonstrate
from benchmarks.studio.stage import Colour, Prop, Stage, Webcam, draw_stage
from benchmarks.studio.tracer import Tracer
from benchmarks.studio.world import World
from datafarm.records import Array, Vector3
from datafarm.robots.robot import load_robot

FPS = 10
CONDITIONS = ("original", "cloth", "bumped")
type Condition = Literal["original", "cloth", "bumped", "spare"]
FRONT = "observation.images.front"
REACH_M, BEARING_RAD, TURN_RAD, APART_M = (0.2, 0.29), 0.65, 0.6, 0.115
START_RAD = 0.05
CLOTHS = {"cloth": ((196, 124, 96), (0.45, 1.05, 1.15)), "spare": ((120, 140, 190), (1.25, 0.8, 0.3))}
"""The flowers' ground and the light. The farm has no flowers, and no cyan or amber light. Never tune on `spare`."""
BUMP_M, BUMP_RAD = 0.01, np.radians(2)
DEMONSTRATION, TRIAL = 0, 1


def room(rig: int) -> Stage:
    """That of the one recording that the farm gets."""
    return draw_stage(rig, fps=FPS)


def world_of(rig: int, purpose: int, number: int, condition: str = "original") -> tuple[World, Array]:
    """With the true joints at which it starts. A trial has the same layout in every condition."""
    rng, (stage, tracer, start) = np.random.default_rng([rig, purpose, number]), _furnished(rig, CLOTHS.get(condition))

    def moved(prop: Prop) -> Prop:
        reach, bearing = rng.uniform(*REACH_M), rng.uniform(-BEARING_RAD, BEARING_RAD)
        position = reach * np.cos(bearing), reach * np.sin(bearing), prop.position[2]
        return prop.but(position=position, yaw=bearing + rng.uniform(-TURN_RAD, TURN_RAD))

    block = goal = stage.goal
    while np.linalg.norm(np.subtract(block.position, goal.position)) < APART_M:
        block, goal = moved(stage.object), moved(stage.goal)
    start = start + np.append(rng.uniform(-START_RAD, START_RAD, 5), 0)
    bumped = {FRONT: _bumped(stage.cameras[FRONT], rng)} if condition == "bumped" else {}
    return World(stage.but(object=block, goal=goal, cameras=stage.cameras | bumped), start, tracer), start


@cache
def _furnished(rig: int, cloth: tuple[Colour, Vector3] | None) -> tuple[Stage, Tracer, Array]:
    stage = room(rig)
    if cloth:
        lamps = tuple(lamp.but(light=tuple(np.multiply(cloth[1], lamp.light))) for lamp in stage.lamps)
        stage = stage.but(cloth=cloth[0], lamps=lamps)
    return stage, Tracer(stage, load_robot("so101").model, draft=True), demonstrate(stage)[0]


def _bumped(camera: Webcam, rng: np.random.Generator) -> Webcam:
    way, axis = (each / np.linalg.norm(each) for each in rng.normal(size=(2, 3)))
    rotation = Rotation.from_rotvec(camera.rotation) * Rotation.from_rotvec(BUMP_RAD * axis)
    return camera.but(position=tuple(camera.position + BUMP_M * way), rotation=tuple(rotation.as_rotvec()))
