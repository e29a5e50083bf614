"""Finds the arm as it really is, and in every frame the pixels that show nothing that moves."""

from dataclasses import dataclass

from datafarm.geometry.mesh import Mesh, join
from datafarm.records import Array
from datafarm.rendering.fitting.carving import absent_links, carve
from datafarm.rendering.fitting.footage import Footage, Take
from datafarm.rendering.fitting.masks import clear_weights, mover_masks
from datafarm.rendering.fitting.plates import rough_plate
from datafarm.rendering.fitting.screens import find_screens
from datafarm.rendering.skin import near_lens, rig_mesh


@dataclass(frozen=True)
class Survey:
    """Of one camera."""

    take: Take
    mesh: Mesh
    """All that it may draw but the props."""
    movers: Array
    clear: Array
    screens: list[Mesh]


@dataclass(frozen=True)
class Backdrop:
    picture: Array
    gains: Array
    """(frames, 3), by which each frame is brighter than the picture."""


def survey(footage: Footage) -> tuple[dict[str, Survey], Mesh]:
    """Each camera's survey, and the rig's mesh with what the real wrist carries."""
    model = rig_mesh(footage.rig)
    movers = {key: mover_masks(footage, take, model) for key, take in footage.takes.items()}
    fixed = {key: take for key, take in footage.takes.items() if take.camera.fixed}
    clear = {key: clear_weights(take, model, movers[key]) for key, take in fixed.items()}
    plates = {key: rough_plate(take, clear[key]) for key, take in fixed.items()}
    model = model.select(~absent_links(footage, model, plates)[model.face_body])
    screens = {key: find_screens(take, model, plates[key], clear[key]) for key, take in fixed.items()}
    before = {key: join([model, *screens[key]]) for key in fixed}
    scene = join(
        [
            model,
            *(mesh for arm in range(len(footage.robot.arms)) for mesh in carve(footage, before, plates, movers, arm)),
        ]
    )
    surveys = {}
    for key, take in footage.takes.items():
        # What was carved is mostly the wrist camera itself.
        own = model.select(~near_lens(model, footage.robot, take.camera))
        mesh = join([scene, *screens[key]]) if take.camera.fixed else own
        surveys[key] = Survey(take, mesh, movers[key], clear_weights(take, mesh, movers[key]), screens.get(key, []))
    return surveys, scene
