"""Draws one simulated state after another, in every camera."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from datafarm.geometry.mesh import Mesh, join, shape_mesh
from datafarm.geometry.poses import transform
from datafarm.records import Array
from datafarm.rendering.easel import Easel, Shot
from datafarm.rendering.light import dimmed
from datafarm.rendering.looks import Settings
from datafarm.rendering.shadows import Window, blocked
from datafarm.rendering.skin import STILL, Skin, joined
from datafarm.rig import Rig
from datafarm.simulation.bodies import Bodies
from datafarm.simulation.rollout import Prop, Rollout

PROP_CELLS, LEVEL_M = 96, 0.003


def casters(arm: Mesh, props: Sequence[Prop], links: int) -> Mesh:
    return join([arm, *(shape_mesh(prop.shape, links + index, edge_m=0.15) for index, prop in enumerate(props))])


def in_pieces(skin: Skin, rollout: Rollout) -> Skin:
    """With its cloths on their pieces, and the bars of its displays."""
    bodies = Bodies(rollout.at([0]))
    return joined([replace(skin, mesh=bodies.bent(skin.mesh)), *map(Skin.plain, bodies.bars())])


def film(
    rig: Rig, settings: Settings, arm_caster: Mesh, shots: Mapping[str, Shot], rollout: Rollout
) -> Iterator[dict[str, Array]]:
    """The pictures of a rollout in the cameras of `rig`, which is the episode's own."""
    rng = np.random.default_rng([rollout.seed, 0xF17])
    easels = {key: Easel(rig, key, shot, settings, rng) for key, shot in shots.items()}
    links, lamps = rollout.link_poses.shape[1], settings.light.lamps
    bodies = Bodies(rollout)
    caster, states = bodies.bent(casters(arm_caster, rollout.props, links)), bodies.poses
    wholes = np.array([prop.family for prop in rollout.props])
    # A part that lies flat on another is within the depth at which that one would still shade it. Which is the lower
    # is settled once, or the shadows of parts that are level would flicker.
    heights = rollout.prop_poses[0, :, 2, 3]
    under = (wholes == wholes[:, None]) & (heights <= heights[:, None] + LEVEL_M)
    above = [caster.faces[~each[bodies.owners[caster.face_body]]] for each in np.pad(under, ((0, 0), (links, 0)))]
    for frame, poses in enumerate(states):
        link_poses, prop_poses = poses[:links], rollout.prop_poses[frame]
        neighbour = states[min(abs(frame - 1), len(states) - 1)] if rollout.consecutive else poses
        vertices = transform(poses[caster.body], caster.vertices)
        windows = {}
        for index, prop in enumerate(rollout.props):
            window = lit_level(prop, prop_poses[index])
            windows[links + index] = window, dimmed(blocked(vertices, above[index], lamps, window))
        pictures = {}
        for key, easel in easels.items():
            easel.aim(link_poses)
            window = easel.ground.window
            windows[STILL] = window, easel.ground.shadow(blocked(vertices, caster.faces, lamps, window))
            pictures[key] = easel.draw(poses, neighbour, windows, bodies.owners)
        yield pictures


def lit_level(prop: Prop, base_from_prop: Array) -> Window:
    """The plane on which shadows are taken to fall on a prop: its top, or a dish's floor."""
    half_height = np.abs(base_from_prop[2, :3]) @ prop.shape.size_m / 2
    # At a cup's floor, the cup that it sinks into would suddenly darken all of it.
    floored = prop.shape.kind in ("dish", "bin") and base_from_prop[2, 2] > 0.5
    rise = prop.shape.floor_m - half_height if floored else half_height
    return Window(base_from_prop[:3, 3] + [0, 0, rise], 1.3 * float(np.linalg.norm(prop.shape.size_m)), PROP_CELLS)
