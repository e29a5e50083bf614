"""Checks of the props and the skills, and tests of the judge both ways."""

from collections.abc import Iterator
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Field

from datafarm.assembly import family, posed
from datafarm.authoring.account import account
from datafarm.authoring.api import Grid, Pose, Sabotage, States
from datafarm.authoring.attempt import Setting
from datafarm.authoring.recipe import Recipe, RecipeError
from datafarm.authoring.sandbox import Journal
from datafarm.certification.probes import asset_faults, skill_faults
from datafarm.certification.sabotage import ALWAYS, sabotaged
from datafarm.geometry.cloth import NODES
from datafarm.geometry.poses import turned
from datafarm.records import Record
from datafarm.rig import Rig
from datafarm.simulation.crew import SkillFailure
from datafarm.simulation.physics import Physics
from datafarm.simulation.sample import Sample
from datafarm.simulation.scene import Part, Scene

SEEDS = range(2**31, 2**31 + 10)
LAYOUTS = 3
MAX_STATES = 20
SETTLING_S, HELD_M = 1.0, 0.09
NOT_DONE = "its rollout could not be carried out"

type Kind = Literal["asset", "skill", "goal_state", "near_miss", "sabotage"]
KINDS: tuple[Kind, ...] = get_args(Kind.__value__)


class Check(Record):
    kind: Kind
    name: str
    seed: int
    fault: str
    """Empty if it passed."""
    evidence: str = ""
    """Of what the judge was shown, if it was wrong."""


def run_checks(rig: Rig, recipe: Recipe, instruction: str) -> list[Check]:
    """On the first few layouts in which the expert succeeds, since only a success can be spoilt."""
    runs: list[tuple[Setting, Physics | None]] = []
    for seed in SEEDS:
        setting = Setting(rig, recipe, instruction, seed)
        physics = setting.physics()
        if not setting.run_expert(physics, setting.world(physics)) and setting.judge(_shown(physics)):
            runs.append((setting, physics))
        if len(runs) == LAYOUTS:
            break
    checks = [check for setting, physics in runs or [(setting, None)] for check in _checks(setting, physics)]
    # A rollout that a skill gave up on says nothing of the judge. Each must be carried out in some layout.
    shown = {(check.kind, check.name) for check in checks if not check.fault.startswith(NOT_DONE)}
    return [check for check in checks if not (check.fault.startswith(NOT_DONE) and (check.kind, check.name) in shown)]


def _checks(setting: Setting, success: Physics | None) -> Iterator[Check]:
    for name, fault in asset_faults(setting):
        yield Check(kind="asset", name=name, seed=setting.seed, fault=fault)
    for name, fault in skill_faults(setting):
        yield Check(kind="skill", name=name, seed=setting.seed, fault=fault)
    yield from state_checks(setting)
    sabotages = setting.ask_scene("sabotages", list[Sabotage])
    if success:
        done = setting.judge(_shown(setting.replay(np.array(success.actions))))
        yield Check(kind="skill", name="replay", seed=setting.seed, fault="the actions alone fail" * (not done))
        for name in dict.fromkeys([*ALWAYS, *sabotages]):
            yield _judged(setting, "sabotage", name, _shown(sabotaged(name, setting, success)))


def state_checks(setting: Setting) -> Iterator[Check]:
    for kind, name, frames, failure in posed_states(setting):
        if failure:
            yield Check(kind=kind, name=name, seed=setting.seed, fault=f"{NOT_DONE}. {failure}")
        else:
            yield _judged(setting, kind, name, frames)


def posed_states(setting: Setting) -> Iterator[tuple[Kind, str, list[Sample], str]]:
    """Each with its frames, and why a skill gave up, if one did."""
    functions: dict[Kind, str] = {"goal_state": "goal_states", "near_miss": "near_misses"}
    for kind, function in functions.items():
        for name, state in setting.ask_scene(function, Annotated[States, Field(max_length=MAX_STATES)]).items():
            yield (
                (kind, name, *_acted(setting, state))
                if isinstance(state, str)
                else (kind, name, _posed(setting, state), "")
            )


def _acted(setting: Setting, function: str) -> tuple[list[Sample], str]:
    if not function.isidentifier():
        raise RecipeError(f"A state in scene.py is {function[:80]!r}, which is not the name of a function. Mend it.")
    physics = setting.physics()
    failure = setting.act("scene.py", function, physics, setting.world(physics))
    physics.hold(SETTLING_S)
    return physics.frames, failure


def _judged(setting: Setting, kind: Kind, name: str, frames: list[Sample]) -> Check:
    accepted = setting.judge(frames, journal := Journal())
    if accepted == (kind == "goal_state"):
        return Check(kind=kind, name=name, seed=setting.seed, fault="")
    evidence = "\n".join([account(setting.scene, frames), *(f"The judge printed: {text}" for text in journal.printed)])
    fault = f"the judge {'accepts' if accepted else 'rejects'} it"
    return Check(kind=kind, name=name, seed=setting.seed, fault=fault, evidence=evidence)


def _posed(setting: Setting, state: dict[str, Pose | Grid | float | Literal["held"]]) -> list[Sample]:
    """The scene's first frame, then the props set in this state and left to settle, out of the robot's touch."""
    placed, drapes = {prop.name: prop for prop in setting.layout.props}, {}
    for name, value in state.items():
        if name not in placed:
            raise RecipeError(f"A state in scene.py poses {name!r}, which the scene did not place. Mend it.")
        mount = placed[name].mount
        if value == "held":
            if len(state) > 1 or not placed[name].rigid:
                raise RecipeError(f"A state in scene.py that has {name!r} held must hold a solid, and pose no other.")
            return _held(setting, list(placed).index(name))
        if isinstance(value, Pose) and not mount:
            placed[name] = placed[name].at(turned(value[:3], *value[3:]))
        elif (
            isinstance(value, list)
            and placed[name].shape.kind == "cloth"
            and list(map(len, value)) == [NODES[1]] * NODES[0]
        ):
            drapes[name] = np.array(value)
        elif isinstance(value, float | int) and mount and mount.limits[0] <= value <= mount.limits[1]:
            placed[name] = placed[name].but(mount=mount.but(value=value))
        else:
            wanted = f"a joint value within {mount.limits}" if mount else "a Pose, or for a cloth a whole Grid"
            raise RecipeError(f"A state in scene.py gives {name!r} {value!s:.80}, where it takes {wanted}. Mend it.")
    parts = list(placed.values())
    props = [part for root in parts if not root.mount for part in posed(family(parts, root.name), root.base_from_thing)]
    scene = Scene(setting.rig, props)
    scene.model.geom_contype[scene.geom_part < Part.SURFACE] = 0
    physics = Physics(scene, setting.start, {n: drapes[p.name] for n, p in enumerate(props) if p.name in drapes})
    physics.hold(SETTLING_S)
    return [setting.physics().now, *physics.frames]


def _held(setting: Setting, prop: int) -> list[Sample]:
    physics = setting.physics()
    hands = setting.hands(physics)
    skills = hands.nearest(prop)
    try:
        hands.alone(skills, skills.grasp(prop), skills.lift(HELD_M))
    except SkillFailure as failure:
        raise RecipeError(f"A state in scene.py asks for a prop to be held, which cannot be done. {failure}.") from None
    physics.hold(SETTLING_S)
    return physics.frames


def _shown(physics: Physics) -> list[Sample]:
    """The frames that an episode would hold."""
    return physics.frames[: max(len(physics.actions), 1)]
