"""What rides on the wrist link but is missing from the robot's model: a camera, its bracket, a cable."""

from collections.abc import Iterator, Mapping

import numpy as np
import trimesh
from scipy import ndimage

from datafarm.geometry.mesh import Mesh
from datafarm.geometry.poses import inverse, transform
from datafarm.records import Array
from datafarm.rendering.fitting.footage import Footage
from datafarm.rendering.fitting.pictures import brightness, grown, unlike
from datafarm.rendering.skin import STILL, accessories

CELL, EXTENT, FINGERS = 1 / 220, 0.2, 0.07
"""As shares of the robot's reach: a voxel, how far they reach from the wrist, and the fingers' zone that has none."""
DIFFERENT = 22
"""Levels of 255 by which a pixel must differ from the plate to show something."""
SOLID = 0.72
"""The share of its views in which a voxel must show something."""
LEAST_VOXELS = 60


def absent_links(footage: Footage, scene: Mesh, plates: Mapping[str, Array]) -> Array:
    """The model's accessories through which the plate is mostly seen: the real arm lacks them."""
    robot = footage.robot
    absent = accessories(robot) & np.isin(np.arange(footage.links), scene.body)
    bare = scene.select(~absent[scene.face_body])
    empty, total = np.zeros(footage.links), np.zeros(footage.links)
    for key, plate in plates.items() if absent.any() else ():
        take = footage.takes[key]
        for index in range(0, len(take), 3):
            bodies = take.raster(scene, index).bodies(scene)
            own = (bodies > STILL) & ~grown(take.raster(bare, index).mask, 1)
            total += np.bincount(bodies[own], minlength=footage.links)
            empty += np.bincount(bodies[own], unlike(take.frames[index][own], plate[own]) < DIFFERENT, footage.links)
    return np.asarray(absent & (empty > 0.3 * total))


def carve(footage: Footage, scene: Mesh, plates: Mapping[str, Array], movers: Mapping[str, Array]) -> list[Mesh]:
    """No mesh, or one with a dark and a light part: the voxels that hide the plate in nearly every view."""
    robot, cell_m = footage.robot, CELL * footage.reach_m
    wrist = robot.links.index(robot.description.wrist_link)
    links = footage.rollout.link_poses[0]
    wrist_from_base = inverse(links[wrist])
    tool_from_wrist = inverse(wrist_from_base @ robot.tool_poses(links))
    hand = transform(wrist_from_base, footage.placed(scene, 0)[robot.hand[scene.body]])
    half = round(EXTENT / CELL)
    shape, corner = (2 * half + 1,) * 3, inverse(tool_from_wrist)[:3, 3] * 0.4 - half * cell_m
    points = (corner + cell_m * np.indices(shape).reshape(3, -1).T).astype(np.float32)
    model = np.zeros(shape, bool)
    model[tuple(np.clip(np.round((hand - corner) / cell_m), 0, 2 * half).astype(int).T)] = True
    gap = ndimage.distance_transform_edt(~model)
    live = np.flatnonzero(
        (transform(tool_from_wrist, points)[:, 2] < -FINGERS * footage.reach_m) & (gap.ravel() < 0.75 * half)
    )

    def views() -> Iterator[tuple[Array, Array, Array]]:
        """For each view: the live voxels that it can judge, their colours, and the plate's behind them."""
        for index in np.random.default_rng(0).permutation(len(footage.exact)):
            for key, plate in plates.items():
                take = footage.takes[key]
                found = take.raster(scene, index)
                blocked = grown(found.bodies(scene) > STILL, 1) | movers[key][index]
                local = transform(inverse(take.base_from_camera[index]) @ take.poses[index, wrist], points[live])
                x, y = np.round(take.camera.project(local)).astype(int).T
                usable = np.flatnonzero((x >= 0) & (y >= 0) & (x < plate.shape[1]) & (y < plate.shape[0]))
                usable = usable[~blocked[y[usable], x[usable]]]
                x, y = x[usable], y[usable]
                yield live[usable], take.frames[index, y, x], plate[y, x]

    hits, seen, sums = np.zeros(len(points)), np.zeros(len(points)), np.zeros((len(points), 3))
    for voxels, colour, behind in views():
        differs = _differs(colour, behind)
        seen[voxels] += 1
        hits[voxels] += differs
        sums[voxels[differs]] += colour[differs]
        live = live[hits[live] + 4 > 0.45 * seen[live]]
    colours = sums / np.maximum(hits, 1)[:, None]

    # A white bracket cannot be seen against a white wall, so such views say nothing against it.
    for voxels, colour, behind in views():
        seen[voxels] -= 0.8 * (~_differs(colour, behind) & (unlike(colours[voxels], behind) < 2 * DIFFERENT))
    share = (hits / (seen + 0.02 * len(plates) * len(footage.exact) + 1e-9)).reshape(shape)

    solid = ndimage.gaussian_filter(share, 0.6) > SOLID
    labels, count = ndimage.label(solid, np.ones((3, 3, 3)))
    sizes = np.bincount(labels.ravel())
    attached = np.bincount(labels[gap < 0.3 * half], minlength=count + 1) > 0
    solid &= (attached & (sizes >= LEAST_VOXELS))[labels]
    if not solid.any():
        return []
    vertices, faces = _surface(solid)
    tone = ndimage.gaussian_filter(brightness(colours).reshape(shape) * solid, 1) / (
        ndimage.gaussian_filter(solid.astype(np.float32), 1) + 1e-6
    )
    tones = ndimage.map_coordinates(tone, vertices[faces].mean(axis=1).T, order=1)
    part = (tones > np.quantile(tones, [0.05, 0.95]).mean()).astype(np.int32)
    greys = np.repeat(np.quantile(tones, [0.1, 0.9])[:, None], 3, axis=1)
    return [Mesh(corner + cell_m * vertices, faces, np.full(len(vertices), wrist, np.int32), part, greys)]


def _differs(colour: Array, behind: Array) -> Array:
    return np.asarray(unlike(colour, behind) > np.minimum(DIFFERENT, 8 + 0.2 * brightness(behind)))


def _surface(solid: Array) -> tuple[Array, Array]:
    """The voxels' outer faces, smoothed. Vertices are in voxels."""
    padded, quads = np.pad(solid, 1).astype(np.int8), []
    for axis in range(3):
        across, along = np.eye(3, dtype=int)[[(axis + 1) % 3, (axis + 2) % 3]]
        square = np.array([0 * across, across, across + along, along]) + np.eye(3, dtype=int)[axis]
        steps = np.diff(padded, axis=axis)
        quads += [np.argwhere(steps == -1)[:, None] + square, np.argwhere(steps == 1)[:, None] + square[::-1]]
    corners, index = np.unique(np.vstack(quads).reshape(-1, 3), axis=0, return_inverse=True)
    faces = index.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    mesh = trimesh.Trimesh(corners - 1.5, faces, process=False)
    trimesh.smoothing.filter_taubin(mesh, 0.6, 0.55, iterations=24)
    return np.array(mesh.vertices), faces.astype(np.int32)
