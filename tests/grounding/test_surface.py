"""The usable surface, in the demo's frames with a patch painted on the mat."""

import cv2
import numpy as np
import pytest

from datafarm.grounding.camera_store import load_cameras
from datafarm.grounding.holds import find_holds
from datafarm.grounding.surface import surface_outline
from datafarm.grounding.things import first_shots, work_area
from datafarm.recording.reader import read_recording
from tests.demo import RECORDING


@pytest.mark.parametrize("in_fixed_too", [False, True])
def test_a_patch_is_left_out_unless_a_fixed_camera_sees_bare_surface_there(demo, in_fixed_too):
    rig, cameras = demo.work.rig(), load_cameras(read_recording(str(RECORDING)), demo.work.rig_folder)
    arm, height_m = cameras.arm, rig.surface.height_m
    holds = find_holds(arm.robot, arm.link_poses(arm.uncorrected, np.arange(len(arm.state))))
    area = work_area(cameras, holds)
    shots, spot = first_shots(cameras, holds, area), np.add(area.centre, (0.085, 0))
    corners = np.insert(spot + 0.025 * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]), 2, height_m, axis=1)
    painted = [shot for shot in shots if in_fixed_too or not shot.view.fixed]
    assert all(shot.clearance_m(corners).min() > 0 for shot in painted)
    for shot in painted:
        cv2.fillConvexPoly(shot.picture, shot.project(corners).round().astype(np.int32), (240, 200, 30))

    outline = np.float32(surface_outline(shots, rig.things, [], height_m, area))
    assert (cv2.pointPolygonTest(outline, spot.tolist(), False) < 0) == in_fixed_too
