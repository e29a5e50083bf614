"""What a judge sees."""

from collections.abc import Sequence

import numpy as np

from datafarm.authoring.api.values import PARTS, Body, body_of, checked, index_of, roles_of
from datafarm.authoring.recipe import RecipeError
from datafarm.geometry.poses import inverse, transform
from datafarm.records import Array
from datafarm.simulation.physics import Sample
from datafarm.simulation.scene import Part, Scene


class Trace:
    """A finished rollout. Frames count from 0, and -1 is the last."""

    object: str | None
    goal: str | None
    props: list[str]
    frames: int
    fps: float
    surface_z: float

    def __init__(self, scene: Scene, frames: Sequence[Sample]) -> None:
        self.object, self.goal = roles_of(scene.rig)
        self.props, self.surface_z = [prop.name for prop in scene.props], scene.rig.surface.height_m
        self.frames, self.fps = len(frames), scene.rig.fps
        self._scene, self._frames = scene, frames

    @checked
    def find(self, name: str, frame: int = -1) -> Body:
        return body_of(self._scene.props, self._poses(frame), name)

    @checked
    def path(self, name: str) -> list[Body]:
        """The prop in every frame."""
        return [body_of(self._scene.props, self._poses(frame), name) for frame in range(self.frames)]

    @checked
    def offset(self, name: str, origin: str, frame: int = -1) -> tuple[float, float, float]:
        """A prop's centre from another's, along that other's own axes."""
        poses = self._poses(frame)
        x, y, z = transform(inverse(poses[self._index(origin)]), poses[self._index(name), :3, 3]).tolist()
        return x, y, z

    @checked
    def touching(self, name: str, frame: int = -1) -> list[str]:
        """What a prop or part itself touches: props, "robot", "surface", "obstacle". Never a mark, or its parent."""
        parts = self._at(frame).touching[Part.PROP + self._index(name)]
        names = [*PARTS[:1] * Part.SURFACE, *PARTS[1:], *self.props]
        return sorted({names[part] for part in np.flatnonzero(parts)})

    @checked
    def pinched(self, name: str) -> list[int]:
        """The frames in which the prop is gripped between the fingers. Pushing it with both does not count.

        A frame or two may drop out of a grip.
        """
        index, scene = self._index(name), self._scene

        def between(sample: Sample) -> bool:
            poses = sample.poses
            middle = transform(inverse(poses[scene.first_prop + index]), scene.robot.fingertips(poses).mean(axis=0))
            return bool((np.abs(middle) < np.divide(scene.props[index].shape.size_m, 2) + 0.001).all())

        return [frame for frame, sample in enumerate(self._frames) if sample.gripped[index] and between(sample)]

    @checked
    def speed(self, name: str, frame: int = -1) -> float:
        """Of its centre. Below 0.01 it is at rest."""
        return float(self._at(frame).speeds[self._index(name)])

    def _index(self, name: str) -> int:
        return index_of(self._scene.props, name)

    def _poses(self, frame: int) -> Array:
        return self._at(frame).poses[self._scene.first_prop :]

    def _at(self, frame: int) -> Sample:
        if not -self.frames <= frame < self.frames:
            raise RecipeError(f"there is no frame {frame} among {self.frames}")
        return self._frames[frame]
