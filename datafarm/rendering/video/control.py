"""What steers the model through a chunk: the edges of the untextured rollout, and words for what it shows."""

import numpy as np

from datafarm.appearance.record import Appearance
from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import Mesh
from datafarm.geometry.raster import rasterize
from datafarm.records import Array
from datafarm.rendering.skin import unit
from datafarm.simulation.rollout import Rollout

CREASE_RAD, STEP = np.radians(40), 0.03
"""An edge is a fold this sharp, or a jump of this share of the depth."""
MOVED = 0.005
"""In metres, or in a rotation's entries."""
NEGATIVE = (
    "cartoon, illustration, line drawing, CGI, text, subtitles, watermark, people, human hands, extra robot arms, "
    "extra objects, morphing, flicker, camera shake, scene cuts, blur, overexposure"
)


def edges(mesh: Mesh, camera_from_body: Array, camera: Camera, seamless: Array) -> tuple[Array, Array]:
    """White on black, and the bodies that are in view. No line is drawn between those of one `seamless` number."""
    found = rasterize(mesh, camera_from_body, camera)
    bodies, normals = np.append(seamless, -1)[found.bodies(mesh)], unit(mesh.face_vectors[found.face])
    lines = np.zeros(bodies.shape, bool)
    for here, beside in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        near = found.nearness[here], found.nearness[beside]
        folded = (normals[here] * normals[beside]).sum(axis=2) < np.cos(CREASE_RAD)
        lines[here] |= (bodies[here] != bodies[beside]) | folded | (np.abs(near[0] - near[1]) > STEP * near[0])
    return np.repeat(255 * lines.view(np.uint8)[..., None], 3, axis=2), np.unique(bodies)


def prompt(chunk: Rollout, in_view: set[int], cameras: int, appearance: Appearance, arms: int = 1) -> str:
    """Never the task, or a prop that is out of view: a model draws what it is told of, and too early."""
    links, travel = chunk.link_poses.shape[1], np.ptp(chunk.prop_poses, axis=0).max(axis=(1, 2))
    shown = [(prop.family, travel[at] > MOVED) for at, prop in enumerate(chunk.props) if links + at in in_view]
    moving = dict.fromkeys(name for name, moves in shown if moves)
    resting = dict.fromkeys(name for name, _ in shown if name not in moving)
    sentences = [
        f"A split screen of {cameras} synchronized real cameras that film" if cameras > 1 else "A real camera films",
        f"{'one robot arm' if arms == 1 else 'two robot arms'} at a table, exactly as in the reference picture.",
        *(f"The arm moves the {name}." for name in moving),
        *(f"The {name} stays where it is." for name in resting),
        *[f"The scene: {appearance.text}."]
        * (not appearance.original and not (appearance.cover and appearance.cover.picture)),
        "Photographic, sharp, steady light, one continuous shot.",
    ]
    return " ".join(sentences)
