"""How crisp and how deep shadows are at the foot of an object.

The lamps are fitted to shadows that move. An object's stands still, so it shows only against the finished backdrop.
"""

from collections.abc import Mapping
from itertools import product

import numpy as np

from datafarm.geometry.mesh import Mesh, join
from datafarm.rendering.backdrops import Panorama, grid
from datafarm.rendering.fitting.footage import Footage
from datafarm.rendering.fitting.pictures import brightness, grown
from datafarm.rendering.fitting.survey import Backdrop, Survey
from datafarm.rendering.light import Light

CONTACTS, SKY_SHARES = (1.0, 0.5), (1.0, 0.5)
"""Crisper contacts are not tried: a dark mark beside the object would win them, and spoil every low shadow."""
FRAMES = 4


def fit_contact(
    footage: Footage, surveys: Mapping[str, Survey], backdrops: Mapping[str, Backdrop], caster: Mesh, light: Light
) -> Light:
    sky, *lamps = light.lamps
    candidates = [
        light.but(lamps=(sky.but(share=share * sky.share), *(lamp.but(contact=contact) for lamp in lamps)))
        for contact, share in product(CONTACTS, SKY_SHARES)
    ]
    exact, errors = np.flatnonzero(footage.exact.all(axis=1)), np.zeros(len(candidates))
    for key, survey in surveys.items():
        take = survey.take.only(exact[:: len(exact) // FRAMES + 1])
        camera, mesh, picture = take.camera, join([survey.mesh, footage.props]), backdrops[key].picture
        shadows = np.array([footage.shadows(take, caster, candidate) for candidate in candidates])
        for index, frame in enumerate(take.frames):
            behind, bodies = picture, take.raster(mesh, index).bodies(mesh)
            if not camera.fixed:
                points = footage.dome.seen(camera.rays(grid(camera.size)), take.base_from_camera[index])
                behind = Panorama(footage.dome, picture).view(points, camera.size)
            near = grown(bodies >= footage.links, take.px(0.06)) & ~grown(bodies >= 0, take.px(0.006))
            if near.any():
                seen = np.log((brightness(frame[near]) + 4) / (brightness(behind[near]) + 4))
                gaps = seen - np.log(shadows[:, index, near].astype(np.float32))
                errors += np.minimum(np.abs(gaps - np.median(gaps, axis=1, keepdims=True)), 0.2).sum(axis=1)
    return candidates[int(errors.argmin())]
