"""What rides on a wrist link but is missing from the robot's model: a camera, its bracket, a cable."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import ndimage, sparse

from datafarm.geometry.camera import Camera
from datafarm.geometry.mesh import Mesh
from datafarm.geometry.poses import inverse, transform
from datafarm.geometry.raster import rasterize
from datafarm.records import Array
from datafarm.rendering.fitting.footage import Footage, Take
from datafarm.rendering.fitting.pictures import brightness, grown, levels, unlike
from datafarm.rendering.skin import STILL

CELL, EXTENT, FINGERS = 1 / 220, 0.2, 0.07
"""As shares of the robot's reach: a voxel, how far they reach from the wrist, and the fingers' zone that has none."""
DIFFERENT = 22
"""Levels of 255 by which a pixel must differ from the plate to show something."""
DARKEST, FAR_M = 0.65, 99
NEAR_MISS = 0.7
SOLID_SHARES = (0.62, 0.7, 0.78, 0.86)
"""Of its views in which a voxel must show something. A cable that sways needs the least, and one camera the most."""
COST_OF_EXCESS = 2.5
"""Of covering a pixel that needs no cover, against covering one that does. From other sides, excess looks worse."""
LEAST_SHOWN, LEAST_VOXELS = 0.15, 60
REMOTENESS, AS_GOOD = 0.4, 0.08
"""What a voxel's merit loses by lying the whole extent from the hand, and the difference that does not count."""


def absent_links(footage: Footage, scene: Mesh, plates: Mapping[str, Array]) -> Array:
    """The model's accessories through which the plate is mostly seen: the real arm lacks them."""
    robot = footage.robot
    absent = robot.accessories & np.isin(np.arange(footage.links), scene.body)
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


def carve(
    footage: Footage, scenes: Mapping[str, Mesh], plates: Mapping[str, Array], movers: Mapping[str, Array], arm: int
) -> list[Mesh]:
    """No mesh, or one with a dark and a light part: the fewest voxels that explain what the model does not."""
    robot, cell_m = footage.robot, CELL * footage.reach_m
    wrist, half = robot.wrist(arm), round(EXTENT / CELL)
    links, scene = footage.rollout.link_poses[0], next(iter(scenes.values()))
    wrist_from_tool = inverse(links[wrist]) @ robot.tool_poses(links, arm)
    shape, corner = (2 * half + 1,) * 3, 0.4 * wrist_from_tool[:3, 3] - half * cell_m
    points = corner + cell_m * np.indices(shape).reshape(3, -1).T

    # Whatever rides here is near the hand, or near the lens of a wrist camera.
    hand = transform(
        inverse(links[wrist]),
        footage.placed(scene, 0)[robot.hand[scene.body] & np.isin(scene.body, robot.arms[arm].links)],
    )
    lenses = [camera.position for camera in footage.rig.cameras.values() if camera.mount == robot.links[wrist]]
    far = np.ones(shape, bool)
    far[tuple(np.clip(np.round((np.vstack([hand, *lenses]) - corner) / cell_m), 0, 2 * half).astype(int).T)] = False
    gap = ndimage.distance_transform_edt(far).ravel() / half
    behind_fingers = transform(inverse(wrist_from_tool), points)[:, 2] < -FINGERS * footage.reach_m
    views = [
        view for key in plates for view in _views(footage.takes[key], scenes[key], plates[key], movers[key], wrist)
    ]
    voxels = np.flatnonzero(behind_fingers & (gap < 0.7))
    voxels, colours, shares, fit = _occupied(views, points, voxels)
    merit, meshes = fit - gap[voxels] * REMOTENESS, []
    for least in SOLID_SHARES:
        kept = np.flatnonzero(shares > least)
        kept = kept[_needed(views[::2], points[voxels[kept]], merit[kept])]
        field, tone = np.zeros((2, *shape), np.float32)
        field.ravel()[voxels[kept]], tone.ravel()[voxels[kept]] = 1, brightness(colours[kept])
        if mesh := _attached_mesh(field, tone, near_hand=gap < 0.25):
            meshes.append(replace(mesh, vertices=corner + cell_m * mesh.vertices, body=mesh.body + wrist))
    return sorted(meshes, key=lambda mesh: -sum(view.gain(mesh) for view in views[1::2]))[:1]


def _attached_mesh(field: Array, tone: Array, near_hand: Array) -> Mesh | None:
    """Of the larger pieces that reach the hand. Vertices are in voxels, on body 0."""
    blurred = ndimage.gaussian_filter(field, 0.7)
    labels, count = ndimage.label(blurred > 0.3, np.ones((3, 3, 3)))
    attached = np.bincount(labels.ravel()[near_hand], minlength=count + 1) > 0
    solid = (labels > 0) & (attached & (np.bincount(labels.ravel()) >= LEAST_VOXELS))[labels]
    if not solid.any():
        return None
    vertices, faces = _surface(solid)
    tone = ndimage.gaussian_filter(tone, 0.7) / (blurred + 1e-6)
    tones = ndimage.map_coordinates(tone, vertices[faces].mean(axis=1).T, order=1)
    part = (tones > np.quantile(tones, [0.05, 0.95]).mean()).astype(np.int32)
    # What is thin is a cable, whose tone is mixed with the background's.
    thick = ndimage.binary_dilation(ndimage.binary_opening(solid, np.ones((3, 3, 3))), iterations=2)
    part *= ndimage.map_coordinates(thick, vertices[faces].mean(axis=1).T, order=0)
    greys = np.repeat(np.quantile(tones, [0.1, 0.9])[:, None], 3, axis=1)
    return Mesh(vertices, faces, np.zeros(len(vertices), np.int32), part, greys)


@dataclass(frozen=True)
class _View:
    """A frame against what the plate and the model would make of it. Its pictures are flattened."""

    camera: Camera
    camera_from_wrist: Array
    colours: Array
    expected: Array
    unexplained: Array
    """1 where the two differ, and `NEAR_MISS` beside that, since a thin cable is easily missed by a pixel."""
    limit_m: Array
    """The depth past which a pixel says nothing."""

    def pixels(self, points: Array) -> tuple[Array, Array]:
        """Which points it can judge, and their pixels."""
        local, (width, height) = transform(self.camera_from_wrist, points), self.camera.size
        x, y = np.round(self.camera.project(local)).astype(int).T
        inside = np.flatnonzero((x >= 0) & (y >= 0) & (x < width) & (y < height))
        pixels = (y * width + x)[inside]
        visible = local[inside, 2] < self.limit_m[pixels]
        return inside[visible], pixels[visible]

    def gain(self, mesh: Mesh) -> float:
        """How much better the frame is explained with this mesh on the wrist."""
        found = rasterize(mesh, np.tile(self.camera_from_wrist, (mesh.body[0] + 1, 1, 1)), self.camera)
        drawn = np.flatnonzero(found.mask)
        drawn = drawn[found.depth.ravel()[drawn] < self.limit_m[drawn]]
        shown, paint = self.unexplained[drawn], mesh.part_colours[mesh.part[found.face.ravel()[drawn]]]
        telling = _differs(paint, self.expected[drawn], self.limit_m[drawn] < FAR_M)
        return float((shown == 1).sum() - COST_OF_EXCESS * ((shown == 0) & telling).sum())


def _views(take: Take, scene: Mesh, plate: Array, movers: Array, wrist: int) -> Iterator[_View]:
    paints = np.unique(scene.part_colours.round(), axis=0, return_inverse=True)[1]
    by_face = np.append(np.where(scene.face_body == STILL, -1, paints[scene.part]), -1).astype(np.int16)
    shown, limits = [], []
    for index in range(len(take)):
        found = take.raster(scene, index)
        shown.append(by_face[found.face])
        limits.append(np.where(movers[index], 0, np.where(shown[-1] < 0, FAR_M, found.depth)).astype(np.float16))
    painted = [take.frames[::3][np.array(shown[::3]) == paint] for paint in range(paints.max() + 1)]
    colours = levels(np.array([np.median(pixels, axis=0) if len(pixels) else [0, 0, 0] for pixels in painted]))
    square = np.ones((2 * take.px(0.003) + 1,) * 2, np.uint8)
    for index, (frame, paint) in enumerate(zip(take.frames, shown, strict=True)):
        arm = paint >= 0
        expected = np.where(arm[..., None], colours[paint], plate)
        # The model's outlines are a pixel off, so beside them any mix of the two sides will do.
        edge = cv2.erode(paint, square) != cv2.dilate(paint, square)
        mixed = unlike(frame, np.clip(frame, cv2.erode(expected, square), cv2.dilate(expected, square))) < DIFFERENT
        unexplained = _differs(frame, expected, arm) & ~(edge & mixed)
        near_by = np.maximum(unexplained, NEAR_MISS * grown(unexplained, take.px(0.003))).astype(np.float16)
        pictures = frame.reshape(-1, 3), expected.reshape(-1, 3), near_by.ravel(), limits[index].ravel()
        yield _View(take.camera, inverse(take.base_from_camera[index]) @ take.poses[index, wrist], *pictures)


def _occupied(views: list[_View], points: Array, voxels: Array) -> tuple[Array, Array, Array, Array]:
    """The voxels that hide something in most views; their colours; that share; and how well one colour fits each."""
    hits, near, seen = np.zeros((3, len(points)))
    sums = np.zeros((len(points), 3))
    for number in np.random.default_rng(0).permutation(len(views)):
        view = views[number]
        judged, pixels = view.pixels(points[voxels])
        judged, hit = voxels[judged], view.unexplained[pixels] == 1
        seen[judged] += 1
        near[judged] += view.unexplained[pixels]
        hits[judged[hit]] += 1
        sums[judged[hit]] += view.colours[pixels[hit]]
        voxels = voxels[near[voxels] + 2.5 > 0.4 * seen[voxels]]
    voxels = voxels[hits[voxels] > LEAST_SHOWN * len(views)]
    hits, near, colours = hits[voxels], near[voxels], sums[voxels] / hits[voxels, None]

    misses, scatter = np.zeros((2, len(voxels)))
    for view in views:
        judged, pixels = view.pixels(points[voxels])
        shown = view.unexplained[pixels]
        # A white bracket cannot be seen against a white wall, so such views say little against it.
        telling = _differs(colours[judged], view.expected[pixels], view.limit_m[pixels] < FAR_M)
        misses[judged] += (1 - shown) * np.where(telling, 1, 0.2)
        scatter[judged] += (shown == 1) * np.minimum(unlike(colours[judged], view.colours[pixels]) / 60, 1)
    share = near / (near + misses + 1)
    solid = share > SOLID_SHARES[0]
    return voxels[solid], colours[solid], share[solid], (share - 0.3 * scatter / hits)[solid]


def _needed(views: list[_View], points: Array, merit: Array) -> Array:
    """Which points are often about the best on their line of sight. The others only lie in their shadow."""
    wins, tries = np.zeros((2, len(points)))
    for view in views:
        judged, pixels = view.pixels(points)
        best = np.full(view.camera.size[::-1], -9, np.float32)
        np.maximum.at(best.ravel(), pixels, merit[judged].astype(np.float32))
        wins[judged] += merit[judged] > best.ravel()[pixels] - AS_GOOD
        tries[judged] += 1
    return np.asarray(wins > 0.25 * tries)


def _differs(colour: Array, expected: Array, arm: Array) -> Array:
    """Whether a colour is more than the expected one in another light: a shadow, or on the arm any shading."""
    ratio = (brightness(colour) + 1) / (brightness(expected) + 1)
    relit = expected * np.clip(ratio, DARKEST, np.where(arm, np.float32(1.5), np.float32(1)))[..., None]
    return np.asarray(unlike(colour, relit) > np.minimum(DIFFERENT, 10 + 0.15 * brightness(expected)))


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
    rings = index.reshape(-1, 4)
    edges = sparse.csr_array((np.ones(rings.size), (rings.ravel(), np.roll(rings, 1, axis=1).ravel())))
    vertices = corners - 1.5
    for step in (0.6, -0.5) * 10:  # Taubin's smoothing, which leaves a thin cable its thickness
        vertices += step * (edges @ vertices / edges.sum(axis=1)[:, None] - vertices)
    return vertices, faces.astype(np.int32)
