"""The usable surface, in the demo's frames with something painted on the mat."""

from itertools import product

import cv2
import numpy as np

from datafarm.grounding.camera_store import load_cameras
from datafarm.grounding.holds import find_holds
from datafarm.grounding.surface import surface_outline
from datafarm.grounding.things import first_shots, work_area
from datafarm.recording.reader import read_recording
from tests.demo import RECORDING


def darken(shot, xy, half_m, heights_m, share):
    corners = np.array(list(product(*np.add.outer(xy, (-half_m, half_m)), heights_m)))
    if shot.clearance_m(corners).any():
        hull = cv2.convexHull(shot.project(corners).round().astype(np.int32))
        mask = (cv2.fillConvexPoly(np.zeros(shot.arm.shape, np.uint8), hull, 1) > 0) & ~shot.arm
        shot.picture[mask] = share * np.median(shot.picture[mask], axis=0)


def test_a_faint_unknown_cube_is_left_out_and_a_shadow_in_the_wrist_camera_is_not(demo):
    rig, cameras = demo.work.rig(), load_cameras(read_recording(str(RECORDING)), demo.work.rig_folder)
    arm, height_m, bowl = cameras.arm, rig.surface.height_m, rig.thing("goal")
    holds = find_holds(arm.robot, arm.link_poses(arm.uncorrected, np.arange(len(arm.state))))
    area = work_area(cameras, holds)
    shots = first_shots(cameras, holds, area)
    cube, shadow = np.add(area.centre, (0.06, 0.085)), np.add(bowl.position[:2], (bowl.shape.size_m[0] / 2 + 0.025, 0))
    for shot in shots:
        darken(shot, cube, 0.012, (height_m, height_m + 0.024), 0.72)
        if not shot.view.fixed:
            darken(shot, shadow, 0.03, (height_m,), 0.2)

    outline = np.float32(surface_outline(shots, rig.things, [], height_m, area))
    assert [cv2.pointPolygonTest(outline, spot.tolist(), False) > 0 for spot in (cube, shadow)] == [False, True]
