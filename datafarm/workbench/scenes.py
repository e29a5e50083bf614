"""Checks of a scene before it has an expert, and of a judge against that scene's states."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from datafarm.authoring.account import account
from datafarm.authoring.api import Sabotage
from datafarm.authoring.attempt import Setting
from datafarm.authoring.recipe import Recipe
from datafarm.certification.certificate import TRIALS
from datafarm.certification.checks import LAYOUTS, Check, posed_states, state_checks
from datafarm.certification.probes import asset_faults
from datafarm.certification.trials import coverage, starts_of
from datafarm.rendering.looks import Looks
from datafarm.rig import Rig
from datafarm.simulation.layout import Region
from datafarm.simulation.physics import rollout_of
from datafarm.simulation.rollout import props_of
from datafarm.workbench.pictures import Picture, photographs, sheet
from datafarm.workbench.trying import FIRST_SEED

SHOWN_STATES = 8
OTHER_LABEL = "scene() must return world.instruction, which is the sentence that the reviewer checks."


@dataclass(frozen=True)
class Survey:
    faults: list[str]
    notes: list[str]


def survey_scene(rig: Rig, recipe: Recipe, instruction: str) -> Survey:
    """Over as many layouts as a certificate tries."""
    settings = (Setting(rig, recipe, instruction, FIRST_SEED + number) for number in range(TRIALS))
    faults, starts = [], []
    notes: list[str] = []
    for setting in settings:
        roots = [prop for prop in setting.layout.props if not prop.mount]
        region, points = Region(setting.rig), np.array([prop.position for prop in roots])
        for prop, fine in zip(roots, region.seen(points) & region.on_surface(points), strict=True):
            faults += [f"The {prop.name} is off the surface's outline or out of a fixed camera's picture."] * (not fine)
        starts.append(starts_of(props_of(roots), np.array([prop.base_from_thing for prop in roots])))
        faults += [OTHER_LABEL] * (setting.instruction != instruction)
        if len(starts) <= LAYOUTS:
            faults += [f"{name}: {fault}." for name, fault in asset_faults(setting) if fault]
            setting.ask_scene("sabotages", list[Sabotage])
            states = list(posed_states(setting))
            missing = {"goal_state", "near_miss"} - {kind for kind, _, _, _ in states}
            faults += [f"There must be at least one {kind}." for kind in missing]
            notes += [
                f"{kind} {name!r}: {account(setting.scene, frames)}" for kind, name, frames, _ in states if not notes
            ]
    share, area_m2 = coverage(rig, starts)
    notes.insert(0, f"The layouts cover {share:.0%} of the workspace of {area_m2:.3f} m2.")
    return Survey(list(dict.fromkeys(faults)), notes)


def scene_pictures(rig_folder: Path, rig: Rig, recipe: Recipe, instruction: str) -> list[Picture]:
    """For each camera the real first frame beside some layouts, and then the first layout's states."""
    settings = [Setting(rig, recipe, instruction, FIRST_SEED + number) for number in range(LAYOUTS)]
    rollouts = []
    for setting in settings:
        physics = setting.physics()
        physics.step(physics.target)
        rollouts.append(physics.rollout(setting.seed, instruction))
    layouts, real = [photographs(rig_folder, each, [0])[0] for each in rollouts], Looks.load(rig_folder).references
    pictures = [
        Picture.of(
            key, sheet([("real", real[key][0]), *((f"layout {n}", shot[key]) for n, shot in enumerate(layouts))])
        )
        for key in rig.cameras
    ]
    if states := list(posed_states(settings[0]))[:SHOWN_STATES]:
        lasts = [frames[-1] for _, _, frames, _ in states]
        posed = rollout_of(settings[0].scene, lasts, rollouts[0].action[[0] * len(lasts)], FIRST_SEED, instruction)
        posed = replace(posed, consecutive=False)
        shots = photographs(rig_folder, posed, range(len(states)))
        key = next(key for key, camera in rig.cameras.items() if camera.fixed)
        tiles = [(f"{kind[:4]}: {name}", shot[key]) for (kind, name, *_), shot in zip(states, shots, strict=True)]
        pictures.append(Picture.of("The states of layout 0, once settled", sheet(tiles)))
    return pictures


def first_frames(rig_folder: Path) -> list[Picture]:
    references = Looks.load(rig_folder).references
    return [
        Picture.of(f"The real first frame of {key}", sheet([("real", each[0])])) for key, each in references.items()
    ]


def check_judge(rig: Rig, recipe: Recipe, instruction: str) -> list[Check]:
    settings = (Setting(rig, recipe, instruction, FIRST_SEED + number) for number in range(LAYOUTS))
    return [check for setting in settings for check in state_checks(setting)]
