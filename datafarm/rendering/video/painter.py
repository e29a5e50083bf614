"""Makes one chunk of a rollout, with any model that turns a control video into pictures."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from datafarm.appearance.record import Appearance
from datafarm.errors import DataFarmError
from datafarm.geometry.poses import inverse
from datafarm.records import Array
from datafarm.rendering.photo import PhotoRenderer, with_props
from datafarm.rendering.video.canvas import Canvas
from datafarm.rendering.video.chunks import Frame, model_length
from datafarm.rendering.video.control import edges, prompt
from datafarm.robots.robot import robot_of
from datafarm.simulation.bodies import Bodies
from datafarm.simulation.rollout import Rollout


@dataclass(frozen=True)
class Order:
    control: list[Array]
    reference: Array
    """`photo`'s picture of the first state, on the same canvas."""
    prompt: str
    seed: int


type Model = Callable[[Order], Array]
"""Gives (frames, height, width, 3), in levels of 255."""


def paint(
    model: Model, photo: PhotoRenderer, pixels: int, rollout: Rollout, appearance: Appearance, span: slice, attempt: int
) -> list[Frame]:
    """One model frame for each state, whatever the frame rate. The last is repeated up to a length that it can make."""
    rig, chunk = photo.rig.varied(rollout.seed), rollout.at(span)
    robot, canvas = robot_of(rig), Canvas.holding({key: c.size for key, c in rig.cameras.items()}, pixels)
    cameras = {key: camera.resized(*canvas.tiles[key][2:]) for key, camera in rig.cameras.items()}
    meshes = {key: with_props(photo.looks.skins[key], photo.looks.settings.movers, chunk).mesh for key in cameras}
    control, in_view = [], set[int]()
    bodies = Bodies(chunk)
    for links, poses in zip(chunk.link_poses, bodies.poses, strict=True):
        drawn = {
            key: edges(meshes[key], inverse(robot.camera_poses(camera, links)) @ poses, camera, bodies.seamless)
            for key, camera in cameras.items()
        }
        control.append(canvas.joined({key: lines for key, (lines, _) in drawn.items()}))
        in_view.update(*(shown.tolist() for _, shown in drawn.values()))
    order = Order(
        control=control + control[-1:] * (model_length(len(control)) - len(control)),
        reference=canvas.joined(next(photo.frames(chunk, appearance))),
        prompt=prompt(chunk, in_view, len(cameras), appearance, len(robot.arms)),
        seed=int(np.random.default_rng([rollout.seed, span.start, attempt]).integers(2**31)),
    )
    made, wanted = model(order), (len(order.control), *control[0].shape)
    if made.shape != wanted:
        raise DataFarmError(
            f"The video model made frames of shape {made.shape}, and not {wanted}. Check its checkpoint."
        )
    return [canvas.split(picture) for picture in made[: len(control)]]
