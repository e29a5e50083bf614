"""One camera's footage, and that camera as a block of unknowns."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from datafarm.geometry.camera import BASE, Camera
from datafarm.geometry.poses import inverse
from datafarm.grounding.arm import Arm
from datafarm.grounding.footage import Footage
from datafarm.grounding.hints import Lens
from datafarm.grounding.solver import Term, Values, prior
from datafarm.records import Array

POSITION, FOCAL, ASPECT, LAG = slice(3, 6), 6, 7, 11
"""A camera's block: rotation vector, position, log of fx over the width, log of fy over fx, the centre's offset
as a share of the width, distortion, and the seconds by which its video trails the state."""
SENSOR_RATIOS = np.array([4 / 3, 16 / 9])
KNOWN_LENS = 0.001
"""How closely the user's intrinsics are held, in a block's units."""


@dataclass(frozen=True)
class View:
    key: str
    footage: Footage
    mount: str
    lens: Lens | None = None

    @property
    def block(self) -> str:
        return f"camera {self.key}"

    @property
    def fixed(self) -> bool:
        return self.mount == BASE

    def camera(self, values: Values) -> Camera:
        """At the footage's size."""
        block, (width, height) = values[self.block], self.footage.size
        focal, aspect, right, down, distortion, lag_s = block[FOCAL:].tolist()
        return Camera(
            mount=self.mount,
            rotation=block[:3].tolist(),
            position=block[POSITION].tolist(),
            size=(width, height),
            focal_px=(width * np.exp(np.clip(focal, -3, 3)), width * np.exp(np.clip(focal + aspect, -3, 3))),
            centre_px=((width - 1) / 2 + right * width, (height - 1) / 2 + down * width),
            distortion=distortion,
            lag_s=lag_s,
        )

    def link_poses(self, arm: Arm, values: Values, frames: Array) -> Array:
        """`base_from_link` as these frames show it."""
        return arm.link_poses(values, self.footage.rows[frames] - values[self.block][LAG] * arm.fps)

    def camera_from_links(self, arm: Arm, values: Values, frames: Array) -> Array:
        """(frames, links, 4, 4). Link 0 is the base frame."""
        links = self.link_poses(arm, values, frames)
        return np.asarray(inverse(arm.robot.camera_poses(self.camera(values), links))[:, None] @ links)

    @property
    def known_focal(self) -> float | None:
        """In picture widths."""
        return self.lens.focal_px[0] / self.footage.full_size[0] if self.lens else None

    @property
    def aspects(self) -> list[float]:
        """Likely logs of fy over fx. A picture of no sensor's shape was either cropped or stretched to it."""
        if self.lens:
            return [float(np.log(self.lens.focal_px[1] / self.lens.focal_px[0]))]
        nearest = float(self._stretches[np.abs(self._stretches).argmin()])
        return [0.0, nearest] if 0.015 < abs(nearest) < 0.3 else [0.0]

    @property
    def _stretches(self) -> Array:
        return np.asarray(np.log(SENSOR_RATIOS * self.footage.full_size[1] / self.footage.full_size[0]))

    def prior(self, aspect: float, slack: float = 1.0) -> Term:
        """What holds of most lenses. Little slack keeps a rough fit from bending the lens to its mistakes."""
        mean = np.array([*[0] * 7, aspect, 0, 0, 0, 0])
        # A picture of a sensor's shape has square pixels. Any other was cropped or stretched to within a row or two.
        uneven = 0.0005 if np.abs(self._stretches).min() < 0.002 else 0.003
        deviation = np.array(
            [*[np.inf] * 6, 0.7, *np.array([uneven, 0.008, 0.008, 0.08]) * slack, 0.08 * np.sqrt(slack)]
        )
        if lens := self.lens:
            width, middle = self.footage.full_size[0], (np.array(self.footage.full_size) - 1) / 2
            centre = (lens.centre_px - middle) / width if lens.centre_px else [None, None]
            for slot, value in enumerate([np.log(lens.focal_px[0] / width), aspect, *centre, lens.distortion], FOCAL):
                if value is not None:
                    mean[slot], deviation[slot] = value, KNOWN_LENS
        return prior(self.block, mean, deviation)

    def nearest_aspect(self, fitted: float) -> float:
        return min(self.aspects, key=lambda aspect: abs(aspect - fitted))

    def nearest_prior(self, values: Values) -> Term:
        return self.prior(self.nearest_aspect(values[self.block][ASPECT]))


def camera_block(rotation: Array, position: Array, log_focal: float) -> Array:
    return np.array([*Rotation.from_matrix(rotation).as_rotvec(), *position, log_focal, 0, 0, 0, 0, 0])


def block_of(camera: Camera) -> Array:
    (fx, fy), width = camera.focal_px, camera.size[0]
    centre = (camera.centre_px - (np.array(camera.size) - 1) / 2) / width
    lens = np.log(fx / width), np.log(fy / fx), *centre, camera.distortion, camera.lag_s
    return np.array([*camera.rotation, *camera.position, *lens])


def _looking(direction: Array, up: Array, roll: float) -> Array:
    """The rotation of a camera that looks along a direction, turned by `roll` from upright."""
    ahead = direction / np.linalg.norm(direction)
    x, y, z = ahead
    right = np.array([y * up[2] - z * up[1], z * up[0] - x * up[2], x * up[1] - y * up[0]]) + 1e-9
    right /= np.linalg.norm(right)
    down = np.array([y * right[2] - z * right[1], z * right[0] - x * right[2], x * right[1] - y * right[0]])
    cos, sin = np.cos(roll), np.sin(roll)
    return np.column_stack([cos * right + sin * down, cos * down - sin * right, ahead])


def orbiting(target: Array, up: Array, orbit: Array, scale_m: float) -> tuple[Array, Array, float]:
    """The rotation, position and focal length (in picture widths) of a camera that has a target in view.

    An orbit is: azimuth, elevation, roll, where the target shows (x, y), log zoom, log focal length. Zoom is how
    large `scale_m` looks at the target, which pictures settle even where they cannot tell distance from lens.
    """
    azimuth, elevation, roll, x, y, zoom, log_focal = orbit
    focal = np.exp(min(max(log_focal, -1.2), 0.8))
    away = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
    rotation = _looking(-away * [1, 1, up[2]], up * np.sign(np.cos(elevation)), roll)
    return rotation, target - rotation @ [x, y, focal] * scale_m / np.exp(zoom), focal
