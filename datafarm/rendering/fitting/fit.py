"""Fits a rig's looks: once per rig, from the recording and what grounding found in it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from datafarm.geometry.mesh import Mesh, join
from datafarm.grounding.sightings import Sightings
from datafarm.recording.episode import Recording
from datafarm.records import Array
from datafarm.rendering.backdrops import Panorama
from datafarm.rendering.cutout import Cutout
from datafarm.rendering.easel import Easel, Shot
from datafarm.rendering.fitting.contact import fit_contact
from datafarm.rendering.fitting.footage import Footage
from datafarm.rendering.fitting.hand import cut_out
from datafarm.rendering.fitting.lamps import fit_light
from datafarm.rendering.fitting.mosaic import Source, mosaic, shadowed
from datafarm.rendering.fitting.pictures import exposures, feathered, grown
from datafarm.rendering.fitting.plates import LASTING_SHADOW, clean_plate, surface_mask
from datafarm.rendering.fitting.response import fit_response
from datafarm.rendering.fitting.shutter import fit_shutters
from datafarm.rendering.fitting.skins import arm_skins, mover_skins
from datafarm.rendering.fitting.survey import Backdrop, Survey, survey
from datafarm.rendering.light import Light, dimmed
from datafarm.rendering.looks import REFERENCE_TIMES, Looks, Response, Settings
from datafarm.rendering.photo import photograph
from datafarm.rendering.shadows import Window, arm_caster, blocked
from datafarm.rendering.skin import STILL, Skin, joined, other_meshes
from datafarm.rendering.stage import casters
from datafarm.rig import Rig

CHECKED_FRAMES = 10


def fit_looks(recording: Recording, rig_folder: Path) -> None:
    footage = Footage.sample(recording, Rig.load(rig_folder), Sightings.load(rig_folder))
    surveys, scene = survey(footage)
    arm = arm_caster(scene, footage.robot)
    caster = casters(arm, footage.rollout.props, footage.links)
    light, tints = fit_light(footage, {key: found.clear for key, found in surveys.items()}, caster)
    backdrops = _backdrops(footage, surveys, caster, light)
    light = fit_contact(footage, surveys, backdrops, caster, light)
    arm_finish, arms = arm_skins(surveys, backdrops, light)
    prop_finish, movers = mover_skins(footage, surveys, backdrops, caster, light)

    settings = Settings(
        dome=footage.dome,
        light=light,
        arm=arm_finish,
        props=prop_finish,
        responses={key: Response(shadow_tint=tint) for key, tint in tints.items()},
        movers=footage.rollout.props,
    )
    moments = [round(share * (len(footage.exact) - 1)) for share in REFERENCE_TIMES]
    looks = Looks(
        settings,
        arm,
        skins={key: joined([arms[key], movers[key]]) for key in surveys},
        backdrops={key: _finished(footage, key, backdrops[key], light) for key in surveys},
        references={key: take.frames[moments] for key, take in footage.takes.items()},
        cutouts=_cutouts(footage, surveys, backdrops, arms, settings),
        screens={key: join(found.screens) for key, found in surveys.items() if found.screens},
    )
    replace(looks, settings=settings.but(responses=_responses(footage, looks))).save(rig_folder)


def _backdrops(footage: Footage, surveys: Mapping[str, Survey], caster: Mesh, light: Light) -> dict[str, Backdrop]:
    """The plates first, since they complete the panoramas."""
    backdrops, movers, others = {}, caster.select(caster.face_body >= footage.links), other_meshes(footage.rig)
    plates: list[Source] = []
    for key, found in sorted(surveys.items(), key=lambda item: not item[1].take.camera.fixed):
        take, standing = found.take, [] if found.take.camera.fixed else others
        shadows, own = (footage.shadows(take, join([mesh, *standing]), light) for mesh in (caster, movers))
        if not take.camera.fixed:
            backdrops[key] = Backdrop(*mosaic(footage, take, found.clear, shadows, own, plates))
            continue
        still = take.raster(found.mesh.select(found.mesh.face_body == STILL), 0).mask
        gains, level = exposures(take.frames, found.clear), surface_mask(take, footage.rig.surface)
        plate = clean_plate(take, gains, found.clear, found.movers, shadows, own, still, level)
        backdrops[key] = Backdrop(plate, gains)
        bare = ~grown(still, take.px(0.008))
        if others:
            bare &= footage.shadows(take.only(np.arange(1)), join(others), light)[0] > LASTING_SHADOW
        plates.append(Source(take.camera, take.base_from_camera[0], plate, feathered(bare, take.px(0.015))))
    return backdrops


def _finished(footage: Footage, key: str, backdrop: Backdrop, light: Light) -> Array:
    """A panorama gets back the shadows of the other things, which the views had hidden in part."""
    if footage.takes[key].camera.fixed or not (others := other_meshes(footage.rig)):
        return backdrop.picture
    mesh, window = join(others), Window(np.array(footage.dome.focus), 1.2 * footage.reach_m, 768)
    return shadowed(
        backdrop.picture, footage.dome, window, dimmed(blocked(mesh.vertices, mesh.faces, light.lamps, window))
    )


def _cutouts(
    footage: Footage,
    surveys: Mapping[str, Survey],
    backdrops: Mapping[str, Backdrop],
    arms: Mapping[str, Skin],
    settings: Settings,
) -> dict[str, Cutout]:
    found = {}
    for key, take in footage.takes.items():
        if not take.camera.fixed:
            links = {link: link for link in footage.robot.hand_with(take.camera).tolist()}
            shot = Shot(arms[key].of_bodies(links), Panorama(footage.dome, backdrops[key].picture))
            easel, drawn = Easel(footage.sized_rig, key, shot, settings, np.random.default_rng(0)), []
            for poses in take.poses:
                easel.aim(poses)
                drawn.append(easel.layer(poses, {}))
            if cutout := cut_out(footage, surveys[key], backdrops[key].gains, np.stack(drawn)):
                found[key] = cutout
    return found


def _responses(footage: Footage, looks: Looks) -> dict[str, Response]:
    chosen = np.unique(np.linspace(0, len(footage.exact) - 1, CHECKED_FRAMES).astype(int))
    rebuilt = list(photograph(footage.rig, looks, footage.rollout.at(chosen), footage.sized_rig))
    responses, shutters = {}, fit_shutters(footage, looks)
    for key, take in footage.takes.items():
        mesh = looks.skins[key].mesh
        bodies = np.stack([take.raster(mesh, index).bodies(mesh) for index in chosen])
        cut = np.isin(bodies, footage.robot.hand_with(take.camera) if key in looks.cutouts else [])
        pairs = zip(bodies > STILL, cut, strict=True)
        drawn = np.stack([grown(moving, take.px(0.01)) & ~grown(hand, take.px(0.02)) for moving, hand in pairs])
        made = np.stack([pictures[key] for pictures in rebuilt])
        response = looks.settings.responses[key].but(shutter_s=shutters[key])
        responses[key] = fit_response(response, take.frames[chosen], made, drawn)
    return responses
