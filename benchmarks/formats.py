"""One studio recording, saved in each version and unit and grounded each time: python -m benchmarks.formats FOLDER OUT

FOLDER is one that `benchmarks.grounding` has grounded. A run goes on from what OUT holds.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import cv2
import cyclopts
import numpy as np
import pandas as pd

import datafarm
from datafarm.dataset.episode import Episode, save_rows, video_file
from datafarm.dataset.layout import Layout
from datafarm.dataset.writer_v21 import write_v21
from datafarm.recording.episode import ACTION, STATE, Recording
from datafarm.recording.reader import read_recording
from datafarm.rig import Rig
from datafarm.robots.catalogue import describe
from datafarm.robots.description import Units
from datafarm.robots.motors import calibrated_units

FORMS = {
    "degrees": ("v2.0", "video"),
    "normalized": ("v2.1", "image"),
    "radians": ("v3.0", "video"),
    "old_degrees": ("v2.0", "video"),
    "ticks": ("v2.1", "video"),
}
MOTORS = dict.fromkeys(describe("so101").arm_joints, (800, 3296)) | {"gripper": (2048, 3299)}


def saved(
    folder: Path, recording: Recording, rig: Rig, root: Path, was: Units, units: Units, form: tuple[str, str]
) -> None:
    values = {
        key: ((rows * was.scale + was.offset - np.array(units.offset)) / units.scale).astype(np.float32)
        for key, rows in ((STATE, recording.state), (ACTION, recording.action))
    }
    shutil.rmtree(root, ignore_errors=True)
    if form[0] == "v3.0":
        shutil.copytree(folder / "recording", root)
    else:
        (scratch := root / "episode").mkdir(parents=True)
        for key in rig.cameras:
            shutil.copy(next((folder / "recording/videos" / key).glob("*/*.mp4")), video_file(scratch, key))
        save_rows(scratch, values[STATE], values[ACTION], rig.cameras)
        write_v21(root, Layout.of(rig), [Episode.load(scratch, 0, recording.task)], 5)
    info = json.loads((root / "meta/info.json").read_text()) | {"codebase_version": form[0]}
    columns: dict[str, Any] = {key: list(rows) for key, rows in values.items()}
    for key in values if units.prefix else ():
        info["features"][key]["names"] = [units.prefix + name for name in MOTORS]
    for key, clip in recording.clips.items() if form[1] == "image" else ():
        columns[key] = [{"bytes": cv2.imencode(".png", each[..., ::-1])[1].tobytes()} for each in clip.frames()]
        info["features"][key]["dtype"] = "image"
    (file,) = root.glob("data/*/*.parquet")
    pd.read_parquet(file).assign(**columns).to_parquet(file)
    (root / "meta/info.json").write_text(json.dumps(info))


def main(folder: Path, out: Path) -> None:
    """Each row gives the largest differences from FOLDER's own rig. Only `ticks` are given a hint."""
    recording, first, rows = read_recording(str(folder / "recording")), Rig.load(folder / "rig"), {}
    out.mkdir(parents=True, exist_ok=True)
    motors = (out / "follower.json").resolve()
    motors.write_text(json.dumps({name: {"range_min": low, "range_max": high} for name, (low, high) in MOTORS.items()}))
    systems = describe("so101").units | {"ticks": calibrated_units(describe("so101"), motors)["ticks"]}
    for name, form in FORMS.items():
        root, work = out / name / "recording", out / name / "work"
        if not (work / "rig").exists():
            saved(folder, recording, first, root, systems[first.units], systems[name], form)
            datafarm.ground(calibration=root, out=work, **({"motor_calibration": motors} if name == "ticks" else {}))
        rig, state = Rig.load(work / "rig"), read_recording(str(root)).state
        cameras = [(rig.cameras[key], camera) for key, camera in first.cameras.items()]
        joints = rig.state_map.to_joints(state) - first.state_map.to_joints(recording.state)
        rows[name, *form] = {
            "read as": rig.units,
            "joints_deg": np.degrees(np.abs(joints).max()),
            "camera_mm": 1000 * max(np.linalg.norm(np.subtract(a.position, b.position)) for a, b in cameras),
            "focal_percent": 100 * max(abs(a.focal_px[0] / b.focal_px[0] - 1) for a, b in cameras),
            "surface_mm": 1000 * abs(rig.surface.height_m - first.surface.height_m),
            "object_mm": 1000 * np.linalg.norm(np.subtract(rig.things[0].position, first.things[0].position)),
        }
    print(pd.DataFrame.from_dict(rows, orient="index").round(2).to_string())


if __name__ == "__main__":
    cyclopts.run(main)
