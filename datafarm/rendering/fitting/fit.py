"""Fits a rig's looks: once per rig, from the recording and what grounding found in it."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from datafarm.geometry.mesh import Mesh, join
from datafarm.grounding.sightings import Sightings
from datafarm.recording.episode import Recording
from datafarm.records import Array
from datafarm.rendering.fitting.carving import absent_links, carve
from datafarm.rendering.fitting.finishes import Samples, fit_finish, part_colours
from datafarm.rendering.fitting.footage import Footage, Take
from datafarm.rendering.fitting.lamps import fit_light
from datafarm.rendering.fitting.masks import clear_weights, mover_masks
from datafarm.rendering.fitting.mosaic import Source, mosaic
from datafarm.rendering.fitting.pictures import exposures, grown
from datafarm.rendering.fitting.plates import clean_plate, rough_plate
from datafarm.rendering.fitting.response import fit_response
from datafarm.rendering.fitting.textures import View, painted
from datafarm.rendering.light import Finish, Light, dimmed
from datafarm.rendering.looks import REFERENCE_TIMES, Looks, Response, Settings
from datafarm.rendering.photo import photograph
from datafarm.rendering.shadows import arm_caster, blocked
from datafarm.rendering.skin import STILL, Skin, near_lens, rig_mesh
from datafarm.rendering.stage import casters, lit_level
from datafarm.rig import Rig

ARM_GLOSS, PROP_GLOSS = 25.0, 15.0
"""Where the recording says little."""
CHECKED_FRAMES = 10


@dataclass
class Study:
    """What has been learned so far about one camera."""

    take: Take
    mesh: Mesh
    """All that it may draw but the props."""
    movers: Array
    clear: Array
    gains: Array
    """(frames, 3), by which each frame is brighter than the backdrop."""
    backdrop: Array


def fit_looks(recording: Recording, rig_folder: Path) -> None:
    footage = Footage.sample(recording, Rig.load(rig_folder), Sightings.load(rig_folder))
    studies, scene = _survey(footage)
    arm = arm_caster(scene, footage.robot)
    caster = casters(arm, footage.rollout.props, footage.links)
    light, tints = fit_light(footage, {key: study.clear for key, study in studies.items()}, caster)
    _fit_backdrops(footage, studies, caster, light)
    arm_finish, skins = _fit_skins(studies, light)
    prop_finish, colours = _fit_props(footage, studies, caster, light)
    responses = {key: Response(colours=colours[key], shadow_tint=tints[key]) for key in studies}
    moments = [round(share * (len(footage.exact) - 1)) for share in REFERENCE_TIMES]
    looks = Looks(
        Settings(dome=footage.dome, light=light, arm=arm_finish, props=prop_finish, responses=responses),
        arm,
        skins,
        backdrops={key: study.backdrop for key, study in studies.items()},
        references={key: take.frames[moments] for key, take in footage.takes.items()},
    )
    replace(looks, settings=looks.settings.but(responses=_fit_responses(footage, looks))).save(rig_folder)


def _survey(footage: Footage) -> tuple[dict[str, Study], Mesh]:
    """Find the arm as it really is, and in every frame the pixels that show none of what moves."""
    model = rig_mesh(footage.rig)
    movers = {key: mover_masks(footage, take, model) for key, take in footage.takes.items()}
    fixed = {key: take for key, take in footage.takes.items() if take.camera.fixed}
    plates = {key: rough_plate(take, clear_weights(take, model, movers[key])) for key, take in fixed.items()}
    model = model.select(~absent_links(footage, model, plates)[model.face_body])
    scene = join([model, *carve(footage, model, plates, movers)])
    studies = {}
    for key, take in footage.takes.items():
        # What was carved is mostly the wrist camera itself.
        mesh = scene if take.camera.fixed else model.select(~near_lens(model, footage.robot, take.camera))
        clear = clear_weights(take, mesh, movers[key])
        studies[key] = Study(take, mesh, movers[key], clear, np.ones((len(take), 3)), take.frames[0])
    return studies, scene


def _fit_backdrops(footage: Footage, studies: dict[str, Study], caster: Mesh, light: Light) -> None:
    plates: list[Source] = []
    for study in sorted(studies.values(), key=lambda study: not study.take.camera.fixed):
        take = study.take
        shadows = footage.shadows(take, caster, light)
        own = footage.shadows(take, caster.select(caster.face_body >= footage.links), light)
        if take.camera.fixed:
            still = take.raster(study.mesh.select(study.mesh.face_body == STILL), 0).mask
            study.gains = exposures(take.frames, study.clear)
            study.backdrop = clean_plate(take, study.gains, study.clear, study.movers, shadows, own, still)
            usable = np.pad(~grown(still, take.px(0.008))[1:-1, 1:-1], 1).astype(np.uint8)
            weight = np.minimum(cv2.distanceTransform(usable, cv2.DIST_L2, 3) / take.px(0.015), 1)
            plates.append(Source(take.camera, take.base_from_camera[0], study.backdrop, weight))
        else:
            study.backdrop, study.gains = mosaic(footage, take, study.clear, shadows, own, plates)


def _fit_skins(studies: dict[str, Study], light: Light) -> tuple[Finish, dict[str, Skin]]:
    samples = {}
    for key, study in studies.items():
        gains = np.repeat(study.gains[:, None], len(study.mesh.part_colours), axis=1)
        samples[key] = Samples.take(study.take, study.mesh, list(~study.movers), gains)
    moving = [
        found.only(np.isin(found.part, study.mesh.part[study.mesh.face_body != STILL]))
        for found, study in zip(samples.values(), studies.values(), strict=True)
    ]
    finish = fit_finish(moving, light, light.plain_finish(ARM_GLOSS))
    fullest = max((study.mesh for study in studies.values()), key=lambda mesh: len(mesh.part_colours))
    usual = part_colours(Samples.pooled(list(samples.values())), light, finish, fullest, fullest.part_colours)

    skins = {}
    for key, study in studies.items():
        take, mesh = study.take, study.mesh
        mesh = replace(
            mesh, part_colours=part_colours(samples[key], light, finish, mesh, usual[: len(mesh.part_colours)])
        )
        views = [View(take, index, study.gains[index], ~study.movers[index]) for index in range(0, len(take), 2)]
        skins[key] = painted(mesh, views + _plate_views(study, studies), light, finish)
    return finish, skins


def _plate_views(study: Study, studies: dict[str, Study]) -> list[View]:
    """For a wrist camera: the fixed cameras' views of what stands still, for the sides that it never saw itself."""
    views = []
    for other in studies.values():
        if other.take.camera.fixed and not study.take.camera.fixed:
            still = other.take.raster(study.mesh, 0).bodies(study.mesh) == STILL
            views.append(View(replace(other.take, frames=other.backdrop[None]), 0, np.ones(3), still, trust=0.3))
    return views


def _fit_props(
    footage: Footage, studies: dict[str, Study], caster: Mesh, light: Light
) -> tuple[Finish, dict[str, dict[str, Array]]]:
    """Their finish, and their colours by camera and name."""
    shade = np.ones(footage.exact.shape)
    for (index, number), _ in np.ndenumerate(shade):
        window = lit_level(footage.rollout.props[number], footage.rollout.prop_poses[index, number])
        others = caster.faces[caster.face_body != footage.links + number]
        dark = blocked(footage.placed(caster, index), others, light.lamps, window)
        middle = slice(window.side // 3, -window.side // 3)
        shade[index, number] = dimmed(np.median(dark[middle, middle]))
    samples = {}
    for key, study in studies.items():
        mesh = join([footage.props, study.mesh])
        rest = ((0, 0), (0, len(study.mesh.part_colours)))
        gains = study.gains[:, None] * np.pad(shade, rest, constant_values=1)[..., None]
        found = Samples.take(study.take, mesh, list(np.pad(footage.exact, rest)), gains)
        samples[key] = found.only(found.typical())
    finish = fit_finish(list(samples.values()), light, light.plain_finish(PROP_GLOSS))
    colours = {}
    for key, found in samples.items():
        fitted = part_colours(found, light, finish, footage.props, np.full_like(footage.props.part_colours, np.nan))
        colours[key] = {t.name: c for t, c in zip(footage.movers, fitted, strict=True) if np.isfinite(c).all()}
    return finish, colours


def _fit_responses(footage: Footage, looks: Looks) -> dict[str, Response]:
    chosen = np.unique(np.linspace(0, len(footage.exact) - 1, CHECKED_FRAMES).astype(int))
    rollout = footage.rollout
    rollout = replace(rollout, link_poses=rollout.link_poses[chosen], prop_poses=rollout.prop_poses[chosen])
    sized = footage.rig.but(cameras={key: take.camera for key, take in footage.takes.items()})
    rebuilt = list(photograph(footage.rig, looks, rollout, sized))
    responses = {}
    for key, take in footage.takes.items():
        mesh = join([looks.skins[key].mesh, footage.props])
        drawn = np.stack([grown(take.raster(mesh, index).bodies(mesh) > STILL, take.px(0.01)) for index in chosen])
        made = np.stack([pictures[key] for pictures in rebuilt])
        responses[key] = fit_response(looks.settings.responses[key], take.frames[chosen], made, drawn)
    return responses
