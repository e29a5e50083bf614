"""The three datasets: the studio's demonstrations, the farm's, and the farm's rollouts in `sim` pictures."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np

import datafarm
from benchmarks.studio.demonstration import teleoperate
from benchmarks.studio.recording import record
from benchmarks.studio.world import World
from benchmarks.transfer.conditions import DEMONSTRATION, FPS, room, world_of
from datafarm.dataset.episode import ROWS_FILE, Episode, save_rows
from datafarm.dataset.layout import Layout
from datafarm.dataset.writer import write_dataset
from datafarm.recording.episode import ACTION, STATE
from datafarm.records import Array
from datafarm.rendering.encoding import encode
from datafarm.rendering.renderer import open_renderer
from datafarm.simulation.rollout import Rollout
from datafarm.workspace.files import remove
from datafarm.workspace.folder import Folder
from datafarm.workspace.generations import require_delivered
from datafarm.workspace.store import ROLLOUT_FILE, Store

type Map = Callable[[Callable[[int], Path], Iterable[int]], Iterator[Path]]


def farmed(out: Path, rig: int, episodes: int, workers: int) -> Path:
    """From one recording, with no hints and the default appearances."""
    if not (out / "studio/recording").exists():
        record(room(rig), out / "studio")
    datafarm.run(calibration=out / "studio/recording", out=out / "farm", episodes=episodes, workers=workers)
    return out / "farm/dataset"


def simulated(out: Path, mapped: Map) -> Path:
    work = Folder(out / "farm")
    folders = mapped(partial(_simulated, out), require_delivered(work).seeds)
    return _written(out / "sim/dataset", Layout.of(work.rig()), list(folders), work.rig().task)


def demonstrated(out: Path, rig: int, episodes: int, mapped: Map) -> Path:
    """As a person would, the studio throws its failures away."""
    numbers = islice((number for number in count() if _succeeds(rig, number)), episodes)
    layout = Layout.of(Folder(out / "farm").rig())
    return _written(
        out / "demos/dataset", layout, list(mapped(partial(_demonstrated, out, rig), numbers)), room(rig).task
    )


def _simulated(out: Path, seed: int) -> Path:
    folder, work = out / f"sim/episodes/{seed}", Folder(out / "farm")
    if not (folder / "done").exists():
        source, renderer = Store(work).path(seed), open_renderer("sim", work.rig_folder)
        encode(renderer.frames(Rollout.load(source / ROLLOUT_FILE)), FPS, folder)
        with np.load(source / ROWS_FILE) as rows:
            save_rows(folder, rows[STATE], rows[ACTION], renderer.rig.cameras)
        (folder / "done").touch()
    return folder


def _begun(rig: int, number: int) -> tuple[World, Array]:
    world, start = world_of(rig, DEMONSTRATION, number)
    return world, world.values(teleoperate(world.stage, start, np.random.default_rng([rig, number])))


def _succeeds(rig: int, number: int) -> bool:
    world, actions = _begun(rig, number)
    for action in actions:
        world.step(action)
    return world.succeeded()


def _demonstrated(out: Path, rig: int, number: int) -> Path:
    folder = out / f"demos/episodes/{number}"
    if not (folder / "done").exists():
        (world, actions), states, frames = _begun(rig, number), [], []
        for action in actions:
            states.append(world.state())
            frames.append({key: world.picture(key) for key in world.stage.cameras})
            world.step(action)
        encode(frames, FPS, folder)
        save_rows(folder, np.array(states), actions, world.stage.cameras)
        (folder / "done").touch()
    return folder


def _written(root: Path, layout: Layout, folders: list[Path], task: str) -> Path:
    remove(root)
    write_dataset(root, layout, [Episode.load(folder, int(folder.name), task) for folder in folders])
    return root
