"""A display's digits, as bars on its upper face. A bar that is not lit is sunk into the display."""

import numpy as np
import trimesh

from datafarm.geometry.mesh import Mesh, join, one_part
from datafarm.geometry.poses import pose
from datafarm.geometry.shapes import Shape
from datafarm.records import Array

PLACES, BARS = 3, 7
_DIGITS = ("abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg")
GLYPHS = dict(zip("0123456789", _DIGITS, strict=True)) | {" ": "", "-": "g"}
CENTRES = np.array([(0, 1), (1, 0.5), (1, -0.5), (0, -1), (-1, -0.5), (-1, 0.5), (0, 0)])
"""Of bars a to g, in a digit's half width and half height."""
STROKE, PROUD_M = 0.15, 0.0002
"""A bar's width, as a share of the display's height, and how far it stands out."""
INK = (235, 250, 245)


def bars(shape: Shape, first_body: int) -> Mesh:
    """Each on a body of its own. The number runs along y, and is upright to one who looks along -x."""
    height, width, thickness = shape.size_m
    half, stroke = np.array([0.27 * width / PLACES, 0.33 * height]), STROKE * height
    meshes: list[Mesh] = []
    for place, bar in np.ndindex(PLACES, BARS):
        right, up = CENTRES[bar] * half
        size = (half[1] + stroke, stroke) if CENTRES[bar, 0] else (stroke, 2 * half[0] + stroke)
        centre = (-up, right + (place - (PLACES - 1) / 2) * 0.94 * width / PLACES, thickness / 2)
        solid = trimesh.creation.box((*size, 2 * PROUD_M)).apply_translation(centre)
        meshes.append(one_part(solid.vertices, solid.faces, first_body + len(meshes), INK))
    return join(meshes)


def lit(grams: float) -> Array:
    """(PLACES * BARS,). A load that has too many digits shows as dashes."""
    text = f"{max(round(grams), 0):{PLACES}}"
    return np.array(
        [bar in GLYPHS[digit] for digit in (text if len(text) == PLACES else "-" * PLACES) for bar in "abcdefg"]
    )


def bar_poses(shape: Shape, grams: Array) -> Array:
    """(frames, bars, 4, 4), in the display's frame."""
    sunk = ~np.array([lit(each) for each in grams])
    return pose(np.eye(3), sunk[..., None] * np.array([0, 0, -shape.size_m[2] / 2]))
