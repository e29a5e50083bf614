"""Fits of the looks, on the demo's footage with something planted in it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from datafarm.admission.render.truth import ARM, UNSURE, sights
from datafarm.geometry.mesh import join
from datafarm.geometry.poses import pose
from datafarm.grounding.sightings import Sightings
from datafarm.recording.reader import read_recording
from datafarm.rendering.fitting.footage import Footage
from datafarm.rendering.fitting.masks import clear_weights, mover_masks
from datafarm.rendering.fitting.pictures import grown, shrunk
from datafarm.rendering.fitting.plates import rough_plate
from datafarm.rendering.fitting.screens import find_screens
from datafarm.rendering.fitting.shutter import fit_shutters
from datafarm.rendering.looks import Looks
from datafarm.rendering.photo import photograph
from datafarm.rendering.skin import Skin, joined, rig_mesh
from datafarm.rig import Rig
from tests.demo import RECORDING

FRONT, WRIST = "observation.images.front", "observation.images.wrist"


@pytest.fixture(scope="module")
def looks(demo):
    return Looks.load(demo.work.rig_folder)


@pytest.fixture(scope="module")
def footage(demo):
    folder = demo.work.rig_folder
    return Footage.sample(read_recording(str(RECORDING)), Rig.load(folder), Sightings.load(folder))


def pictures(footage, looks, rollout, key):
    alone = footage.rig.but(cameras={key: footage.rig.cameras[key]})
    return np.stack([each[key] for each in photograph(footage.rig, looks, rollout, alone)])


def test_the_demo_has_no_blur_and_nothing_before_its_arm(looks):
    assert not looks.screens and {each.shutter_s for each in looks.settings.responses.values()} == {0}


def test_a_post_before_the_arm_hides_it_from_the_renderer_and_the_gate(footage, looks):
    take, model = footage.takes[FRONT], rig_mesh(footage.rig)
    post = np.zeros(take.frames.shape[1:3], bool)
    post[40:440, 300:340] = True
    take = replace(take, frames=np.where(post[..., None], np.uint8([150, 40, 130]), take.frames))
    clear = clear_weights(take, model, mover_masks(footage, take, model))
    screens = join(find_screens(take, model, rough_plate(take, clear), clear))
    found = take.raster(screens, 0).mask
    assert (found & post).sum() > 0.85 * (found | post).sum()

    behind = replace(looks, skins={FRONT: joined([looks.skins[FRONT], Skin.plain(screens)])})
    rollout, inner = footage.rollout.at(slice(0, None, 4)), shrunk(found, 3)
    arm = np.stack([sight.labels == ARM for sight in sights(footage.rig, take.camera, rollout)]) & inner
    bare, hidden = (pictures(footage, each, rollout, FRONT)[arm].astype(int) for each in (looks, behind))
    plate = np.broadcast_to(looks.backdrops[FRONT], (*arm.shape, 3))[arm]
    assert arm.sum() > 3000
    assert ((hidden - plate).max(axis=1) > 20).mean() < 0.05 < 0.5 < ((bare - plate).max(axis=1) > 20).mean()
    labels = np.stack([sight.labels for sight in sights(footage.rig, take.camera, rollout, screens=screens)])
    assert (labels[arm] == UNSURE).mean() > 0.95


def between(one, other, share):
    turns = (
        Rotation.from_matrix(one[..., :3, :3].reshape(-1, 3, 3)),
        Rotation.from_matrix(other[..., :3, :3].reshape(-1, 3, 3)),
    )
    turned = Rotation.from_rotvec(share * (turns[1] * turns[0].inv()).as_rotvec()) * turns[0]
    return pose(turned.as_matrix().reshape(one[..., :3, :3].shape), (one + share * (other - one))[..., :3, 3])


def test_the_shutter_of_frames_that_were_averaged_over_time_is_found(footage, looks):
    take = footage.takes[WRIST].only(np.arange(2, 22, 2))
    now, earlier = (each.at(np.arange(2, 22, 2)) for each in (footage.rollout, footage.earlier))
    moments = [
        replace(now, link_poses=between(now.link_poses, earlier.link_poses, at)) for at in np.linspace(-0.2, 0.2, 5)
    ]
    frames = np.mean([pictures(footage, looks, each, WRIST) for each in moments], axis=0).round().astype(np.uint8)
    blurred = replace(footage, rollout=now, earlier=earlier, takes={WRIST: replace(take, frames=frames)})
    assert fit_shutters(blurred, looks) == {WRIST: 1 / 60}


def test_the_cut_out_hand_is_nearer_the_real_one_than_its_model(footage, looks):
    chosen, take, mesh = np.arange(0, 40, 3), footage.takes[WRIST], looks.skins[WRIST].mesh
    hand = np.stack([np.isin(take.raster(mesh, at).bodies(mesh), np.flatnonzero(footage.robot.hand)) for at in chosen])

    def detail(frames):
        return np.stack([frame - cv2.GaussianBlur(frame, (0, 0), 3) for frame in frames.astype(np.float32)])[hand]

    cut, modelled = (
        np.abs(detail(pictures(footage, each, footage.rollout.at(chosen), WRIST)) - detail(take.frames[chosen])).mean()
        for each in (looks, replace(looks, cutouts={}))
    )
    assert cut < modelled


def test_the_cut_out_hand_opens_with_the_state(footage, looks):
    joints = np.tile(footage.rig.motion.start, (5, 1))
    joints[:, -1] = np.linspace(-0.1, 0.9, 5)
    away = footage.rollout.prop_poses[:5] + 50 * np.eye(4, k=3)
    rollout = replace(footage.rollout, link_poses=footage.robot.link_poses(joints), prop_poses=away)
    dark = replace(looks, backdrops={WRIST: 0 * looks.backdrops[WRIST]})
    seen = sights(footage.rig, footage.rig.cameras[WRIST], rollout)
    for picture, sight in zip(pictures(footage, dark, rollout, WRIST), seen, strict=True):
        drawn, there = picture.max(axis=2) > 40, sight.labels == ARM
        assert drawn[shrunk(there, 4)].mean() > 0.97 and (drawn & ~grown(there, 6)).sum() < 0.01 * there.sum()
