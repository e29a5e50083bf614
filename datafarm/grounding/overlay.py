"""Pictures of what grounding found, drawn over the real frames."""

from pathlib import Path

import av
import cv2
import numpy as np

from datafarm.geometry.mesh import join, shape_mesh
from datafarm.geometry.raster import rasterize
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.shots import take_shot
from datafarm.grounding.sightings import Sightings
from datafarm.grounding.view import View
from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.robots.surface import gripper_mesh, robot_mesh

SIDE_PX = 640
ARM_INK, SURFACE_INK = (0, 255, 0), (255, 255, 255)
ROLE_INKS = {"object": (0, 255, 255), "goal": (255, 0, 255), "prop": (255, 255, 0), "other": (255, 160, 0)}


class Overlay:
    def __init__(self, cameras: Cameras, view: View, rig: Rig, sightings: Sightings) -> None:
        self._cameras, self._view, self._rig, self._sightings = cameras, view, rig, sightings
        robot = cameras.arm.robot
        self._links = len(robot.links)
        things = [shape_mesh(thing.shape, body) for body, thing in enumerate(rig.things, self._links)]
        self._mesh = join([robot_mesh(robot) if view.fixed else gripper_mesh(robot), *things])
        width, height = view.footage.size_at(SIDE_PX)
        self._camera = view.camera(cameras.values).resized(width + width % 2, height + height % 2)

    def frame(self, frame: int) -> Array:
        """The arm's outline, and those of the things that still stand where they were measured."""
        view, row = self._view, self._view.footage.rows[frame]
        links = view.camera_from_links(self._cameras.arm, self._cameras.values, np.array([frame]))[0]
        poses = np.concatenate([links, links[0] @ self._sightings.poses[row]])
        bodies = rasterize(self._mesh, poses, self._camera).bodies(self._mesh)
        picture: Array = cv2.resize(view.footage.frames[frame], self._camera.size, interpolation=cv2.INTER_CUBIC)
        _trace(picture, (bodies >= 0) & (bodies < self._links), ARM_INK)
        for index in np.flatnonzero(self._sightings.exact[row]):
            _trace(picture, bodies == self._links + index, ROLE_INKS[self._rig.things[index].role])
        return picture

    def write_video(self, path: Path) -> None:
        rows = self._view.footage.rows
        with av.open(str(path), "w") as container:
            rate = max(round(self._rig.fps / (rows[1] - rows[0])), 1)
            stream = container.add_stream("libx264", rate=rate, options={"preset": "veryfast", "threads": "1"})
            stream.width, stream.height = self._camera.size
            for frame in range(len(rows)):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(self.frame(frame), format="rgb24")))
            container.mux(stream.encode())

    def labelled(self) -> Array:
        """The first frame, with the things' names and the surface's outline."""
        picture, shot = self.frame(0), take_shot(self._cameras, self._view, 0)
        outline = np.array([(x, y, self._rig.surface.height_m) for x, y in self._rig.surface.outline])
        if len(outline) and (shot.metres_per_px(outline) > 0).all():
            cv2.polylines(picture, [shot.project(outline).round().astype(np.int32)], True, SURFACE_INK, 1, cv2.LINE_AA)
        _write(picture, self._view.key, np.array([6, 16]), SURFACE_INK)
        for thing in self._rig.things:
            top = np.add(thing.position, [0, 0, thing.shape.size_m[2] / 2])
            if thing.role != "other" and not thing.mount and shot.clearance_m(top) > 0:
                lift_px = 8 + max(thing.shape.size_m) / 2 / shot.metres_per_px(top)
                _write(picture, f"{thing.role}: {thing.name}", shot.project(top) - [60, lift_px], ROLE_INKS[thing.role])
        return picture


def outlined_arm(cameras: Cameras, view: View, frame: int) -> Array:
    """The frame with the arm's outline alone."""
    shot = take_shot(cameras, view, frame)
    _trace(shot.picture, shot.arm, ARM_INK)
    return shot.picture


def write_guesses(overlays: list[Overlay], path: Path) -> None:
    pictures = [overlay.labelled() for overlay in overlays]
    tallest = max(map(len, pictures))
    sheet = np.hstack([np.pad(picture, [(0, tallest - len(picture)), (0, 0), (0, 0)]) for picture in pictures])
    path.write_bytes(cv2.imencode(".png", sheet[..., ::-1])[1].tobytes())


def _trace(picture: Array, mask: Array, ink: tuple[int, int, int]) -> None:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, contours, -1, ink)


def _write(picture: Array, text: str, at: Array, ink: tuple[int, int, int]) -> None:
    x, y = np.maximum(at, [2, 12]).astype(int).tolist()
    for colour, thickness in (((0, 0, 0), 3), (ink, 1)):
        cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, thickness, cv2.LINE_AA)
