"""One rollout of the demo's rig in other appearances."""

import cv2
import numpy as np
import pytest
from PIL import Image

from datafarm.admission.render.truth import BACKGROUND, FIRST_PROP, sights
from datafarm.appearance.record import ORIGINAL, Appearance, Cover
from datafarm.appearance.words import read_words
from datafarm.geometry.poses import inverse, transform
from datafarm.rendering.photo import PhotoRenderer
from datafarm.simulation.rollout import Rollout

FRONT, WRIST = "observation.images.front", "observation.images.wrist"


@pytest.fixture(scope="module")
def renderer(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    Image.fromarray(np.repeat([[[240, 20, 20], [20, 20, 240]]], 32, 1).repeat(64, 0).astype("u1")).save(
        folder / "a.png"
    )
    return PhotoRenderer(demo.work.rig_folder, folder)


@pytest.fixture(scope="module")
def still(demo):
    return Rollout.load(min(demo.work.root.glob("episodes/*/rollout.npz"))).at([0])


def on_the_mat(renderer, still, appearance):
    """By camera: its colours at points of the surface, which of those it sees, and the points."""
    rig, pictures, found = renderer.rig.varied(still.seed), next(renderer.frames(still, appearance)), {}
    points = np.reshape(np.meshgrid(np.linspace(0.14, 0.34, 60), np.linspace(-0.15, 0.15, 90), 0.0), (3, -1)).T
    points[:, 2] = rig.surface.height_m
    for key, camera in rig.cameras.items():
        sight = next(sights(rig, camera, still, renderer.looks.caster))
        clear = cv2.erode(((sight.labels == BACKGROUND) & ~sight.riders).view(np.uint8), np.ones((9, 9))) > 0
        local = transform(sight.poses[-1], points)
        x, y = camera.project(local).round().clip(0, np.subtract(camera.size, 1)).astype(int).T
        found[key] = pictures[key][y, x].astype(float), camera.sees(local) & clear[y, x], points
    return found


@pytest.mark.parametrize(
    "text", ["red and white checks", "yellow and black stripes", "black marble", "camouflage", "navy dots"]
)
def test_a_cloth_lies_the_same_in_every_camera(renderer, still, text):
    (front, in_front, _), (wrist, in_wrist, _) = on_the_mat(renderer, still, read_words(text)).values()
    both = in_front & in_wrist
    assert both.sum() > 300 and np.corrcoef(front[both, 1], wrist[both, 1])[0, 1] > 0.75


def test_a_cloth_leaves_the_objects_and_the_room_alone_and_takes_their_shadows(renderer, still):
    before, after = (
        next(renderer.frames(still, each))[FRONT].astype(int) for each in (ORIGINAL, read_words("white cloth"))
    )
    rig = renderer.rig.varied(still.seed)
    props = (next(sights(rig, rig.cameras[FRONT], still)).labels >= FIRST_PROP).view(np.uint8)
    inside = cv2.erode(props, np.ones((7, 7))) > 0
    exposure = np.median(after[:60]) / np.median(before[:60])
    assert np.abs(after - exposure * before)[inside].mean() < 4 and np.abs(after - exposure * before)[:60].mean() < 3
    colours, seen, _ = on_the_mat(renderer, still, read_words("white cloth"))[FRONT]
    assert np.median(colours[seen]) > 120 and np.quantile(colours[seen], 0.02) < 0.8 * np.median(colours[seen])


def test_a_cloth_covers_the_desk_around_the_mat_in_one_colour(renderer, still):
    rig = renderer.rig.varied(still.seed)
    camera, picture = rig.cameras[FRONT], next(renderer.frames(still, read_words("#2040c0 cloth")))[FRONT]
    beside, on_mat = [(0.04, 0.3, 0), (0.03, -0.14, 0), (0.15, -0.31, 0)], [(0.38, 0, 0)]
    x, y = camera.project(transform(inverse(camera.mount_from_camera), np.array(beside + on_mat))).astype(int).T
    red, _, blue = picture[y, x].T.astype(float)
    assert (blue > 3 * red).all() and np.ptp(blue) < 0.4 * blue.max()


def test_a_picture_lies_upright_before_the_first_camera(renderer, still):
    picture = next(renderer.frames(still, Appearance(text="a", cover=Cover(material="picture", picture="a.png"))))[
        FRONT
    ]
    red, blue = (np.nonzero((picture[..., c] > 120) & (picture[..., 1] < 30))[1].mean() for c in (0, 2))
    assert red < blue - 50


def test_the_light_has_its_colour_and_comes_from_its_side(renderer, still):
    plain, left, right, warm = (
        next(renderer.frames(still, read_words(text)))[FRONT].astype(float)
        for text in ("original", "light from the left", "light from the right", "dim warm light")
    )
    gap = cv2.blur((left - right).mean(axis=2), (9, 9))[250:]
    assert np.nonzero(gap < -6)[1].mean() > np.nonzero(gap > 6)[1].mean() + 30
    ratio = warm.mean(axis=(0, 1)) / plain.mean(axis=(0, 1))
    assert 0.8 > ratio[0] > ratio[1] > ratio[2]
