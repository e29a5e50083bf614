"""What the workers run to make an episode's videos, and to measure them."""

import tempfile
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from datafarm.admission.render.measure import Inspection
from datafarm.admission.render.real import Recorded
from datafarm.appearance.record import Appearance
from datafarm.dataset.episode import Colours, save_rows, video_file
from datafarm.rendering.encoding import FINE_CRF, decode, encode
from datafarm.rendering.faults import FAULTS, Episode, plant
from datafarm.rendering.looks import load_caster, load_screens
from datafarm.rendering.photo import PhotoRenderer
from datafarm.rendering.renderer import Renderer, open_renderer
from datafarm.rendering.tabletop import load_tabletops
from datafarm.rendering.video.chunks import Frame, spans, stitched
from datafarm.rendering.video.painter import paint
from datafarm.simulation.rollout import Rollout
from datafarm.timing import Stage, timed, timed_items
from datafarm.workspace.files import remove
from datafarm.workspace.job import Job
from datafarm.workspace.store import ROLLOUT_FILE, Store


def render(job: Job, attempt: Path, appearance: Appearance) -> pd.DataFrame:
    """The `video` renderer's chunks are there already, and are joined."""
    rollout = Rollout.load(attempt / ROLLOUT_FILE)
    rig, chunks = job.rig.varied(rollout.seed), chunks_of(job, rollout)
    if chunks:
        frames = stitched((span, _chunk(job, attempt, span)) for span in chunks)
    else:
        renderer = renderer_of(job, job.renderer)
        with timed(Stage.DRAWING):
            frames = renderer.frames(rollout, appearance)
    with timed(Stage.ENCODING):
        encode(timed_items(Stage.DRAWING, frames), rig.fps, attempt)
    for span in chunks:
        remove(_chunk_folder(attempt, span))
    inspector, colours = inspection(job, rollout, appearance), {key: Colours() for key in rig.cameras}
    with timed(Stage.CHECKING):
        watched = {key: inspector.watch(key, file, colours[key].see) for key, file in videos_in(job, attempt).items()}
    state, action = rig.state_map.to_values(rollout.state), rig.action_map.to_values(rollout.action)
    save_rows(attempt, state, action, rig.cameras, colours)
    return inspector.table(watched)


def chunks_of(job: Job, rollout: Rollout) -> list[slice]:
    return spans(len(rollout.state), job.video.frames) if job.renderer == "video" else []


@timed(Stage.DRAWING)
def paint_chunk(job: Job, attempt: Path, appearance: Appearance, span: slice, number: int) -> None:
    from datafarm.rendering.video.wan import generate

    model, rollout = partial(generate, job.video), Rollout.load(attempt / ROLLOUT_FILE)
    frames = paint(model, photo_of(job), job.video.pixels, rollout, appearance, span, number)
    encode(frames, job.rig.fps, _chunk_folder(attempt, span), FINE_CRF)


@timed(Stage.CHECKING)
def measure_chunk(job: Job, attempt: Path, appearance: Appearance, span: slice) -> pd.DataFrame:
    chunk = Rollout.load(attempt / ROLLOUT_FILE).at(span)
    measured = inspection(job, chunk, appearance).measure(videos_in(job, _chunk_folder(attempt, span)))
    return measured.assign(props_unseen=0)  # another chunk may show them


def measure_fault(job: Job, seeds: Sequence[int], kind: str, number: int) -> pd.DataFrame | None:
    """A row for the camera in which this kind of fault was planted, in one of these episodes. None if it cannot be."""
    store, seed, another = Store(job.folder), seeds[number % len(seeds)], seeds[number % len(seeds) - 1]
    rollout, appearance = Rollout.load(store.path(seed) / ROLLOUT_FILE), store.outcome(seed).appearance
    episode = Episode(photo_of(job), rollout, appearance, store.path(seed), store.path(another))
    if (planted := plant(FAULTS[kind], episode, np.random.default_rng([seed, number]))) is None:
        return None
    key, frames = planted
    with tempfile.TemporaryDirectory() as folder:
        encode(({key: frame} for frame in frames), job.rig.fps, Path(folder))
        measured = inspection(job, rollout, appearance).measure({key: video_file(Path(folder), key)})
    return measured.assign(props_unseen=0)  # the other cameras are unchanged


def inspection(job: Job, rollout: Rollout, appearance: Appearance) -> Inspection:
    folder, named = job.folder.rig_folder, job.contract.reference_frames
    frames = {key: [folder / name for name in names] for key, names in named.items() if job.renderer != "sim"}
    tops = {key: top.share for key, top in load_tabletops(folder).items()} if appearance.cover and frames else {}
    misfits = photo_of(job).misfits if frames else {}
    return Inspection(
        job.rig, rollout, appearance, Recorded(frames, load_caster(folder), tops, load_screens(folder), misfits)
    )


def videos_in(job: Job, folder: Path) -> dict[str, Path]:
    return {key: video_file(folder, key) for key in job.rig.cameras}


def renderer_of(job: Job, name: str) -> Renderer:
    return _opened(name, job.folder.rig_folder, job.folder.appearances_folder, job.hashes.contract)


def photo_of(job: Job) -> PhotoRenderer:
    renderer = renderer_of(job, "photo")
    assert isinstance(renderer, PhotoRenderer)
    return renderer


@lru_cache(maxsize=1)
def _opened(name: str, rig_folder: Path, pictures: Path, contract_hash: str) -> Renderer:
    return open_renderer(name, rig_folder, pictures)


def _chunk_folder(attempt: Path, span: slice) -> Path:
    return attempt / f"chunk-{span.start:04}"


def _chunk(job: Job, attempt: Path, span: slice) -> list[Frame]:
    videos = videos_in(job, _chunk_folder(attempt, span))
    return [dict(zip(videos, pictures, strict=True)) for pictures in zip(*map(decode, videos.values()), strict=True)]
