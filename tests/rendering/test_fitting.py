"""Fits of the looks, on the demo's footage with something planted in it."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from datafarm.admission.render.measure import Inspection
from datafarm.admission.render.real import Recorded
from datafarm.admission.render.truth import ARM, sights
from datafarm.appearance.record import ORIGINAL
from datafarm.dataset.episode import video_file
from datafarm.geometry.poses import inverse, pose
from datafarm.geometry.raster import rasterize
from datafarm.grounding.sightings import Sightings
from datafarm.recording.reader import read_recording
from datafarm.rendering.encoding import encode
from datafarm.rendering.fitting.fit import fit_looks
from datafarm.rendering.fitting.footage import Footage
from datafarm.rendering.fitting.pictures import grown, shrunk
from datafarm.rendering.fitting.shutter import fit_shutters
from datafarm.rendering.looks import Looks, reference_files
from datafarm.rendering.photo import photograph
from datafarm.rendering.renderer import open_renderer
from datafarm.rig import Rig
from datafarm.simulation.rollout import Rollout
from tests.demo import RECORDING

FRONT, WRIST = "observation.images.front", "observation.images.wrist"
POST = np.pad(np.ones((200, 20), bool), ((20, 20), (150, 150)))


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


@pytest.fixture(scope="module")
def intruded(demo, tmp_path_factory):
    """The demo's rig with looks from a recording that also has a post before the arm, and a swinging white bar."""
    folder, recording = tmp_path_factory.mktemp("post") / "rig", read_recording(str(RECORDING))
    shutil.copytree(demo.work.rig_folder, folder)
    rig = Rig.load(folder)
    rig.but(cameras={FRONT: rig.cameras[FRONT].resized(320, 240)}).save(folder)

    def frames():
        for at, frame in enumerate(recording.clips[FRONT].frames()):
            frame = cv2.resize(frame, (320, 240), interpolation=cv2.INTER_AREA)
            cv2.line(frame, (20, 5), (round(24 + 9 * np.sin(at / 7)), 45), (255, 255, 255), 9)
            yield np.where(POST[..., None], np.uint8([150, 40, 130]), frame)

    fit_looks(replace(recording, clips={FRONT: SimpleNamespace(frames=frames)}), folder)
    return folder


def test_what_keeps_moving_stands_whole_in_the_plate(intruded):
    widths = (Looks.load(intruded).backdrops[FRONT][8:42, :50].min(axis=2) > 215).sum(axis=1)
    assert widths.min() >= 8 and widths.max() <= 12


@pytest.mark.parametrize("renderer", ["photo", "sim"])
def test_a_post_hides_the_arm_and_the_gate_holds_it_to_the_recording(demo, intruded, gate, tmp_path, renderer):
    rig, looks = Rig.load(intruded), Looks.load(intruded)
    found = rasterize(
        looks.screens[FRONT], inverse(rig.cameras[FRONT].mount_from_camera)[None], rig.cameras[FRONT]
    ).mask
    assert (found & POST).sum() > 0.85 * POST.sum() and not (found & ~grown(POST, 2)).any()
    rollout = Rollout.load(min(demo.work.root.glob("episodes/*/rollout.npz")))
    made = np.stack([each[FRONT] for each in open_renderer(renderer, intruded).frames(rollout)])
    inner = shrunk(POST, 4)
    assert sum((sight.labels == ARM)[inner].sum() for sight in sights(rig, rig.cameras[FRONT], rollout)) > 3000
    assert np.quantile(np.ptp(made[:, inner], axis=0), 0.9) < 15

    def passes(frames):
        encode(({FRONT: frame} for frame in frames), rig.fps, tmp_path)
        real = {FRONT: [intruded / name for name in reference_files(FRONT)]} if renderer == "photo" else {}
        recorded = Recorded(real, looks.caster, screens=looks.screens)
        return gate(
            "render", Inspection(rig, rollout, ORIGINAL, recorded).measure({FRONT: video_file(tmp_path, FRONT)})
        )

    assert passes(made).passed
    if renderer == "photo":
        assert not passes(np.where(POST[..., None], np.uint8([40, 200, 60]), made)).passed


def test_a_held_thing_trails_with_its_cameras_video(demo, footage):
    late = footage.rig.but(cameras={WRIST: footage.rig.cameras[WRIST].but(lag_s=1 / footage.rig.fps)})
    sampled = Footage.sample(read_recording(str(RECORDING)), late, Sightings.load(demo.work.rig_folder))
    assert np.abs(sampled.earlier.prop_poses - sampled.rollout.prop_poses).max() > 0.003
    np.testing.assert_allclose(sampled.takes[WRIST].poses[:, sampled.links :], sampled.earlier.prop_poses, atol=1e-6)


def between(one, other, share):
    turns = (
        Rotation.from_matrix(one[..., :3, :3].reshape(-1, 3, 3)),
        Rotation.from_matrix(other[..., :3, :3].reshape(-1, 3, 3)),
    )
    turned = Rotation.from_rotvec(share * (turns[1] * turns[0].inv()).as_rotvec()) * turns[0]
    return pose(turned.as_matrix().reshape(one[..., :3, :3].shape), (one + share * (other - one))[..., :3, 3])


@pytest.mark.parametrize(("key", "half"), [(WRIST, 0.25), (FRONT, 0.5)])
def test_the_shutter_of_frames_that_were_averaged_over_time_is_found(footage, looks, key, half):
    take = footage.takes[key].only(np.arange(2, 22, 2))
    now, earlier = (each.at(np.arange(2, 22, 2)) for each in (footage.rollout, footage.earlier))
    moments = [
        replace(now, link_poses=between(now.link_poses, earlier.link_poses, at))
        for at in half * np.linspace(-0.8, 0.8, 5)
    ]
    frames = np.mean([pictures(footage, looks, each, key) for each in moments], axis=0).round().astype(np.uint8)
    blurred = replace(footage, rollout=now, earlier=earlier, takes={key: replace(take, frames=frames)})
    assert fit_shutters(blurred, looks) == {key: 2 * half / 30}


def test_at_its_opening_the_cut_out_hand_is_nearer_the_real_one_than_its_model(footage, looks):
    take, mesh = footage.takes[WRIST], looks.skins[WRIST].mesh
    gaps_m = footage.robot.finger_gap(take.poses) - footage.robot.finger_gap(looks.cutouts[WRIST].poses)
    chosen = np.sort(np.abs(gaps_m).argsort()[:4])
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
    rollout = replace(footage.rollout.at(slice(5)), link_poses=footage.robot.link_poses(joints), prop_poses=away)
    dark = replace(looks, backdrops={WRIST: 0 * looks.backdrops[WRIST]})
    seen = sights(footage.rig, footage.rig.cameras[WRIST], rollout)
    for picture, sight in zip(pictures(footage, dark, rollout, WRIST), seen, strict=True):
        drawn, there = picture.max(axis=2) > 40, sight.labels == ARM
        assert drawn[shrunk(there, 4)].mean() > 0.97 and (drawn & ~grown(there, 6)).sum() < 0.01 * there.sum()
