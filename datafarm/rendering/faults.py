"""Small lies, planted in one camera of a truthful episode, for the render gate to catch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from datafarm.appearance.record import Appearance, as_colour
from datafarm.dataset.episode import video_file
from datafarm.geometry.mesh import shape_mesh
from datafarm.geometry.poses import inverse, transform
from datafarm.geometry.raster import rasterize
from datafarm.records import Array
from datafarm.rendering.encoding import decode
from datafarm.rendering.photo import PhotoRenderer
from datafarm.robots.robot import robot_of
from datafarm.robots.surface import robot_mesh
from datafarm.simulation.rollout import Prop, Rollout

LENGTH_S, DRAWS = 0.5, 30
VISIBLE_LEVELS, VISIBLE_SHARE, FAINT_LEVELS = 30, 0.0005, 8
"""A change is a lie if it moves this share of the pixels by that many levels, or all of them by a few on average."""


class Episode:
    """A truthful one, whose videos lie in `folder`. `another` holds a different episode's."""

    def __init__(
        self, renderer: PhotoRenderer, rollout: Rollout, appearance: Appearance, folder: Path, another: Path
    ) -> None:
        self.renderer, self.rollout, self.appearance, self.another = renderer, rollout, appearance, another
        self.rig = renderer.rig.varied(rollout.seed)
        self.video = cache(lambda key: list(decode(video_file(folder, key))))


@dataclass(frozen=True)
class Spot:
    """Where a fault goes."""

    episode: Episode
    camera: str
    span: slice
    rng: np.random.Generator

    @property
    def video(self) -> list[Array]:
        return self.episode.video(self.camera)

    @property
    def frames(self) -> list[Array]:
        return self.video[self.span]

    def with_parts(self, change: Callable[[Prop], Prop]) -> Rollout:
        props = zip(self.rollout.props, self.parts, strict=True)
        return replace(self.rollout, props=tuple(change(prop) if part else prop for prop, part in props))

    @cached_property
    def rollout(self) -> Rollout:
        return self.episode.rollout.at(self.span)

    @cached_property
    def parts(self) -> Array:
        """Which props make up the one thing that the fault is about."""
        families = np.array([prop.family for prop in self.rollout.props])
        return np.asarray(families == self.rng.choice(families))

    def redrawn(self, changed: Rollout, unchanged: Rollout | None = None) -> list[Array]:
        """The frames, changed by as much as `photo`'s differ between the two."""
        lie, truth = (
            [pictures[self.camera] for pictures in self.episode.renderer.frames(each, self.episode.appearance)]
            for each in (changed, unchanged or self.rollout)
        )
        return [
            cv2.add(frame, cv2.subtract(new, old, dtype=cv2.CV_16S), dtype=cv2.CV_8U)
            for frame, new, old in zip(self.frames, lie, truth, strict=True)
        ]

    def moved(self, matrix: Array, frames: list[Array]) -> list[Array]:
        size = self.episode.rig.cameras[self.camera].size
        return [cv2.warpAffine(frame, matrix, size, borderMode=cv2.BORDER_REPLICATE) for frame in frames]


type Fault = Callable[[Spot], list[Array]]
"""Gives the frames that take the place of the spot's, and of those after it if there are more."""


def plant(fault: Fault, episode: Episode, rng: np.random.Generator) -> tuple[str, list[Array]] | None:
    """A camera and its whole lying video. None if this fault shows nowhere in the episode."""
    count = len(episode.rollout.state)
    length = min(max(int(np.ceil(LENGTH_S * episode.rig.fps)), 3), count)
    for _ in range(DRAWS):
        start = int(rng.integers(count - length + 1))
        spot = Spot(episode, str(rng.choice(list(episode.rig.cameras))), slice(start, start + length), rng)
        lies = fault(spot)
        if sum(map(_differ, lies, spot.frames)) > length / 3:
            return spot.camera, [*spot.video[:start], *lies, *spot.video[start + len(lies) :]]
    return None


def _gaps(one: Array, other: Array) -> Array:
    return np.asarray(np.maximum.reduce(cv2.split(cv2.absdiff(one, other))))


def _differ(one: Array, other: Array) -> bool:
    gaps = _gaps(one, other)
    return bool((gaps >= VISIBLE_LEVELS).mean() >= VISIBLE_SHARE or gaps.mean() >= FAINT_LEVELS)


def phantom_arm(spot: Spot) -> list[Array]:
    """A second arm beside the first and behind it, which shows at least a third as much."""
    camera, robot = spot.episode.rig.cameras[spot.camera], robot_of(spot.episode.rig)
    turn, lies = spot.rng.uniform(0, 2 * np.pi), []
    aside = spot.rng.uniform(0.1, 0.3) * camera.size[0] * np.array([np.cos(turn), np.sin(turn)])
    for frame, links in zip(spot.frames, spot.rollout.link_poses, strict=True):
        arm = rasterize(robot_mesh(robot), inverse(robot.camera_poses(camera, links)) @ links, camera).mask
        copy = cv2.warpAffine(
            np.dstack([frame, 255 * arm.view(np.uint8)]), np.column_stack([np.eye(2), aside]), camera.size
        )
        share = copy[..., 3].astype(np.float32) / 255 * ~arm
        if share.sum() < arm.sum() / 3:
            return []
        lies.append(cv2.blendLinear(copy[..., :3].copy(), frame, share, 1 - share))
    return lies


def extra_object(spot: Spot) -> list[Array]:
    """A twin of a prop, in its colour or any other, on the surface and about half or more in view."""
    rollout, rig, rng = spot.rollout, spot.episode.rig, spot.rng
    index, outline, camera = spot.parts.argmax(), np.array(rig.surface.outline), rig.cameras[spot.camera]
    twin = rollout.props[index].but(name="twin", whole=None)
    twin = twin.but(colour=as_colour(rng.uniform(0, 255, 3))) if rng.random() < 0.5 else twin
    poses = np.repeat(spot.episode.rollout.prop_poses[:1, index : index + 1], len(rollout.state), axis=0)
    places = outline.mean(axis=0) + np.sqrt(rng.random((40, 1))) * (rng.choice(outline, 40) - outline.mean(axis=0))
    eye = inverse(robot_of(rig).camera_poses(camera, rollout.link_poses[0]))
    poses[..., :2, 3] = places[camera.sees(transform(eye, np.insert(places, 2, poses[0, 0, 2, 3], axis=1))).argmax()]
    lies = spot.redrawn(
        replace(rollout, props=(*rollout.props, twin), prop_poses=np.hstack([rollout.prop_poses, poses]))
    )
    whole = rasterize(shape_mesh(twin.shape, 0), eye @ poses[0], camera).mask
    return lies if whole.any() and (_gaps(lies[0], spot.frames[0])[whole] >= FAINT_LEVELS).mean() > 0.5 else []


def missing_object(spot: Spot) -> list[Array]:
    poses = spot.rollout.prop_poses.copy()
    poses[:, spot.parts, :3, 3] += 100
    return spot.redrawn(replace(spot.rollout, prop_poses=poses))


def wrong_colour(spot: Spot) -> list[Array]:
    colour, props = as_colour(spot.rng.uniform(0, 255, 3)), spot.rollout.props
    if np.abs(np.subtract(colour, props[spot.parts.argmax()].colour)).max() < 80:
        return spot.frames
    return spot.redrawn(spot.with_parts(lambda prop: prop.but(colour=colour)))


def enlarged_object(spot: Spot) -> list[Array]:
    """By 30%, about the middle of its underside."""
    poses, root = spot.rollout.prop_poses.copy(), spot.parts.argmax()
    foot = poses[:, root, :3, 3].copy()
    foot[:, 2] -= np.abs(poses[:, root, 2, :3]) @ spot.rollout.props[root].shape.size_m / 2
    for part in np.flatnonzero(spot.parts):
        poses[:, part, :3, 3] += 0.3 * (poses[:, part, :3, 3] - foot)

    def scaled(by: float) -> Rollout:
        return spot.with_parts(lambda prop: prop.but(shape=prop.shape.but(size_m=np.multiply(prop.shape.size_m, by))))

    # A prop of another size is drawn plain. Against one that is plain too, it keeps its own texture.
    return spot.redrawn(replace(scaled(1.3), prop_poses=poses), scaled(1.001))


def shift(spot: Spot) -> list[Array]:
    """Three frames early or late."""
    frames = np.arange(len(spot.video))[spot.span] + spot.rng.choice([-3, 3])
    return [spot.video[at] for at in frames.clip(0, len(spot.video) - 1)]


def freeze(spot: Spot) -> list[Array]:
    return spot.frames[:1] * len(spot.frames)


def flicker(spot: Spot) -> list[Array]:
    """Each frame 10 to 20% too bright or too dark, in turn."""
    depth = spot.rng.uniform(0.1, 0.2)
    return [cv2.convertScaleAbs(frame, alpha=1 + depth * (-1) ** at) for at, frame in enumerate(spot.frames)]


def swapped_cameras(spot: Spot) -> list[Array]:
    others = [key for key in spot.episode.rig.cameras if key != spot.camera]
    size = spot.episode.rig.cameras[spot.camera].size
    return (
        [cv2.resize(frame, size) for frame in spot.episode.video(spot.rng.choice(others))[spot.span]] if others else []
    )


def seam_jump(spot: Spot) -> list[Array]:
    """As where two chunks meet: the picture steps aside by 1 to 2% of its width, and its exposure by up to 10%."""
    turn, width = spot.rng.uniform(0, 2 * np.pi), spot.frames[0].shape[1]
    aside = spot.rng.uniform(0.01, 0.02) * width * np.array([np.cos(turn), np.sin(turn)])
    gain = spot.rng.uniform(0.9, 1.1)
    return [
        cv2.convertScaleAbs(frame, alpha=gain) for frame in spot.moved(np.column_stack([np.eye(2), aside]), spot.frames)
    ]


def another_episode(spot: Spot) -> list[Array]:
    return list(islice(decode(video_file(spot.episode.another, spot.camera)), spot.span.start, spot.span.stop))


FAULTS: dict[str, Fault] = {
    fault.__name__.replace("_", " "): fault
    for fault in (
        *(phantom_arm, extra_object, missing_object, wrong_colour, enlarged_object),
        *(shift, freeze, flicker, swapped_cameras, seam_jump, another_episode),
    )
}
