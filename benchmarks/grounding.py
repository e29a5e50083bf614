"""How far grounding is from the truth, on studio recordings: python -m benchmarks.grounding FOLDER..."""

import math
import sys
import time
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from benchmarks.studio.demonstration import workspace_joints
from benchmarks.studio.stage import Prop
from benchmarks.studio.truth import Truth
from benchmarks.studio.world import true_units
from benchmarks.transfer.conditions import BEARING_RAD, REACH_M
from datafarm.errors import DataFarmError
from datafarm.geometry.poses import inverse, transform
from datafarm.records import Array
from datafarm.rig import CAMERAS_FILE, Rig, Thing
from datafarm.robots.robot import robot_of
from datafarm.simulation.layout import Region

FINGERTIP_LIMIT_MM = 15

type Row = tuple[str, str, float]


def score(rig_folder: Path, truth_file: Path) -> pd.DataFrame:
    """A row for each error: its `subject`, `measure` and `error`. That of something not found is infinite."""
    rig, truth = Rig.load(rig_folder), Truth.load(truth_file)
    rows = [row for key in truth.stage.cameras for row in _camera_errors(rig, truth, key)]
    rows.append(("surface", "height_mm", 1000 * abs(rig.surface.height_m - truth.surface_height_m)))
    rows.append(("surface", "left_out_percent", _left_out_percent(rig)))
    rows += _thing_errors("object", rig.thing("object"), truth.stage.object)
    rows += _thing_errors("goal", rig.thing("goal"), truth.stage.goal)
    rows.append(("servos", "lag_ms", 1000 * abs(rig.motion.lag_s - truth.lag_s)))
    return pd.DataFrame(rows, columns=["subject", "measure", "error"])


def worst_fingertip_mm(errors: pd.DataFrame) -> float:
    """Over the recording, the workspace and all fixed cameras."""
    return float(errors.error[errors.measure == "fingertip_max_mm"].max())


def _camera_errors(rig: Rig, truth: Truth, key: str) -> list[Row]:
    true, fitted = truth.stage.cameras[key], rig.cameras.get(key)
    if fitted is None or fitted.mount != true.mount:
        return [(key, "fingertip_max_mm" if true.mount == "base" else "mount_mm", np.inf)]
    rows = [
        (key, "focal_percent", 100 * np.abs(np.divide(fitted.focal_px, true.focal_px) - 1).max()),
        (key, "lag_frames", abs(fitted.lag_s - true.lag_s) * rig.fps),
    ]
    if not fitted.fixed:
        turn = Rotation.from_rotvec(fitted.rotation).inv() * Rotation.from_rotvec(true.rotation)
        shift_mm = 1000 * math.dist(fitted.position, true.position)
        return [*rows, (key, "mount_mm", shift_mm), (key, "mount_deg", np.degrees(turn.magnitude()))]
    robot, (scale, offset) = robot_of(rig), true_units(truth.stage)

    def tips(joints: Array) -> Array:
        return robot.fingertips(robot.link_poses(joints))[:, 0]

    def misses_mm(states: Array, true_tips: Array) -> list[Array]:
        """In space; in the picture at the fingertip's distance; and that together with the miss in depth."""
        # In the camera's frame, because turning the base and the first joint's zero together changes no picture.
        believed = transform(inverse(fitted.mount_from_camera), tips(rig.state_map.to_joints(states)))
        seen = transform(inverse(true.mount_from_camera), true_tips)
        aside = (fitted.project(believed) - lens.project(seen)) / lens.focal_px * seen[:, 2:]
        misses = believed - seen, aside, np.column_stack([aside, (believed - seen)[:, 2]])
        return [1000 * np.linalg.norm(each, axis=1)[lens.sees(seen)] for each in misses]

    lens = fitted.but(**true.model_dump(include={"focal_px", "centre_px", "distortion"}))
    on_path = misses_mm(np.array(truth.states), np.array(truth.fingertip_m))[0]
    anywhere, across, deep = misses_mm((workspace_joints() - offset) / scale, tips(workspace_joints()))
    return [
        (key, "fingertip_seen_mm", np.median(across)),
        (key, "fingertip_with_depth_mm", np.median(deep)),
        (key, "fingertip_median_mm", np.median(anywhere)),
        (key, "fingertip_max_mm", np.append(on_path, anywhere).max()),
        *rows,
    ]


def _left_out_percent(rig: Rig) -> float:
    """Of the part of the desk on which the policy experiment lays things out, which is always clear."""
    reach, bearing = np.meshgrid(np.linspace(*REACH_M, 10), np.linspace(-BEARING_RAD, BEARING_RAD, 27))
    spots = np.column_stack([(reach * np.cos(bearing)).ravel(), (reach * np.sin(bearing)).ravel()])
    return float(100 * (~Region(rig).on_surface(spots)).mean())


def _thing_errors(role: str, fitted: Thing | None, true: Prop) -> list[Row]:
    if fitted is None or fitted.shape.kind != ("box" if true.kind == "block" else "dish"):
        return [(role, "size_mm", np.inf)]
    # A box turned by a quarter is the same box.
    sizes = [(*sorted(size[:2]), size[2]) for size in (fitted.shape.size_m, true.size_m)]
    return [
        (role, "size_mm", 1000 * np.abs(np.diff(sizes, axis=0)).max()),
        (role, "position_mm", 1000 * math.dist(fitted.position, true.position)),
    ]


def _ground(folder: Path) -> None:
    # Imported here so that scoring alone loads neither torch nor Great Expectations.
    from datafarm.expectations.gate import run_gate
    from datafarm.grounding.ground import ground
    from datafarm.grounding.hints import Hints
    from datafarm.recording.reader import read_recording

    (folder / "rig").mkdir(exist_ok=True)
    (folder / "rig" / CAMERAS_FILE).unlink(missing_ok=True)
    started = time.perf_counter()
    recording = read_recording(str(folder / "recording"))
    ground(recording, Hints(), folder / "rig", run_gate, lambda step: print(step, file=sys.stderr))
    print(f"{folder}: grounded in {time.perf_counter() - started:.0f} s")


def main(*folders: Path, rig: Path | None = None) -> int:
    """Ground each FOLDER/recording into FOLDER/rig, and compare that with FOLDER/truth.json.

    Exits with 1 if grounding refuses a recording, or misplaces the fingertip anywhere by over 15 mm.

    Parameters
    ----------
    rig
        Score this rig folder, without grounding.
    """
    if not folders or not all((folder / "truth.json").is_file() for folder in folders):
        print("Give folders that hold a truth.json, as `python -m benchmarks.studio` writes them.", file=sys.stderr)
        return 2
    failed, tables = False, []
    for folder in folders:
        try:
            if rig is None:
                _ground(folder)
        except DataFarmError as error:
            print(f"{folder}: refused. {error}")
            failed = True
            continue
        errors = score(rig or folder / "rig", folder / "truth.json")
        print(folder, errors.to_string(index=False, float_format="%.1f"), sep="\n")
        tables.append(errors)
        failed |= worst_fingertip_mm(errors) > FINGERTIP_LIMIT_MM
    if len(tables) > 1:
        print(pd.concat(tables).groupby("measure").error.agg(["median", "max", "size"]).round(2).to_string())
    return int(failed)


if __name__ == "__main__":
    sys.exit(cyclopts.run(main))
