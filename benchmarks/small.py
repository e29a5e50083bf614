"""A workspace whose episodes are quick to make: python -m benchmarks.small DEMO_WORKSPACE OUT

It is the demo's rig with only the front camera, at 160x120 and 10 fps, and the `sim` renderer.
"""

import hashlib
import shutil
import sys
from pathlib import Path

import cyclopts

import datafarm
from datafarm.workspace.folder import Folder
from datafarm.workspace.workspace import MARK_FILE

FRONT, WIDTH, HEIGHT = "observation.images.front", 160, 120
DATAFARM = Path(sys.executable).with_name("datafarm")


def main(demo: Path, out: Path) -> None:
    source, small = Folder(demo), Folder(out)
    shutil.copytree(source.rig_folder, small.rig_folder)
    for name in (MARK_FILE, source.request_file.name):
        shutil.copy(demo / name, out)
    rig = source.rig()
    features = rig.features | {FRONT: rig.features[FRONT] | {"shape": [HEIGHT, WIDTH, 3]}}
    cameras = {FRONT: rig.cameras[FRONT].resized(WIDTH, HEIGHT)}
    rig.but(fps=10, features=features, cameras=cameras).save(small.rig_folder)
    print(datafarm.adapt(out=out, renderer="sim").text())


def fingerprint(work: Path) -> str:
    """Of the dataset's rows and videos."""
    digest, root = hashlib.sha256(), (work / "dataset").resolve()
    for file in sorted([*root.glob("data/*/*"), *root.glob("videos/*/*/*")]):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


if __name__ == "__main__":
    cyclopts.run(main)
