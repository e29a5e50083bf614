"""Carries a hand's cut-out along with the model's links, and into the light that falls on them."""

import cv2
import numpy as np

from datafarm.geometry.camera import Camera
from datafarm.geometry.raster import Raster, project
from datafarm.kernels import inlined, kernel
from datafarm.records import Array
from datafarm.rendering.backdrops import sampled
from datafarm.rendering.cutout import FAR, LIGHT_SIDE, REACH, Cutout, closeness, light_on, map_lens
from datafarm.rendering.relief import Relief
from datafarm.rendering.shading import Painter
from datafarm.rendering.skin import Skin

UNMOVED_PX = 0.1


class Hand:
    def __init__(self, cutout: Cutout, skin: Skin, camera: Camera, finishes: Array, tables: Array) -> None:
        self._camera, self._mesh, self._lens = camera, skin.mesh, map_lens(camera)
        self._model = Painter(skin, camera, finishes, tables)
        """Drawn where the cut-out will not do."""
        small = camera.resized(2 * LIGHT_SIDE, 2 * -(-LIGHT_SIDE * camera.size[1] // camera.size[0]))
        self._sketch = Painter(skin, small, finishes, tables)
        """Drawn for its light alone."""
        self._as_cut = Relief.of(skin.mesh, cutout.poses, self._lens)
        self._known = cv2.resize(cutout.known / np.float32(255), self._lens.camera.size)
        alpha = cutout.picture[..., 3:].astype(np.float32)
        self._unlit = np.dstack([cutout.picture[..., :3] * alpha / 255 / cutout.light[..., None], alpha])
        self._shown: Array | None = None

    def pose(self, camera_from_link: Array) -> None:
        camera, (width, _) = self._camera, self._lens.camera.size
        points = project(self._mesh.vertices, self._mesh.body, camera_from_link, camera)[:, :2]
        points = np.clip(points, 0, camera.size)
        if self._shown is not None and np.abs(points - self._shown).max() < UNMOVED_PX:
            return
        self._shown, relief = points, Relief.of(self._mesh, camera_from_link, self._lens)
        there, shift_px, share = relief.found_in(self._as_cut)
        share *= sampled(self._known, there) * closeness(shift_px / width / FAR) * (relief.gap_px < REACH * width)
        way = cv2.resize(there - self._lens.pixels, camera.size)
        self._share, self._nearness = (cv2.resize(each, camera.size) for each in (share, relief.nearness))
        self._cut = _carried(self._unlit, way, self._unlit.shape[1] / width, self._share)
        self._model.pose(camera_from_link, self._share < 1 - 0.5 / 255)
        self._sketch.pose(camera_from_link)

    def lay(self, layer: Array, found: Raster, poses: Array, base_from_camera: Array) -> None:
        """Into an RGBA layer, whose raster says what is in front of it."""
        light = light_on(self._sketch.paint(poses, base_from_camera, {}), self._camera.size)
        drawn = self._model.paint(poses, base_from_camera, {})
        _lay(layer, found.nearness, self._cut, light, drawn, self._share, self._nearness)


@kernel
def _carried(unlit: Array, way: Array, way_scale: float, share: Array) -> Array:
    """Bicubic, and times the share. A library's would also work on the many pixels that have none."""
    cut = np.zeros((*share.shape, 4), np.float32)
    height, width = unlit.shape[:2]
    wider, higher = width / share.shape[1], height / share.shape[0]
    for y in range(share.shape[0]):
        for x in range(share.shape[1]):
            if share[y, x] <= 0:
                continue
            across = min(max((x + 0.5) * wider - 0.5 + way_scale * way[y, x, 0], 0), width - 1)
            down = min(max((y + 0.5) * higher - 0.5 + way_scale * way[y, x, 1], 0), height - 1)
            left, top = int(across), int(down)
            by_column, by_row = _cubic(np.float32(across - left)), _cubic(np.float32(down - top))
            red = green = blue = alpha = np.float32(0)
            for i in range(4):
                row = np.uint32(min(max(top + i - 1, 0), height - 1))
                for j in range(4):
                    column, weight = np.uint32(min(max(left + j - 1, 0), width - 1)), by_row[i] * by_column[j]
                    red, green = red + weight * unlit[row, column, 0], green + weight * unlit[row, column, 1]
                    blue, alpha = blue + weight * unlit[row, column, 2], alpha + weight * unlit[row, column, 3]
            cut[y, x, 0], cut[y, x, 1] = share[y, x] * red, share[y, x] * green
            cut[y, x, 2], cut[y, x, 3] = share[y, x] * blue, share[y, x] * alpha
    return cut


@inlined
def _cubic(past: np.float32) -> tuple[np.float32, ...]:
    """OpenCV's weights of the four pixels around a point."""
    a, before = np.float32(-0.75), np.float32(1) - past
    first, last = a * past * before * before, a * before * past * past
    ease = past * past * (np.float32(3) - past - past)
    return first, np.float32(1) - ease - last, ease - first, last


@kernel
def _lay(layer: Array, behind: Array, cut: Array, light: Array, drawn: Array, share: Array, nearness: Array) -> None:
    zero, one, top = np.float32(0), np.float32(1), np.float32(255)
    for y in range(layer.shape[0]):
        for x in range(layer.shape[1]):
            if cut[y, x, 3] < 0.5 and not drawn[y, x, 3]:
                continue
            near, modelled = nearness[y, x], one - share[y, x]
            clear = (near > behind[2 * y, 2 * x]) + (near > behind[2 * y, 2 * x + 1])
            shown = np.float32(
                0.25 * (clear + (near > behind[2 * y + 1, 2 * x]) + (near > behind[2 * y + 1, 2 * x + 1]))
            )
            alpha = shown * min(max(cut[y, x, 3], zero) + modelled * drawn[y, x, 3], top)
            for channel in range(4):
                lit = max(cut[y, x, channel] * (light[y, x] if channel < 3 else one), zero)
                own = shown * min(lit + modelled * drawn[y, x, channel], top)
                layer[y, x, channel] = min(own + (one - alpha / top) * layer[y, x, channel] + np.float32(0.5), top)
