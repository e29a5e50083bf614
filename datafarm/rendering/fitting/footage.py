"""A sample of the recording's frames, with where everything stood in them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from scipy.interpolate import make_interp_spline

from datafarm.errors import InputError
from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import Mesh, join
from datafarm.geometry.poses import inverse, transform
from datafarm.geometry.raster import Raster, rasterize
from datafarm.grounding.sightings import Sightings
from datafarm.recording.episode import Recording
from datafarm.records import Array
from datafarm.rendering.backdrops import Dome
from datafarm.rendering.ground import Ground
from datafarm.rendering.light import Light
from datafarm.rendering.shadows import blocked
from datafarm.rendering.skin import prop_mesh
from datafarm.rig import Rig, Thing
from datafarm.robots.robot import Robot, robot_of
from datafarm.simulation.rollout import Rollout, props_of

FRAMES = 40
MOST_PIXELS = 1280 * 720
"""Larger frames are scaled down to this."""


@dataclass(frozen=True)
class Take:
    """One camera's frames."""

    camera: Camera
    frames: Array
    base_from_camera: Array
    poses: Array
    """`base_from_body`, (frames, bodies, 4, 4): the robot's links, then the movers."""

    def __len__(self) -> int:
        return len(self.frames)

    def raster(self, mesh: Mesh, index: int) -> Raster:
        return rasterize(mesh, inverse(self.base_from_camera[index]) @ self.poses[index], self.camera)

    def only(self, frames: Array) -> Self:
        return type(self)(self.camera, self.frames[frames], self.base_from_camera[frames], self.poses[frames])

    def px(self, share: float) -> int:
        """A share of the picture's width."""
        return max(1, round(share * self.camera.size[0]))


@dataclass(frozen=True)
class Footage:
    rig: Rig
    movers: tuple[Thing, ...]
    """The object and the goal."""
    rollout: Rollout
    """The sampled frames, as if simulated, with the movers as props."""
    earlier: Rollout
    """The frame before each."""
    exact: Array
    """(frames, movers)."""
    takes: dict[str, Take]

    @classmethod
    def sample(cls, recording: Recording, rig: Rig, sightings: Sightings) -> Self:
        joints = rig.state_map.to_joints(recording.state)
        chosen = _spread_out(joints)
        whole = replay(rig, joints, sightings.poses)
        rollout, earlier = whole.at(chosen), whole.at(np.maximum(np.subtract(chosen, 1), 0))
        robot, takes = robot_of(rig), {}
        for key, camera in rig.cameras.items():
            scale = min(1, math.sqrt(MOST_PIXELS / math.prod(camera.size)))
            size = round(scale * camera.size[0]), round(scale * camera.size[1])
            numbered = enumerate(recording.clips[key].frames())
            frames = [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for at, frame in numbered if at in chosen]
            if len(frames) < len(chosen):
                raise InputError(f"The video of {key} ends before its episode does. Copy the dataset again.")
            times = np.array(chosen) - camera.lag_s * rig.fps
            links, props = robot.link_poses(_between(joints, times)), _between(whole.prop_poses, times)
            eyes, poses = robot.camera_poses(camera, links), np.concatenate([links, props], axis=1)
            takes[key] = Take(camera.resized(*size), np.stack(frames), eyes, poses)
        moves = np.array([thing.role != "other" for thing in rig.things])
        movers = tuple(thing for thing in rig.things if thing.role != "other")
        return cls(rig, movers, rollout, earlier, sightings.exact[chosen][:, moves], takes)

    @cached_property
    def robot(self) -> Robot:
        return robot_of(self.rig)

    @cached_property
    def dome(self) -> Dome:
        return Dome.over(self.rig)

    @property
    def sized_rig(self) -> Rig:
        """With the cameras at the takes' sizes."""
        return self.rig.but(cameras={key: take.camera for key, take in self.takes.items()})

    @property
    def links(self) -> int:
        return len(self.robot.links)

    @property
    def reach_m(self) -> float:
        return self.robot.description.reach_m

    @cached_property
    def props(self) -> Mesh:
        return join([prop_mesh(thing.shape, self.links + i, thing.colour) for i, thing in enumerate(self.movers)])

    def placed(self, mesh: Mesh, index: int) -> Array:
        """A mesh's vertices in the base frame."""
        poses = np.concatenate([self.rollout.link_poses[index], self.rollout.prop_poses[index]])
        return transform(poses[mesh.body], mesh.vertices)

    def shadows(self, take: Take, caster: Mesh, light: Light) -> Array:
        """(frames, height, width): the factor by which the renderer would darken the surface."""
        ground = Ground(self.dome, take.camera, self.reach_m)
        factors = np.empty(take.frames.shape[:3], np.float16)
        for index in range(len(take)):
            if index == 0 or not take.camera.fixed:
                ground.look(take.base_from_camera[index])
            dark = blocked(
                transform(take.poses[index, caster.body], caster.vertices), caster.faces, light.lamps, ground.window
            )
            factors[index] = ground.on_pixels(ground.shadow(dark))
        return factors


def replay(rig: Rig, joints: Array, thing_poses: Array) -> Rollout:
    """Frames of the recording as a rollout, for a renderer to rebuild."""
    moves = np.array([thing.role != "other" for thing in rig.things])
    props = props_of([thing for thing in rig.things if thing.role != "other"])
    return Rollout(0, rig.task, joints, joints, robot_of(rig).link_poses(joints), props, thing_poses[:, moves])


def _between(rows: Array, times: Array) -> Array:
    """Rows need not be whole. From one frame to the next, a pose turns too little for this to bend it."""
    return np.asarray(make_interp_spline(np.arange(len(rows)), rows, k=1)(np.clip(times, 0, len(rows) - 1)))


def _spread_out(joints: Array) -> list[int]:
    """Frames evenly spaced along the arm's path, so that a long pause does not outvote the rest."""
    steps = np.linalg.norm(np.diff(joints, axis=0), axis=1)
    path = np.append(0, np.cumsum(steps + 0.2 * steps.mean() + 1e-9))
    return sorted(set(np.interp(np.linspace(0, path[-1], FRAMES), path, range(len(path))).round().astype(int).tolist()))
