"""The skin of a cloth."""

from dataclasses import replace

import cv2
import numpy as np

from datafarm.geometry.cloth import PIECES, triangles
from datafarm.geometry.mesh import Mesh
from datafarm.rendering.skin import Skin, corner_normals

TEXEL_M = 0.0006
PILE, BAND, HEM = 0.05, -0.22, -0.1
"""As shares of its colour: the deviation of the loops, and the shade of the woven bands and of the hem."""
BANDS, BAND_WIDTH, HEM_M = (0.1, 0.16), 0.014, 0.003
"""How far the bands lie from each end and how wide they are, as shares of its length."""
SIDE = len(triangles(PIECES))
"""Faces on each side."""


def terry(mesh: Mesh) -> Skin:
    """For one that the recording lacks."""
    corner, size = mesh.vertices[:, :2].min(axis=0), np.ptp(mesh.vertices[:, :2], axis=0)
    x, y = np.meshgrid(*(np.arange(0, side + TEXEL_M, TEXEL_M) for side in size))
    from_end, from_side = np.minimum(x, size[0] - x), np.minimum(y, size[1] - y)
    banded = np.any([np.abs(from_end / size[0] - at) < BAND_WIDTH for at in BANDS], axis=0)
    loops = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(x.shape), (0, 0), 1)
    shade = np.where(banded, BAND, PILE * loops / loops.std()) + HEM * (np.minimum(from_end, from_side) < HEM_M)
    detail = np.pad(cv2.GaussianBlur(shade, (0, 0), 0.7)[..., None] * mesh.part_colours[0], ((3, 0), (0, 0), (0, 0)))
    texels = (mesh.vertices[mesh.faces][..., :2] - corner) / TEXEL_M + (0, 3)
    return Skin(mesh, corner_normals(mesh), texels.astype(np.float32), detail.astype(np.float32))


def two_sided(skin: Skin, body: int) -> Skin:
    """The recording shows only its upper side, and the lower is taken to be alike."""
    faces, texels = np.flatnonzero(skin.mesh.face_body == body), skin.texels.copy()
    texels[faces[SIDE : 2 * SIDE]] = texels[faces[:SIDE]][:, [0, 2, 1]]
    return replace(skin, texels=texels)
