"""Looking at the recording through its fitted cameras, and measuring points in it."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, islice
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from datafarm.assembly import CORNERS
from datafarm.errors import InputError
from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse, transform
from datafarm.grounding.camera_store import load_cameras
from datafarm.grounding.holds import find_holds
from datafarm.grounding.overlay import ROLE_INKS, SURFACE_INK
from datafarm.grounding.sightings import Sightings
from datafarm.grounding.solids import SURFACE
from datafarm.recording.reader import read_recording
from datafarm.records import Array, Record, Vector2
from datafarm.rig import RIG_FILE, Rig, Thing
from datafarm.robots.robot import robot_of
from datafarm.workbench.pictures import Picture, sheet, write_on

SIDE_PX = 1000
LEAST_PARALLAX_RAD = np.radians(5)

type Frame = Annotated[int, Field(ge=-1)]


class Sighting(Record):
    camera: str
    frame: Frame = 0
    pixel: Vector2


class Viewer:
    """It uses the rig in the folder if there is one, and otherwise the cameras alone."""

    def __init__(self, calibration: str, episode: int, folder: Path) -> None:
        self.recording = read_recording(calibration, episode)
        self.rig = Rig.load(folder) if (folder / RIG_FILE).exists() else None
        if self.rig:
            self.robot, self.cameras = robot_of(self.rig), self.rig.cameras
            joint_map, self.surface_m = self.rig.state_map, self.rig.surface.height_m
            self._sightings = Sightings.load(folder)
        else:
            fit = load_cameras(self.recording, folder)
            self.robot = fit.arm.placed(fit.values)
            self.cameras = {view.key: view.camera(fit.values).resized(*view.footage.full_size) for view in fit.views}
            joint_map, self.surface_m = fit.arm.joint_map(fit.values), float(fit.values[SURFACE][0])
        self._joints = joint_map.to_joints(self.recording.state)

    def facts(self) -> str:
        links, fps = self.robot.link_poses(self._joints), self.recording.fps
        tools, last = self.robot.all_tool_poses(links)[..., :3, 3], len(links) - 1
        lines = [
            f"The recording's own task text is {self.recording.task!r}. Its frames are 0 to {last}, at {fps:g} fps."
        ]
        for key, camera in self.cameras.items():
            eye = camera.mount_from_camera
            place = f"fixed at {numbers(eye[:3, 3])}; right in its picture is {numbers(eye[:3, 0], 2)}"
            lines.append(
                f"Camera {key}, {camera.size[0]}x{camera.size[1]}: {place if camera.fixed else 'on the wrist'}."
            )
        for arm, tool in zip(self.robot.arms, tools.swapaxes(0, 1), strict=True):
            path = "; ".join(f"{frame}: {numbers(tool[frame])}" for frame in np.linspace(0, last, 9).astype(int))
            lines.append(f"The point between the fingers of the {arm.side} arm, by frame: {path}.")
        lines += [
            f"The fingers hold something {1000 * hold.gap_m:.0f} mm wide from frame {hold.first}, at "
            f"{numbers(tools[hold.first, hold.arm])}, to frame {hold.last}, at {numbers(tools[hold.last, hold.arm])}."
            for hold in find_holds(self.robot, links)
        ] or ["The fingers never hold anything."]
        return "\n".join(lines)

    def overview(self) -> list[Picture]:
        frames = np.linspace(0, len(self._joints) - 1, 4).astype(int)
        return [
            Picture.of(key, sheet([(f"frame {frame}", self._frame(key, frame)) for frame in frames]))
            for key in self.cameras
        ]

    def look(self, camera: str, frame: int, region: Sequence[float] | None, outlines: bool) -> Picture:
        """Enlarged, with the recording's own pixel coordinates along its edges."""
        key, frame = self._key(camera), self._number(frame)
        size = np.array(self.cameras[key].size)
        low, high = np.clip(np.reshape(region or (0, 0, *size), (2, 2)), 0, size)
        if (high - low).min() < 8:
            raise InputError(f"A region is [left, top, right, bottom] within {size[0]}x{size[1]}, at least 8 wide.")
        scale = SIDE_PX / (high - low).max()
        shape = ((high - low) * scale).round().astype(int).tolist()
        enlarge = np.column_stack([np.eye(2) * scale, -low * scale])
        picture = cv2.warpAffine(self._frame(key, frame), enlarge, shape, flags=cv2.INTER_CUBIC)

        def draw(points: Array, ink: tuple[int, int, int]) -> None:
            local = transform(inverse(self._eye(key, frame)), points)
            if (local[:, 2] > 0.01).all():
                line = ((self.cameras[key].project(local) - low) * scale).clip(-1e5, 1e5).round().astype(np.int32)
                cv2.polylines(picture, [line], False, ink, 1, cv2.LINE_AA)

        if outlines and self.rig:
            corners = np.array([(x, y, self.surface_m) for x, y in self.rig.surface.outline])
            for ends in zip(corners, np.roll(corners, 1, axis=0), strict=True):
                draw(np.linspace(*ends, 4), SURFACE_INK)
            for index in np.flatnonzero(self._sightings.exact[frame]):
                for edge in _edges(thing := self.rig.things[index]):
                    draw(transform(self._sightings.poses[frame, index], edge), ROLE_INKS[thing.role])
        _rule(picture, low, high, scale)
        return Picture.of(f"{key}, frame {frame}", picture)

    def locate(self, sightings: Sequence[Sighting], height_m: float | None) -> str:
        """Where rays from several places meet, or where one ray meets a level plane."""
        views = [(self._key(each.camera), self._number(each.frame), np.array(each.pixel)) for each in sightings]
        eyes = np.array([self._eye(key, frame) for key, frame, _ in views])
        rays = np.einsum("nij,nj->ni", eyes[:, :3, :3], [self.cameras[key].rays(pixel) for key, _, pixel in views])
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        origins = eyes[:, :3, 3]
        if height_m is None and (rays @ rays.T).min() < np.cos(LEAST_PARALLAX_RAD):
            across = np.eye(3) - rays[:, :, None] * rays[:, None]
            point = np.linalg.solve(across.sum(axis=0), np.einsum("nij,nj->i", across, origins))
            how = "where the rays meet"
        elif (rays[:, 2] < 0).all():
            level_m = self.surface_m if height_m is None else height_m
            point = (origins + rays * (level_m - origins[:, 2:]) / rays[:, 2:]).mean(axis=0)
            how = "taken to lie at that height"
        else:
            return "no answer: the ray does not point down"
        misses = (
            np.linalg.norm(self.cameras[key].project(transform(inverse(eye), point)) - pixel)
            for (key, _, pixel), eye in zip(views, eyes, strict=True)
        )
        return f"{numbers(point)}, {how}" + f", missing by up to {max(misses):.1f} px" * (len(views) > 1)

    def _key(self, camera: str) -> str:
        keys = [key for key in self.cameras if camera in (key, key.rsplit(".")[-1])]
        if len(keys) != 1:
            raise InputError(f"There is no camera {camera[:80]!r}. Choose from {', '.join(self.cameras)}.")
        return keys[0]

    def _number(self, frame: int) -> int:
        if frame >= len(self._joints):
            raise InputError(f"The last frame is {len(self._joints) - 1}.")
        return frame % len(self._joints)

    def _frame(self, key: str, frame: int) -> Array:
        return next(islice(self.recording.clips[key].frames(), frame, None))

    def _eye(self, key: str, frame: int) -> Array:
        camera: Camera = self.cameras[key]
        rows, when = np.arange(len(self._joints)), frame - camera.lag_s * self.recording.fps
        joints = np.array([np.interp(when, rows, joint) for joint in self._joints.T])
        return self.robot.camera_poses(camera, self.robot.link_poses(joints))


def viewer(calibration: str, episode: int, folder: Path) -> Viewer:
    stamp = (folder / RIG_FILE).stat().st_mtime_ns if (folder / RIG_FILE).exists() else 0
    return _viewer(calibration, episode, folder, stamp)


@lru_cache(maxsize=1)
def _viewer(calibration: str, episode: int, folder: Path, stamp: int) -> Viewer:
    return Viewer(calibration, episode, folder)


def numbers(values: Sequence[float] | Array, digits: int = 3) -> str:
    return f"({', '.join(f'{value:.{digits}f}' for value in values)})"


def _edges(thing: Thing) -> list[Array]:
    """Of its box, or its rings if it is round."""
    size = np.array(thing.shape.size_m)
    if thing.shape.square:
        return [np.linspace(a, b, 6) * size for a, b in combinations(CORNERS, 2) if np.count_nonzero(a - b) == 1]
    turns = np.linspace(0, 2 * np.pi, 33)
    foot = thing.shape.floor_share if thing.shape.kind == "dish" else 1
    rings = [(1, 0), (0.7, 0.35), (0.7, -0.35)] if thing.shape.kind == "sphere" else [(1, 0.5), (foot, -0.5)]
    return [np.column_stack([r * np.cos(turns) / 2, r * np.sin(turns) / 2, 0 * turns + z]) * size for r, z in rings]


def _rule(picture: Array, low: Array, high: Array, scale: float) -> None:
    """Numbers along the top and the left, and a cross wherever two of them meet."""
    step = next((step for step in (2, 5, 10, 20, 50, 100, 200) if step * scale > 60), 500)
    xs, ys = (np.arange(np.ceil(low[axis] / step) * step, high[axis], step) for axis in (0, 1))
    for x in xs:
        write_on(picture, f"{x:.0f}", (round((x - low[0]) * scale) - 10, 14))
        for y in ys:
            at = round((x - low[0]) * scale), round((y - low[1]) * scale)
            cv2.drawMarker(picture, at, (0, 255, 0), cv2.MARKER_CROSS, 7)
    for y in ys:
        write_on(picture, f"{y:.0f}", (2, round((y - low[1]) * scale) + 5))
