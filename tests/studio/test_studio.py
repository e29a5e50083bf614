from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.studio.demonstration import demonstrate
from benchmarks.studio.recording import record, rehearse
from benchmarks.studio.stage import STAGES, draw_stage
from benchmarks.studio.truth import Truth
from benchmarks.studio.world import World
from datafarm.errors import InputError
from datafarm.recording.reader import read_recording
from datafarm.records import ASSETS

FRONT, WRIST = "observation.images.front", "observation.images.wrist"


@pytest.mark.parametrize("name", STAGES)
def test_the_demonstration_looks_like_teleoperation(name):
    actions, truth = rehearse(STAGES[name])
    states = np.array(truth.states)
    assert np.ptp(states, axis=0).min() > 20
    assert 0.05 < truth.lag_s < 0.15
    at_s, gripper = {"so101": (4.7, 5), "so101_dual": (7, 5), "piper_dual": (7, 6)}[truth.stage.robot]
    carrying = round(at_s * truth.stage.fps)
    assert states[carrying, gripper] - actions[carrying, gripper] > 4


def test_the_block_is_held_by_contact_alone():
    targets = demonstrate(STAGES["1"])
    targets[:, 5] = 0.8
    world = World(STAGES["1"], targets[0])
    for action in world.values(targets):
        world.step(action)
    assert not world.succeeded()
    assert world.pose("object")[:3, 3] == pytest.approx(STAGES["1"].object.position, abs=0.01)


@pytest.mark.parametrize(("key", "turn"), [(FRONT, 0.3), (WRIST, 0.0)])
def test_pictures_agree_with_opencvs_projection_of_the_true_camera(key, turn):
    stage = draw_stage(0, size=(160, 120))
    camera = stage.cameras[key].but(centre_px=(70.0, 66.0), distortion=-0.08)
    camera = camera.but(rotation=tuple(np.add(camera.rotation, (0, turn, 0))))
    stage = stage.but(cameras={key: camera})
    world = World(stage, demonstrate(stage)[round(1.6 * stage.fps)])
    picture = world.picture(key).astype(int)
    rows, columns = np.nonzero(picture[..., 0] > 1.9 * picture[..., 1] + 10)

    camera_from_block = np.linalg.inv(world.pose(camera.mount) @ camera.mount_from_camera) @ world.pose("object")
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * stage.object.size_m
    matrix = np.array([[camera.focal_px[0], 0, 70], [0, camera.focal_px[1], 66], [0, 0, 1]])
    rotation = cv2.Rodrigues(camera_from_block[:3, :3])[0]
    pixels = cv2.projectPoints(corners, rotation, camera_from_block[:3, 3], matrix, np.array([-0.08, 0, 0, 0]))[0]
    outline = cv2.moments(cv2.convexHull(pixels.astype(np.float32)))
    expected = np.array([outline["m10"], outline["m01"]]) / outline["m00"]
    assert (columns.mean(), rows.mean()) == pytest.approx(expected, abs=0.4)


def test_an_interrupted_recording_is_finished_and_never_overwritten(tmp_path):
    stage = draw_stage(0, size=(48, 32), fps=4)
    stage = stage.but(cameras={FRONT: stage.cameras[FRONT]})

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        record(stage, tmp_path, interrupt)
    (traced,) = tmp_path.glob("*/*.png")
    for index in range(1, 31):
        cv2.imwrite(str(traced.with_name(f"{FRONT}-{index}.png")), np.zeros((32, 48, 3), np.uint8))
    record(stage, tmp_path)

    assert sorted(path.name for path in tmp_path.iterdir()) == ["recording", "truth.json"]
    recording = read_recording(str(tmp_path / "recording"))
    assert recording.task == "put the red block in the blue bowl"
    assert recording.state == pytest.approx(np.array(Truth.load(tmp_path / "truth.json").states), abs=1e-4)
    frames = list(recording.clips[FRONT].frames())
    assert [frame.mean() > 60 for frame in frames] == [True, *[False] * 30, True], "finished pictures are kept"
    with pytest.raises(InputError, match="exists already"):
        record(stage, tmp_path)


def test_the_demo_recording_is_small_and_matches_its_truth():
    folder = ASSETS / "demo" / "so101"
    assert sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) < 4_000_000
    recording = read_recording(str(folder))
    truth = Truth.load(Path(__file__).parents[2] / "benchmarks" / "studio" / "demo-truth.json")
    assert recording.fps == 30
    for key in (FRONT, WRIST):
        assert [frame.shape for frame in recording.clips[key].frames()] == [(480, 640, 3)] * 240
    assert recording.state == pytest.approx(np.array(truth.states), abs=1e-4)
