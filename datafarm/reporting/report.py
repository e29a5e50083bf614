"""`report.html`: one file with its pictures inside, which opens offline."""

import base64
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import quote

import cv2
import numpy as np

from datafarm.certification.certificate import upper_bound
from datafarm.colours import colour_name
from datafarm.dataset.episode import video_file
from datafarm.pages import page
from datafarm.recording.clips import VideoClip
from datafarm.recording.episode import ACTION
from datafarm.recording.info import names_of
from datafarm.records import Array
from datafarm.reporting.costs import dollars
from datafarm.reporting.coverage import chart
from datafarm.reporting.summary import summarize
from datafarm.robots.robot import robot_of
from datafarm.simulation.planner import axis_xy
from datafarm.simulation.rollout import Rollout
from datafarm.workspace.effort import Efforts
from datafarm.workspace.files import write_whole
from datafarm.workspace.generations import delivered
from datafarm.workspace.job import Job
from datafarm.workspace.runs import Run, runs
from datafarm.workspace.store import ROLLOUT_FILE, Store

MOMENTS = (0.0, 0.3, 0.6, 1.0)
EPISODES_SHOWN, STRIPS_SHOWN = 3, 1
MOST_VIDEO_BYTES = 8_000_000
"""A larger video is linked, and not put inside the page."""
EXAMPLES_SHOWN = 3
MAX_WIDTH_PX = 1280


@dataclass(frozen=True)
class Strip:
    """A row of pictures from one camera."""

    title: str
    real: bool
    pictures: list[str]


@dataclass(frozen=True)
class Setup:
    """How an episode begins, for laying it out on the real table."""

    pictures: dict[str, str]
    places: list[tuple[str, int, int, int | None]]
    """A prop's name; the millimetres ahead of the first joint and to its left; and any turn in degrees."""
    start: list[tuple[str, float]]
    """The first action by joint, in the dataset's units."""


def write_report(job: Job) -> None:
    folder, store = job.folder, Store(job.folder)
    summary = summarize(folder)
    origin, history = delivered(folder), runs(folder)
    seeds = origin.seeds if origin else ()
    shown = {index: seed for index, seed in list(enumerate(seeds))[::-1][:EPISODES_SHOWN] if store.path(seed).exists()}
    text = page(
        "report.html",
        summary=summary,
        job=job,
        certificate=job.certificate_in(folder),
        cameras={key: _strips(job, key, shown) for key in job.rig.cameras},
        videos={key: _videos(job, key, shown) for key in job.rig.cameras},
        setup=_setup(job, seeds[0]) if seeds and store.path(seeds[0]).exists() else None,
        chart=chart(job.rig, store, seeds),
        last_run=history[-1] if history else None,
        stages=Efforts.of(folder).episodes.cpu_s,
        dollars=dollars,
        nights=_nights(history),
        own_expectations=folder.expectations_file.exists(),
        interval=upper_bound(summary.certificate.successes, summary.certificate.trials) if summary.certificate else 1,
        guesses_picture=_file_uri(folder.guesses_picture),
        examples=_rejection_examples(store),
    )
    write_whole(folder.report_file, text)


def _setup(job: Job, seed: int) -> Setup:
    folder = Store(job.folder).path(seed)
    rollout, fixed = Rollout.load(folder / ROLLOUT_FILE), [key for key, each in job.rig.cameras.items() if each.fixed]
    places = []
    for prop, at in zip(rollout.props, rollout.prop_poses[0], strict=True):
        if prop.whole is None:
            ahead, left = 1000 * (at[:2, 3] - axis_xy(robot_of(job.rig)))
            long = int(np.argmax(prop.shape.size_m[:2]))
            turn = round(np.degrees(np.arctan2(at[1, long], at[0, long]))) if prop.shape.square else None
            size = " x ".join(f"{1000 * side:.0f}" for side in prop.shape.size_m)
            recorded = prop.name in [thing.name for thing in job.rig.things]
            name = prop.name if recorded else f"{prop.name} ({colour_name(prop.colour)}, {size} mm)"
            places.append((name, round(ahead), round(left), turn))
    values = job.rig.varied(seed).action_map.to_values(rollout.action[0]).tolist()
    names = names_of(job.rig.features[ACTION].get("names"))
    start = [(names[at] if len(names) == len(values) else f"value {at + 1}", each) for at, each in enumerate(values)]
    firsts = {key: next(VideoClip(video_file(folder, key), 0, 1, job.rig.fps).frames()) for key in fixed}
    return Setup({key: _uri(frame[..., ::-1]) for key, frame in firsts.items()}, places, start)


def _strips(job: Job, camera: str, seeds: dict[int, int]) -> list[Strip]:
    real = [_file_uri(job.folder.rig_folder / name) for name in job.contract.reference_frames[camera]]
    strips = [Strip("Recording", True, real)]
    for index, seed in list(seeds.items())[:STRIPS_SHOWN]:
        episode = Store(job.folder).episode(seed, job.hashes)
        times_s = np.round(np.array(MOMENTS) * (episode.length - 1)) / job.rig.fps
        frames = (next(VideoClip(video_file(episode.folder, camera), at, 1, job.rig.fps).frames()) for at in times_s)
        strips.append(
            Strip(f"Farmed episode {index}: {episode.appearance}", False, [_uri(frame[..., ::-1]) for frame in frames])
        )
    return strips


def _videos(job: Job, camera: str, seeds: dict[int, int]) -> dict[str, str]:
    """By title, a source for each."""
    files = {"Recording, with the rig's outlines": job.folder.rig_folder / "overlays" / f"{camera}.mp4"}
    files |= {f"Episode {index}": video_file(Store(job.folder).path(seed), camera) for index, seed in seeds.items()}
    return {
        title: f"data:video/mp4;base64,{base64.b64encode(file.read_bytes()).decode()}"
        if file.stat().st_size <= MOST_VIDEO_BYTES
        else quote(str(file.relative_to(job.folder.root)))
        for title, file in files.items()
        if file.exists()
    }


def _nights(history: list[Run]) -> dict[date, list[Run]]:
    """Under the evening's date, latest first."""
    nights = defaultdict(list)
    for run in reversed(history):
        nights[(run.started - timedelta(hours=6)).date()].append(run)
    return nights


def _rejection_examples(store: Store) -> dict[str, list[tuple[Path, str]]]:
    """By the summary's causes: the evidence's folder in the workspace, and the reason."""
    examples = defaultdict(list)
    for seed in store.rejected_seeds():
        outcome, path = store.outcome(seed, admitted=False), store.path(seed, admitted=False)
        verdict = outcome.verdicts[-1]
        for cause, said in zip(verdict.causes, verdict.reasons, strict=True):
            reason = said if outcome.appearance.original else f"{said} Appearance: {outcome.appearance.text}."
            examples[f"{verdict.gate}: {cause}"].append((path.relative_to(path.parents[1]), reason))
    return {cause: found[:EXAMPLES_SHOWN] for cause, found in examples.items()}


def _file_uri(path: Path) -> str:
    """Empty if the user has removed the picture."""
    picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR) if path.exists() else None
    return "" if picture is None else _uri(picture)


def _uri(bgr: Array) -> str:
    if (scale := MAX_WIDTH_PX / bgr.shape[1]) < 1:
        bgr = cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
