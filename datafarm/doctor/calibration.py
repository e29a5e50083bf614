"""Does the rig still lie on the pictures, and has a camera moved?"""

from collections.abc import Mapping

import cv2
import numpy as np

from datafarm.doctor.chart import Chart
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.moves import MOST_ARM_SHIFT_PX, MOST_SCENE_SHIFT_PX, measure_moves
from datafarm.grounding.overlay import outlined_arm
from datafarm.grounding.view import View
from datafarm.records import Array
from datafarm.rig import Rig

LEAST_AGREEMENT = {True: 0.4, False: 0.2}
"""For a fixed camera and one on the wrist. The grounding gates ask for less, so this warns before they would refuse."""
ANOTHER_SETUP_DEG = 20
AGAIN = "Put it back, or ground the workspace on the new recording with `datafarm run --calibration`, and farm again."


def check_calibration(chart: Chart, rig: Rig, cameras: Cameras, stills: Mapping[str, Array] | None) -> None:
    """`stills` are the rig's own pictures, if `cameras` watch another recording than the rig's."""
    for view, row in zip(cameras.views, measure_moves(cameras, stills or {}).to_dict("records"), strict=True):
        figures = {str(name): value for name, value in row.items() if name != "camera"}
        chart.note(
            "calibration",
            f"fit of {view.key}",
            figures["agreement"] >= LEAST_AGREEMENT[view.fixed],
            f"{figures['agreement']:.0%} of the model's outline lies on edges of the video."
            + (_known(rig, view) if stills is None else ""),
            "Where the green line is off the arm, farmed pictures are too. If the camera has not moved, tighten its "
            "mount, light the arm well, and ground a recording in which every joint turns.",
            {"outline_agreement": figures["agreement"]},
            _outlined(cameras, view),
        )
        if stills is not None:
            _check_move(chart, cameras, view, figures, stills.get(view.key))


def _check_move(chart: Chart, cameras: Cameras, view: View, figures: dict[str, float], still: Array | None) -> None:
    arm_moved, scene_px = figures["arm_shift_px"] > MOST_ARM_SHIFT_PX, figures["scene_shift_px"]
    scene_moved, scale = scene_px > MOST_SCENE_SHIFT_PX, max(view.footage.full_size) / 320
    seen = f"The arm shows {scale * figures['arm_shift_px']:.1f} px from where the rig expects it"
    seen += f", and the background has shifted by {scale * scene_px:.1f} px." if np.isfinite(scene_px) else "."
    if arm_moved:
        seen += f" The camera has moved by about {1000 * figures['moved_m']:.0f} mm and turned by "
        seen += f"{figures['turned_deg']:.1f} degrees against the {'robot' if view.fixed else 'wrist'}."
        seen += " So much suggests another set-up." * (figures["turned_deg"] > ANOTHER_SETUP_DEG)
    elif scene_moved:
        seen += " The camera has been nudged, or it has moved together with the robot."
    else:
        seen += " The camera has not moved."
    picture = _outlined(cameras, view) if still is None else _overlaid(still, view.footage.median)
    seen += "" if still is None else " The picture shows the rig's view, this recording's, and both at once."
    chart.note("calibration", f"move of {view.key}", not (arm_moved or scene_moved), seen, AGAIN, figures, picture)


def _known(rig: Rig, view: View) -> str:
    label = rig.cameras[view.key].labels.get("position")
    if not (label and label.deviation):
        return ""
    return f" The camera's position was fitted to about {1000 * np.linalg.norm(label.deviation):.1f} mm."


def _outlined(cameras: Cameras, view: View) -> Array:
    return np.hstack([outlined_arm(cameras, view, frame) for frame in cameras.arm.spread(view.footage.rows, 3)])


def _overlaid(then: Array, now: Array) -> Array:
    """Then, now, and both at once: what has not moved is grey, and the rest has red and cyan fringes."""
    before, after = (cv2.equalizeHist(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)) for picture in (then, now))
    sheet = np.hstack([then, now, np.dstack([before, after, after])])
    return cv2.resize(sheet, None, fx=1920 / sheet.shape[1], fy=1920 / sheet.shape[1], interpolation=cv2.INTER_CUBIC)
