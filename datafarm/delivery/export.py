"""One dataset from several workspaces, with the user's real episodes among them."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Literal

import numpy as np

from datafarm.admission.dataset import measure_dataset
from datafarm.admission.verdict import Gate
from datafarm.dataset.episode import Episode, save_rows
from datafarm.dataset.layout import Layout
from datafarm.dataset.writer import write_dataset
from datafarm.dataset.writer_v21 import write_v21
from datafarm.errors import InputError
from datafarm.grounding.values import within_limits
from datafarm.progress import Progress, Step
from datafarm.recording.episode import ACTION, STATE, Recording
from datafarm.recording.reader import episode_numbers, read_recording
from datafarm.recording.source import INFO_FILE
from datafarm.records import Record
from datafarm.rendering.encoding import encode
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of
from datafarm.workspace.folder import Folder
from datafarm.workspace.generations import ORIGIN_FILE, require_delivered
from datafarm.workspace.store import Store

type Format = Literal["v3.0", "v2.1"]

MOST_REAL_SHARE = 0.95


class Exported(Record):
    dataset: Path
    format: Format
    farmed: int
    real: int
    distinct_real: int
    left_out: tuple[str, ...]
    """Features of the real episodes."""

    def text(self) -> str:
        repeats = f", made of {self.distinct_real} distinct ones" * (self.distinct_real < self.real)
        lines = [
            f"Dataset: {self.dataset} ({self.format}, {self.farmed} farmed and {self.real} real episodes{repeats})"
        ]
        return "\n".join(lines + [f"Features left out: {', '.join(self.left_out)}"] * bool(self.left_out))


def export(
    works: Sequence[Folder],
    out: Path,
    mix: str | None,
    share: float | None,
    form: Format,
    gate: Gate,
    progress: Progress,
) -> Exported:
    """Nothing appears at `out` until the whole has passed the dataset gate."""
    _check_request(works, out, mix, share)
    rig, farmed = works[0].rig(), []
    layout = Layout.of(rig)
    for work in works:
        _check_alike(_form(rig), _form(work.rig()), str(work.root))
        origin = require_delivered(work)
        farmed += [replace(Store(work).episode(seed, origin.hashes), source=work.root.name) for seed in origin.seeds]
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as scratch:
        numbers = episode_numbers(mix) if mix else []
        wanted = len(numbers) if share is None else max(round(len(farmed) * share / (1 - share)), 1)
        real, left_out = list[Episode](), set[str]()
        for number in numbers[:wanted]:
            progress(Step("Real episodes", len(real), min(wanted, len(numbers))))
            recording = read_recording(str(mix), number)
            real.append(_real_episode(recording, number, rig, Path(scratch, str(number))))
            left_out |= {*recording.left_out, *(recording.clips.keys() - layout.sizes.keys())}
        episodes, root = [*farmed, *islice(cycle(real), wanted)], Path(scratch, "v3.0")
        progress(Step("Dataset"))
        write_dataset(root, layout, episodes, link=False)
        gate("dataset", measure_dataset(root, layout, episodes)).require()
        if form == "v2.1":
            write_v21(root := Path(scratch, form), layout, episodes, int(np.argmax(rig.action_map.joints_by_column)))
        origins = [
            {"origin": "real", "episode": each.seed}
            if each.origin == "real"
            else {"origin": "farmed", "workspace": each.source, "seed": each.seed, "appearance": each.appearance}
            for each in episodes
        ]
        (root / ORIGIN_FILE).write_text(json.dumps({"episodes": origins}, indent=1), encoding="utf-8")
        root.rename(out)
        progress(Step("Dataset", 1, 1))
    return Exported(
        dataset=out, format=form, farmed=len(farmed), real=wanted, distinct_real=len(real), left_out=sorted(left_out)
    )


def _check_request(works: Sequence[Folder], out: Path, mix: str | None, share: float | None) -> None:
    if not works or len({work.root for work in works}) < len(works):
        raise InputError("Name each workspace to export, once.")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is not empty, and nothing is overwritten. Name a new folder with --out.")
    if inside := next((folder for folder in out.parents if (folder / INFO_FILE).exists()), None):
        raise InputError(f"{out} lies in the dataset {inside}, which is never changed. Choose another --out.")
    if share is not None and not (mix and 0 < share <= MOST_REAL_SHARE):
        raise InputError(f"--real-share needs --mix, and a number above 0 and up to {MOST_REAL_SHARE}, such as 0.3.")


def _form(rig: Rig) -> dict[str, object]:
    """All that must agree between the episodes of one dataset."""
    sizes = {key: camera.size for key, camera in rig.cameras.items()}
    names = {key: rig.features[key].get("names") for key in (STATE, ACTION)}
    return {
        "robot": rig.robot.rpartition("#")[2],
        "units": rig.units,
        "fps": rig.fps,
        "cameras": sizes,
        "value names": names,
    }


def _check_alike(ours: dict[str, object], theirs: dict[str, object], what: str) -> None:
    for key, value in theirs.items():
        if value != ours[key]:
            raise InputError(
                f"{what} differs from the first workspace in its {key}: {value}, not {ours[key]}. Nothing is "
                "converted, so join only what comes from one rig and one way of recording."
            )


def _real_episode(recording: Recording, number: int, rig: Rig, folder: Path) -> Episode:
    """Encoded like a farmed one, since a dataset has one codec."""
    what, clips = (
        f"Episode {number} of --mix",
        {key: recording.clips[key] for key in rig.cameras if key in recording.clips},
    )
    sizes = {key: next(clip.frames()).shape[1::-1] for key, clip in clips.items()}
    names = {key: recording.features[key].get("names") for key in (STATE, ACTION)}
    _check_alike(_form(rig), {"fps": recording.fps, "cameras": sizes, "value names": names}, what)
    if not within_limits(robot_of(rig), rig.state_map.to_joints(recording.state)):
        raise InputError(f"{what} has joint values that the robot cannot reach in the workspace's units, {rig.units}.")
    pictures = zip(*(clip.frames() for clip in clips.values()), strict=False)
    encode((dict(zip(clips, each, strict=True)) for each in pictures), rig.fps, folder)
    save_rows(folder, recording.state, recording.action, clips)
    return replace(Episode.load(folder, number, recording.task), origin="real", source="mix")
