"""For how long each camera gathers motion, from the way in which its fastest frames lack detail."""

from dataclasses import replace

import cv2
import numpy as np

from datafarm.records import Array
from datafarm.rendering.fitting.footage import Footage
from datafarm.rendering.fitting.pictures import brightness, grown
from datafarm.rendering.looks import Looks
from datafarm.rendering.photo import photograph
from datafarm.rendering.skin import STILL

SHUTTERS_S = np.array([0, 1 / 240, 1 / 120, 1 / 60, 1 / 30])
FRAMES = 10
CLEAR_GAIN = 0.85
"""Blur is added only if it leaves less than this share of the misfit."""


def fit_shutters(footage: Footage, looks: Looks) -> dict[str, float]:
    """Only what the frames lack along some directions counts: a backdrop may be soft for other reasons."""
    now, then = footage.rollout, footage.earlier
    fastest = np.argsort(-np.abs(now.link_poses - then.link_poses).sum(axis=(1, 2, 3)))[:FRAMES]
    pairs = now.at(np.repeat(fastest, 2))
    pairs.link_poses[::2] = then.link_poses[fastest]
    found = {}
    for key, take in footage.takes.items():
        mesh, alone = looks.skins[key].mesh, footage.rig.but(cameras={key: take.camera})
        arm = [np.isin(take.raster(mesh, at).bodies(mesh), range(STILL + 1, footage.links)) for at in fastest]
        moving = np.stack([grown(each, take.px(0.02)) == take.camera.fixed for each in arm])
        seen, misfits = _slants(take.frames[fastest], moving), []
        for shutter_s in SHUTTERS_S[SHUTTERS_S * footage.rig.fps < 1.01]:
            responses = {key: looks.settings.responses[key].but(shutter_s=shutter_s)}
            tried = replace(looks, settings=looks.settings.but(responses=responses))
            made = [each[key] for each in photograph(footage.rig, tried, replace(pairs, consecutive=True), alone)]
            misses = _slants(np.stack(made[1::2]), moving) - seen
            misfits.append(np.abs(misses).sum())
        found[key] = float(SHUTTERS_S[np.argmin(misfits)]) if min(misfits) < CLEAR_GAIN * misfits[0] else 0.0
    return found


def _slants(pictures: Array, where: Array) -> Array:
    """(pictures, 2): by how much the finest detail prevails across over down, and on one diagonal over the other."""

    def fineness(picture: Array, mask: Array, step: tuple[int, int]) -> float:
        fine, coarse = (
            np.square(each - np.roll(each, step, (0, 1)))[mask].sum() + 1
            for each in (picture, cv2.GaussianBlur(picture, (0, 0), 2))
        )
        return float(np.log(fine / coarse))

    steps = (0, 1), (1, 1), (1, 0), (1, -1)
    inner = where & np.pad(np.ones(np.subtract(where.shape[1:], 2), bool), 1)
    found = np.array(
        [[fineness(*pair, step) for step in steps] for pair in zip(brightness(pictures), inner, strict=True)]
    )
    return np.asarray(found[:, :2] - found[:, 2:])
