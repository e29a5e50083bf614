"""Frames of one camera, with where the gripper is in each: real ones, and farmed ones."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from datafarm.appearance.mix import Mix
from datafarm.authoring.attempt import roll_out
from datafarm.dataset.episode import video_file
from datafarm.recording.reader import read_recording
from datafarm.records import Array
from datafarm.rendering.encoding import decode, encode
from datafarm.rendering.renderer import open_renderer
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of
from datafarm.workspace.folder import Folder
from datafarm.workspace.job import Cast
from datafarm.workspace.planning import merged_request

FIRST_SEED = 9000


@dataclass(frozen=True)
class Frames:
    pictures: dict[str, Array]
    """By camera."""
    link_poses: Array


def real_frames(rig: Rig, dataset: str, episode: int) -> Frames:
    recording = read_recording(dataset, episode)
    pictures = {key: np.stack(list(recording.clips[key].frames())) for key in rig.cameras}
    return Frames(pictures, robot_of(rig).link_poses(rig.state_map.to_joints(recording.state)))


def farmed_frames(
    work: Path,
    renderer: str,
    episodes: int,
    each: int,
    scratch: Path,
    keys: Collection[str] = (),
    original_share: float = 1,
) -> Frames:
    """`each` frames drawn from every episode, as they come back from its video. With no `keys`, in all cameras."""
    job, drawer, links = Cast(Folder(work), merged_request(Folder(work), {})), open_renderer(renderer, work / "rig"), []
    pictures: dict[str, list[Array]] = {key: [] for key in keys or job.rig.cameras}
    drawer.rig = drawer.rig.but(cameras={key: job.rig.cameras[key] for key in pictures})
    colours = [thing.colour for thing in job.rig.things if thing.role != "other"]
    for seed, appearance in Mix((), original_share).deal(range(FIRST_SEED, FIRST_SEED + episodes), {}, colours):
        rollout = roll_out(job.rig, job.recipe, job.instruction, seed).rollout
        chosen = np.sort(np.random.default_rng(seed).permutation(len(rollout.state))[:each])
        encode(drawer.frames(rollout, appearance), job.rig.fps, scratch)
        for key in pictures:
            pictures[key] += [picture for at, picture in enumerate(decode(video_file(scratch, key))) if at in chosen]
        links.append(rollout.link_poses[chosen])
    return Frames({key: np.stack(frames) for key, frames in pictures.items()}, np.concatenate(links))
