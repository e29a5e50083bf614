"""What a judge sees."""

from collections.abc import Sequence

import numpy as np

from datafarm.authoring.api.values import PARTS, Body, Grid, body_of, checked, grid_of, index_of, roles_of
from datafarm.authoring.recipe import RecipeError
from datafarm.authoring.sentence import read_times
from datafarm.geometry.poses import inverse, transform
from datafarm.records import Array
from datafarm.simulation.sample import Sample
from datafarm.simulation.scene import Part, Scene

BOUNCE_S = 0.1


class Trace:
    """A finished rollout. Frames count from 0, and -1 is the last."""

    object: str | None
    goal: str | None
    props: list[str]
    frames: int
    fps: float
    surface_z: float
    times: int | None
    """How many times the episode's instruction asks for."""

    def __init__(self, scene: Scene, frames: Sequence[Sample], instruction: str = "") -> None:
        self.object, self.goal = roles_of(scene.rig)
        self.props, self.surface_z = [prop.name for prop in scene.props], scene.rig.surface.height_m
        self.frames, self.fps = len(frames), scene.rig.fps
        self._scene, self._frames, self.times = scene, frames, read_times(instruction)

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

        def between(sample: Sample, arm: int) -> bool:
            poses = sample.poses
            middle = transform(
                inverse(poses[scene.first_prop + index]), scene.robot.fingertips(poses, arm).mean(axis=0)
            )
            return index in scene.cloths or bool(
                (np.abs(middle) < np.divide(scene.props[index].shape.size_m, 2) + 0.001).all()
            )

        return [
            frame
            for frame, sample in enumerate(self._frames)
            if any(between(sample, arm) for arm in np.flatnonzero(sample.gripped_by[:, index]).tolist())
        ]

    @checked
    def strikes(self, name: str, on: str) -> list[int]:
        """The frames by which a prop, or the "robot", has come to touch the prop `on`, one for each time.

        Contacts between frames count. One that is broken for less than 0.1 s is still the same.
        """
        parts = slice(Part.SURFACE) if name == PARTS[0] else [Part.PROP + self._index(name)]
        struck, found, last_s = Part.PROP + self._index(on), [], -np.inf
        for frame, sample in enumerate(self._frames):
            instants = (*sample.earlier, sample)
            for left, instant in zip(range(len(instants))[::-1], instants, strict=True):
                if instant.touching[struck, parts].any():
                    now_s = (frame - left / len(instants)) / self.fps
                    found += [frame] * (now_s - last_s > BOUNCE_S)
                    last_s = now_s
        return found

    @checked
    def cloth(self, name: str, frame: int = -1) -> Grid:
        return grid_of(self._scene.props, self._poses(frame), self._at(frame).nodes, name)

    @checked
    def reading(self, name: str, frame: int = -1) -> float:
        """What a display shows, in grams, before it is rounded."""
        if (index := self._index(name)) not in self._scene.displays:
            raise RecipeError(f"the {name} is no display")
        return self._at(frame).reading_g(index)

    @checked
    def mass(self, name: str) -> float:
        """In kilograms."""
        return self._scene.props[self._index(name)].mass_kg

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
