"""The prompts, and what each role is told of the rig."""

from typing import Annotated

import numpy as np
from pydantic import Field

from datafarm.authoring.recipe import FILES, MAX_FILE_BYTES, load_recipe
from datafarm.authoring.reference import stubs
from datafarm.records import ASSETS
from datafarm.rig import Rig, Thing
from datafarm.simulation.gripper import gripper_of
from datafarm.simulation.scene import Scene
from datafarm.workbench.measuring import numbers

type Code = Annotated[str, Field(min_length=1, max_length=MAX_FILE_BYTES // 4)]
type Words = Annotated[str, Field(min_length=1, max_length=4000)]

API = {"scene": ("world", "builder", "arm", "trace"), "judge": ("trace",), "expert": ("world", "arm")}
EXAMPLES = ("pick_place", "lift", "close_lid", "stack_cups")
"""Of the built-in recipes. Each is paid for in every call."""


def prompt_file(name: str) -> str:
    return (ASSETS / "prompts" / f"{name}.md").read_text(encoding="utf-8")


def prompt(role: str) -> str:
    parts = [prompt_file("farm"), prompt_file(role)]
    if (file := f"{role}.py") in FILES:
        parts.append(f"# The API\n\n```python\n{stubs(*API[role])}```\n")
        for name in EXAMPLES:
            parts.append(f"# An example: {file} of {name}\n\n```python\n{load_recipe(name).sources[file]}```\n")
    return "\n".join(parts)


def rig_facts(rig: Rig) -> str:
    scene, outline = Scene(rig, []), np.array(rig.surface.outline)
    robot = scene.robot.description
    return "\n".join(
        [
            f"The robot is a {robot.name} with {len(robot.arm_joints)} joints and a reach of {robot.reach_m} m. Its "
            f"fingers open to {gripper_of(scene).widest_m:.3f} m. An episode has {rig.fps:g} frames a second, in "
            f"{', '.join(rig.cameras)}.",
            *(f"Its right arm stands at {numbers(base.position)}." for base in [rig.right_base] if base),
            f"The surface is at z = {rig.surface.height_m:.3f}, and its outline lies between "
            f"{numbers(outline.min(axis=0))} and {numbers(outline.max(axis=0))}.",
            "The rig's things, as in the first frame. Only the object, the goal and props can be placed:",
            *map(_thing, rig.things),
        ]
    )


def _thing(thing: Thing) -> str:
    line = (
        f"- {thing.name!r} ({thing.role}): a {thing.shape.kind} of {numbers(thing.shape.size_m)} at "
        f"{numbers(thing.position)}, yaw {thing.yaw:.2f}, colour {thing.colour}, {thing.mass_kg:.3f} kg"
    )
    return line + (f", mounted as {thing.mount.model_dump_json()}" if thing.mount else "")
