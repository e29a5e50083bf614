"""Where each pixel of a drawing goes when the bodies in it move."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import Mesh
from datafarm.geometry.poses import inverse
from datafarm.geometry.raster import project, rasterize
from datafarm.records import Array
from datafarm.rendering.backdrops import grid, sampled, stretched

SLACK = 0.01
"""As a share of the picture's width."""


class Lens:
    """A camera with every pixel's coordinates and ray, (height, width, 2 and 3)."""

    def __init__(self, camera: Camera) -> None:
        self.camera, self.pixels = camera, camera.pixels().astype(np.float32)
        self.rays = stretched(camera.rays(grid(camera.size)), camera.size)


@dataclass(frozen=True)
class Relief:
    """A mesh in a picture. A pixel beside it takes the body and the depth of the nearest pixel on it."""

    lens: Lens
    poses: Array
    """`camera_from_body`."""
    body: Array
    nearness: Array
    gap_px: Array
    """To that nearest pixel."""

    @classmethod
    def of(cls, mesh: Mesh, poses: Array, lens: Lens) -> Self:
        found = rasterize(mesh, poses, lens.camera)
        mask = found.mask
        if not mask.any():
            return cls(lens, poses, np.zeros_like(found.face), found.nearness + 1, found.nearness + np.inf)
        gap_px, nearest = cv2.distanceTransformWithLabels(
            (~mask).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        nearest = np.asarray(nearest, np.int32) - 1
        return cls(lens, poses, mesh.face_body[found.face[mask]][nearest], found.nearness[mask][nearest], gap_px)

    def moved(self, poses: Array) -> Array:
        """(height, width, 2): where each pixel lands with the bodies at these poses."""
        points = (self.lens.rays / self.nearness[..., None]).reshape(-1, 3).astype(float)
        screen = project(points, self.body.ravel(), poses @ inverse(self.poses), self.lens.camera)
        return screen[:, :2].astype(np.float32).reshape(self.lens.pixels.shape)

    def found_in(self, other: "Relief") -> tuple[Array, Array, Array]:
        """Where another relief has each pixel, how far that is from here, and from 0 to 1 how surely it shows there."""
        pixels, (width, height) = self.lens.pixels, self.lens.camera.size
        there, back, slack_px = self.moved(other.poses), other.moved(self.poses), SLACK * width
        hidden = _length(sampled(back, there, cv2.INTER_NEAREST) - pixels) > slack_px
        hidden |= cv2.inRange(there, np.full(2, -slack_px), np.array([width, height]) + slack_px) == 0
        # Where two bodies part, the real ones do not meet quite where the mesh's do.
        hidden |= _torn(there - pixels, slack_px) | (sampled(_torn(back - pixels, slack_px).view(np.uint8), there) > 0)
        clear_px = cv2.distanceTransform((~hidden).view(np.uint8), cv2.DIST_L2, 3)
        return there, _length(there - pixels), np.clip(clear_px / slack_px - 0.7, 0, 1)


def _torn(shifts: Array, slack_px: float) -> Array:
    return np.asarray(_length(cv2.morphologyEx(shifts, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))) > slack_px)


def _length(vectors: Array) -> Array:
    return np.asarray(cv2.magnitude(*cv2.split(vectors)))
