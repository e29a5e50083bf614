"""The render gate's table: a row for each camera."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from datafarm.admission.render.background import MARGIN_PX, Background, Patchy, disagreement, foreign_colour
from datafarm.admission.render.decoding import Onlooker, Video
from datafarm.admission.render.ground import Ground
from datafarm.admission.render.motion import Motion
from datafarm.admission.render.real import UNCOMPARED, Real, Recorded, without_leftovers
from datafarm.admission.render.shapes import Shapes
from datafarm.admission.render.tones import grown, tones
from datafarm.admission.render.truth import Sight, finger_links, prop_colours, sights, wholes
from datafarm.appearance.record import Appearance
from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import inverse
from datafarm.geometry.raster import rasterize
from datafarm.records import Array
from datafarm.rig import Rig
from datafarm.simulation.rollout import Rollout

WIDTH_PX = 320
"""Wider pictures are scaled down to this, so that bounds in pixels mean the same on every rig."""


@dataclass(frozen=True)
class Watched:
    """What one camera's video showed."""

    row: dict[str, float]
    props: set[int]
    plan: Patchy | None


class Inspection:
    def __init__(self, rig: Rig, rollout: Rollout, appearance: Appearance, recorded: Recorded) -> None:
        self._fitted, self._rig, self._rollout = rig, rig.varied(rollout.seed), rollout
        self._appearance, self._recorded, self._ground = appearance, recorded, Ground(rig.surface)

    def measure(self, videos: Mapping[str, Path]) -> pd.DataFrame:
        """A row for each of these cameras. What cannot be measured is left empty."""
        return self.table({key: self.watch(key, file) for key, file in videos.items()})

    def table(self, watched: Mapping[str, Watched]) -> pd.DataFrame:
        rows = []
        for key, own in watched.items():
            others = [each.plan for each in watched.values() if each.plan and each is not own]
            rows.append(
                {"camera": key, **own.row, "views_differ": disagreement(own.plan, others) if own.plan else None}
            )
        seen = set().union(*(each.props for each in watched.values()))
        return pd.DataFrame(rows).assign(props_unseen=len(wholes(self._rollout)) - len(seen))

    def sights(self, key: str) -> Iterable[Sight]:
        arm, screens, misfits = self._recorded.arm, self._recorded.screens.get(key), self._recorded.misfits.get(key)
        return sights(self._rig, self._camera(key), self._rollout, arm, screens, misfits)

    def watch(self, key: str, file: Path, onlooker: Onlooker | None = None) -> Watched:
        rig, rollout, camera, frames = self._rig, self._rollout, self._camera(key), len(self._rollout.state)
        colours = [prop_colours(rig, key, prop) * self._appearance.tint for prop in rollout.props]
        radii = [0.6 * camera.focal_px[0] * fmean(prop.shape.size_m) for prop in rollout.props]
        shapes = Shapes(
            [np.vstack([colours[part] for part in parts]) for parts in wholes(rollout)],
            [sum(radii[part] for part in parts) for parts in wholes(rollout)],
            rig.fps,
        )
        motion, background = (
            Motion(camera, self._ground, finger_links(rig), rig.fps),
            Background(camera, self._ground, frames, rig.fps),
        )
        video = Video(file, rig.cameras[key].size, rig.fps)
        pictures, count = video.pictures(camera.size, onlooker), 0
        for sight, picture in zip(self.sights(key), pictures, strict=False):
            shapes.see(picture, sight)
            motion.see(toned := tones(picture), sight)
            background.see(toned, sight)
            count += 1
        deque(pictures, maxlen=0)  # frames past the last state are counted too
        if not count:
            return Watched(video.row(frames), set(), None)
        usual = background.usual()
        of_shapes, props = shapes.row(usual if camera.fixed else None)
        row = video.row(frames) | of_shapes | motion.row() | background.row(usual) | UNCOMPARED
        plan, cover = usual, usual
        if camera.fixed:  # a wrist camera has no view in common with the real frames, and must agree with these
            where = self._ground.pixels(camera, inverse(camera.mount_from_camera))
            plan = cover = Patchy(usual.tones, usual.known & ~self._screened(key)).at(where)
            if key in self._recorded.frames:
                real = Real(self._fitted, key, camera, self._recorded, self._appearance)
                row |= real.likeness(usual)
                plan = without_leftovers(plan, real.unchanged(usual).at(where))
                cover = Patchy(usual.tones, usual.known & real.covered)
        row["foreign_colour"] = 0
        if asked := self._appearance.cover:
            palette = None if asked.even else np.multiply(asked.palette, self._appearance.tint)
            row["foreign_colour"] = foreign_colour(cover, palette)
        return Watched(row, props, plan)

    def _screened(self, key: str) -> Array:
        """Where a fixed camera does not see the surface that lies behind."""
        camera, screens = self._camera(key), self._recorded.screens.get(key)
        if screens is None:
            return np.zeros(camera.size[::-1], bool)
        return grown(rasterize(screens, inverse(camera.mount_from_camera)[None], camera).mask, MARGIN_PX)

    def _camera(self, key: str) -> Camera:
        camera = self._rig.cameras[key]
        scale = min(1, WIDTH_PX / camera.size[0])
        return camera.resized(round(scale * camera.size[0]), round(scale * camera.size[1]))
