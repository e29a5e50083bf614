"""The looks that were fitted to the demo recording."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from datafarm.admission.render.truth import BACKGROUND, sights
from datafarm.geometry.poses import inverse, transform
from datafarm.rendering.photo import PhotoRenderer, photograph
from datafarm.simulation.rollout import Rollout

FRONT = "observation.images.front"


@pytest.fixture(scope="module")
def renderer(demo):
    return PhotoRenderer(demo.work.rig_folder)


@pytest.fixture(scope="module")
def rollout(demo):
    return Rollout.load(min(demo.work.root.glob("episodes/*/rollout.npz")))


def saturated(picture):
    """The block's red and the bowl's blue, which nothing else on the demo's desk has."""
    red, green, blue = picture.astype(int).transpose(2, 0, 1)
    return (red > 2.5 * green + 20) | (blue > 1.7 * green + 10)


def test_nothing_of_the_object_or_the_goal_is_left_in_any_backdrop(renderer):
    for key, backdrop in renderer.looks.backdrops.items():
        assert saturated(renderer.looks.references[key][0]).sum() > 1000
        assert saturated(backdrop).sum() < 20, key


def test_the_white_arm_is_not_left_over_the_dark_mat(renderer):
    camera, surface = renderer.rig.cameras[FRONT], renderer.rig.surface
    ahead = np.array([[x, y, surface.height_m] for x, y in [(0.14, -0.1), (0.3, -0.1), (0.3, 0.1), (0.14, 0.1)]])
    corners = camera.project(transform(inverse(camera.mount_from_camera), ahead)).astype(np.int32)
    mat = cv2.fillPoly(np.zeros(camera.size[::-1], np.uint8), [corners], (1,)) > 0
    assert max(frame[mat].min(axis=1).max() for frame in renderer.looks.references[FRONT]) > 180
    assert renderer.looks.backdrops[FRONT][mat].min(axis=1).max() < 140


def test_props_cast_shadows_on_the_recordings_own_background(renderer, rollout):
    rig, looks = renderer.rig, renderer.looks
    gone = replace(rollout, prop_poses=rollout.prop_poses + 50 * np.eye(4, k=3))
    there, without = (next(photograph(rig, looks, each, rig))[FRONT].astype(float) for each in (rollout, gone))
    open_ground = next(sights(rig, rig.cameras[FRONT], rollout)).labels == BACKGROUND
    open_ground = cv2.erode(open_ground.astype(np.uint8), np.ones((5, 5))) > 0
    ratio = (cv2.blur(there.sum(axis=2), (3, 3)) / cv2.blur(without.sum(axis=2), (3, 3)))[open_ground]
    assert (ratio < 0.85).sum() > 200 and np.median(ratio) == pytest.approx(1, abs=0.02)
    assert np.median(np.abs(without - looks.references[FRONT][0])) <= 4
