"""The light of a scene. Shadows and shading are factors on displayed values."""

import numpy as np

from datafarm.records import Array, Record, Vector3
from datafarm.rendering.directions import from_texels

TABLE_SIDE = 96
HARMONICS = 8
MOST_BLOCKED = 0.85
HIGHLIGHT_RAD = 0.2
UP = np.array([0.0, 0.0, 1.0])


def dimmed(blocked: Array) -> Array:
    """The factor on a displayed value when this share of the light is blocked. Displayed values go as its root."""
    return np.asarray(np.sqrt(1 - np.minimum(blocked, MOST_BLOCKED)))


class Lamp(Record):
    position: Vector3
    softness: float
    """The blur of a shadow's edge, per metre that its caster stands above it."""
    contact: float = 1.0
    """The share of that softness that is left for the lowest casters. Tubes and windows cast crisp edges close by."""
    share: float
    """Of the light that falls on the surface."""


class Finish(Record):
    """How a kind of surface answers the light."""

    shading: tuple[float, ...]
    """A weight for each of `Light.terms`."""
    gloss: float
    """The height of a highlight, in levels of 255."""


class Light(Record):
    focus: Vector3
    """The middle of the workspace, on the surface. Shading takes the lamps' directions from here."""
    lamps: tuple[Lamp, ...]

    @property
    def directions(self) -> Array:
        offsets = np.array([lamp.position for lamp in self.lamps]) - self.focus
        return np.asarray(offsets / np.linalg.norm(offsets, axis=1, keepdims=True))

    def terms(self, normals: Array) -> Array:
        """(..., terms) for unit normals: spherical harmonics, then how well each lamp is faced. All are 0 facing up."""

        def at(normals: Array) -> Array:
            x, y, z = np.moveaxis(normals, -1, 0)
            harmonics = np.stack([x, y, z, x * y, x * z, y * z, x * x - y * y, z * z], axis=-1)
            return np.concatenate([harmonics, 1 - (1 - np.maximum(normals @ self.directions.T, 0)) ** 2], axis=-1)

        return np.asarray(at(normals) - at(UP))

    def plain_finish(self, gloss: float = 0.0) -> Finish:
        """What the lamps alone suggest: a face that turns from one is as dark as its shadow."""
        shadows = -np.log(dimmed(np.array([lamp.share for lamp in self.lamps])))
        return Finish(shading=(0, 0, 0.1, *[0] * (HARMONICS - 3), *shadows), gloss=gloss)

    def shade(self, finish: Finish, normals: Array) -> Array:
        return np.asarray(np.exp(self.terms(normals) @ finish.shading))

    def highlight(self, mirrored: Array) -> Array:
        """From 0 to about 1, for the unit directions (..., 3) in which a surface mirrors the line of sight."""
        share, softness = np.array([(lamp.share, lamp.softness) for lamp in self.lamps]).T
        spread = HIGHLIGHT_RAD**2 + softness**2
        peaks = share / spread
        return np.asarray(np.exp((mirrored @ self.directions.T - 1) / spread) @ (peaks / max(peaks.max(), 1e-6)))

    def table(self, finish: Finish) -> Array:
        """(side, side, 2): the shade by normal and the highlight by mirrored direction, upside down."""
        directions = -from_texels(np.indices((TABLE_SIDE, TABLE_SIDE)).T, TABLE_SIDE)
        columns = [self.shade(finish, directions), finish.gloss * self.highlight(directions)]
        return np.stack(columns, axis=-1).astype(np.float32)
