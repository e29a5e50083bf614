"""The skins of the arm, the other things and the movers, in each camera."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from datafarm.geometry.mesh import Mesh, join
from datafarm.grounding.footage import evenly
from datafarm.records import Array
from datafarm.rendering.fitting.finishes import Samples, fit_finish, part_colours
from datafarm.rendering.fitting.footage import Footage
from datafarm.rendering.fitting.pictures import grown
from datafarm.rendering.fitting.survey import Backdrop, Survey
from datafarm.rendering.fitting.textures import RIM, View, painted
from datafarm.rendering.light import Finish, Light, dimmed
from datafarm.rendering.shadows import blocked
from datafarm.rendering.skin import STILL, Skin, joined
from datafarm.rendering.stage import lit_level

ARM_GLOSS, PROP_GLOSS = 25.0, 20.0
"""Where the recording says little."""
MOVER_VIEWS = 10
LATER = 0.985
"""Each frame is trusted by this factor less than the one before, since things get nudged."""


def arm_skins(
    surveys: Mapping[str, Survey], backdrops: Mapping[str, Backdrop], light: Light
) -> tuple[Finish, dict[str, Skin]]:
    samples, moving = {}, []
    for key, survey in surveys.items():
        take, mesh = survey.take, survey.mesh
        gains = np.repeat(backdrops[key].gains[:, None], len(mesh.part_colours), axis=1)
        samples[key] = Samples.take(
            take, mesh, list(~survey.movers), gains, take.px(0.005 if take.camera.fixed else RIM)
        )
        moving.append(samples[key].only(np.isin(samples[key].part, mesh.part[mesh.face_body != STILL])))
    finish = fit_finish(moving, light, light.plain_finish(ARM_GLOSS))
    fullest = max((survey.mesh for survey in surveys.values()), key=lambda mesh: len(mesh.part_colours))
    usual = part_colours(Samples.pooled(list(samples.values())), light, finish, fullest, fullest.part_colours)

    skins = {}
    for key, survey in surveys.items():
        take, mesh, gains = survey.take, survey.mesh, backdrops[key].gains
        colours = part_colours(samples[key], light, finish, mesh, usual[: len(mesh.part_colours)])
        views = [View(take, at, gains[at], ~survey.movers[at], LATER**at) for at in range(0, len(take), 2)]
        # The fixed cameras saw sides of the still things that a wrist camera did not.
        for other, seen in surveys.items():
            if seen.take.camera.fixed and not take.camera.fixed:
                plate = replace(seen.take, frames=backdrops[other].picture[None])
                views.append(View(plate, 0, np.ones(3), plate.raster(mesh, 0).bodies(mesh) == STILL, 0.5))
        skins[key] = painted(replace(mesh, part_colours=colours), views, light, finish)
    return finish, skins


def mover_skins(
    footage: Footage, surveys: Mapping[str, Survey], backdrops: Mapping[str, Backdrop], caster: Mesh, light: Light
) -> tuple[Finish, dict[str, Skin]]:
    """From the frames in which they still stood where they were measured."""
    shade, props, samples = _shade(footage, caster, light), footage.props, {}
    for key, survey in surveys.items():
        rest = ((0, 0), (0, len(survey.mesh.part_colours)))
        gains = backdrops[key].gains[:, None] * np.pad(shade, rest, constant_values=1)[..., None]
        found = Samples.take(survey.take, join([props, survey.mesh]), list(np.pad(footage.exact, rest)), gains, 1)
        samples[key] = found.only(found.typical())
    finish = fit_finish(list(samples.values()), light, light.plain_finish(PROP_GLOSS))

    skins, patterned = {}, [body for body, thing in enumerate(footage.movers, footage.links) if thing.rough]
    for key, survey in surveys.items():
        take, views = survey.take, []
        mesh = replace(props, part_colours=part_colours(samples[key], light, finish, props, props.part_colours, 0))
        # Once one has moved, it may be in front of the other, and would be painted onto it.
        for index in evenly(np.flatnonzero(footage.exact.all(axis=1)), MOVER_VIEWS * (2 if patterned else 1)):
            mover = np.maximum(take.raster(props, index).bodies(props) - footage.links, 0)
            arm = grown(take.raster(survey.mesh, index).bodies(survey.mesh) > STILL, take.px(RIM))
            gain = shade[index, mover, None] * backdrops[key].gains[index]
            # A side of a patterned thing may have been seen only in shade, and its colour cannot be guessed.
            lit = shade[index, mover] > 0.85 * shade.max(axis=0)[mover]
            usable = ~arm & (lit | np.isin(mover + footage.links, patterned))
            views.append(View(take, index, gain, usable, LATER**index))
        skins[key] = painted(mesh, views, light, finish, props=True, patterned=patterned)
        if (plain := np.array([thing.plain for thing in footage.movers])).any():
            seen = skins[key].of_bodies({body: body for body in (footage.links + np.flatnonzero(~plain)).tolist()})
            skins[key] = joined([seen, Skin.plain(props.select(plain[props.face_body - footage.links]))])
    return finish, skins


def _shade(footage: Footage, caster: Mesh, light: Light) -> Array:
    """(frames, movers): the factor of the shadow on each."""
    shade = np.ones(footage.exact.shape, np.float32)
    for index, number in np.argwhere(footage.exact):
        window = lit_level(footage.rollout.props[number], footage.rollout.prop_poses[index, number])
        props = footage.rollout.props
        kin = [at for at, prop in enumerate(props) if prop.family == props[number].family]
        others = caster.faces[~np.isin(caster.face_body - footage.links, kin)]
        middle = slice(window.side // 3, -window.side // 3)
        dark = blocked(footage.placed(caster, index), others, light.lamps, window)
        shade[index, number] = np.median(dimmed(dark[middle, middle]))
    return np.where(footage.exact, shade, shade.min())
