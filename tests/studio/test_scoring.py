import numpy as np
import pytest

from benchmarks.grounding import main, score, worst_fingertip_mm
from benchmarks.studio.recording import rehearse
from benchmarks.studio.stage import STAGES
from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import upright
from datafarm.robots.robot import load_robot
from tests.rigs import so101_rig, thing

FRONT, WRIST = "observation.images.front", "observation.images.wrist"


@pytest.fixture(scope="module")
def truth():
    return rehearse(STAGES["3"])[1]


@pytest.fixture
def perfect(truth):
    stage, rig = truth.stage, so101_rig()
    units = load_robot("so101").description.units[stage.units]
    return rig.but(
        state_map=rig.state_map.but(scale=units.scale, offset=units.offset).shifted(np.array(stage.joint_offsets)),
        cameras={
            key: Camera(**view.model_dump(exclude={"gain", "noise", "exposure_swing"}))
            for key, view in stage.cameras.items()
        },
        surface=rig.surface.but(height_m=truth.surface_height_m),
        things=tuple(
            thing(prop.name, role, kind, prop.size_m, prop.position[:2], prop.colour, truth.surface_height_m)
            for prop, role, kind in ((stage.object, "object", "box"), (stage.goal, "goal", "dish"))
        ),
        motion=rig.motion.but(lag_s=truth.lag_s),
    )


@pytest.fixture
def scored(truth, tmp_path):
    (tmp_path / "truth.json").write_text(truth.model_dump_json())

    def run(rig):
        rig.save(tmp_path)
        return score(tmp_path, tmp_path / "truth.json")

    return run


def test_the_true_rig_is_off_by_no_more_than_the_encoders_ticks(perfect, scored, tmp_path):
    assert scored(perfect).error.max() < 0.6
    assert main(tmp_path, rig=tmp_path) == 0


def test_planted_errors_are_reported(perfect, scored, tmp_path):
    front, wrist = perfect.cameras[FRONT], perfect.cameras[WRIST]
    cameras = {
        FRONT: front.but(position=tuple(np.add(front.position, (0, 0.02, 0)))),
        WRIST: wrist.but(focal_px=tuple(np.multiply(wrist.focal_px, 1.05))).placed(
            wrist.mount_from_camera @ upright((0.004, 0, 0), np.radians(2))
        ),
    }
    errors = scored(perfect.but(cameras=cameras, things=perfect.things[:1])).set_index(["subject", "measure"]).error
    assert errors[FRONT, "fingertip_median_mm"] == pytest.approx(20, abs=0.3)
    assert dict(errors.loc[WRIST]) == pytest.approx(
        {"focal_percent": 5, "lag_frames": 0, "mount_mm": 4, "mount_deg": 2}
    )
    assert errors["goal", "size_mm"] == np.inf
    assert main(tmp_path, rig=tmp_path) == 1


def test_ignored_joint_offsets_and_a_missing_camera_count(perfect, scored, truth):
    nominal = perfect.state_map.shifted(-np.array(truth.stage.joint_offsets))
    assert worst_fingertip_mm(scored(perfect.but(state_map=nominal))) > 5
    assert worst_fingertip_mm(scored(perfect.but(cameras={WRIST: perfect.cameras[WRIST]}))) == np.inf
