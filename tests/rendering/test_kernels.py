"""The renderer's compiled loops, each against the same thing in plain NumPy or OpenCV."""

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

from datafarm.geometry.camera import BASE, Camera
from datafarm.geometry.mesh import join, shape_mesh
from datafarm.geometry.poses import inverse, pose, transform
from datafarm.geometry.raster import fill, rasterize
from datafarm.geometry.shapes import Shape
from datafarm.rendering.backdrops import Dome, Panorama, sampled, stretched
from datafarm.rendering.directions import to_texels
from datafarm.rendering.encoding import FINE_CRF, decode, encode
from datafarm.rendering.ground import PLANE_CELLS, Ground
from datafarm.rendering.hand import _carried
from datafarm.rendering.light import TABLE_SIDE, Lamp, Light
from datafarm.rendering.sampling import ACROSS, DOWN, FOUR
from datafarm.rendering.shading import SEE_THROUGH, Painter
from datafarm.rendering.shadows import BLURS, CONTACT_M, MOST_STRETCH, Window, blocked
from datafarm.rendering.skin import Skin, corner_normals, unit

SEEDS = st.integers(0, 9999)
CAMERA = Camera(
    mount=BASE, position=(0, 0, 0), rotation=(0, 0, 0), size=(91, 70), focal_px=(150, 160), centre_px=(44, 36)
)
LIGHT = Light(
    focus=(0, 0, 0),
    lamps=(
        Lamp(position=(0.3, -0.2, 1), softness=0.1, contact=0.5, share=0.4),
        Lamp(position=(0, 0, 2), softness=0.5, share=0.2),
    ),
)
DOME = Dome(eye=(0, 0, 0.2), floor_m=0, radius_m=1)


def smooth(rng, shape, low, high):
    return cv2.resize(rng.uniform(low, high, (5, 5, *shape[2:])).astype(np.float32), shape[1::-1])


def looking_down(rng, height_m):
    turn = Rotation.from_rotvec(rng.uniform(-0.15, 0.15, 3)) * Rotation.from_euler("x", np.pi)
    return pose(turn.as_matrix(), (0, 0, height_m))


def at(picture, places):
    return map_coordinates(picture, places.T[::-1], order=1, mode="nearest")


def plain_paint(skin, poses, eye, finishes, tables, window, shadow):
    """Every one of a pixel's four samples."""
    fine, mesh = CAMERA.resized(2 * CAMERA.size[0], 2 * CAMERA.size[1]), skin.mesh
    found = rasterize(mesh, inverse(eye) @ poses, fine)
    shown = found.mask & (finishes[found.bodies(mesh)] != SEE_THROUGH)
    faces, rays = found.face[shown], fine.rays(fine.pixels())[shown]
    bodies, points = mesh.face_body[faces], transform(eye, rays * found.depth[shown, None])
    a, b, c = transform(poses[bodies, None], mesh.vertices[mesh.faces[faces]]).swapaxes(0, 1)
    weights = (np.linalg.pinv(np.dstack([b - a, c - a])) @ (points - a)[..., None])[..., 0]
    weights = np.column_stack([1 - weights.sum(axis=1), weights])[..., None]
    normals = unit(np.einsum("nij,nj->ni", poses[bodies, :3, :3], (weights * skin.normals[faces]).sum(axis=1)))
    sight = unit(rays @ eye[:3, :3].T)
    mirrored = sight - 2 * (sight * normals).sum(axis=1, keepdims=True) * normals
    down = np.outer(finishes[bodies], (0, TABLE_SIDE))
    lit = np.where(bodies == 1, 1 + (at(shadow, window.cells(points)) - 1) * (0.75 + 0.25 * normals[:, 2]), 1)
    shade = lit * at(tables[..., 0], to_texels(-normals, TABLE_SIDE) + down)
    gloss = lit**2 * at(tables[..., 1], to_texels(-mirrored, TABLE_SIDE) + down)
    detail = np.column_stack(
        [at(plane, (weights * skin.texels[faces]).sum(axis=1)) for plane in cv2.split(skin.detail)]
    )
    colours = (shade[:, None] * (mesh.part_colours[mesh.part[faces]] + detail) + gloss[:, None]).clip(0, 255)
    layer = np.zeros((*shown.shape, 4))
    layer[shown] = np.column_stack([colours, np.full(len(colours), 255)])
    return layer


@settings(max_examples=10)
@given(SEEDS, st.sampled_from([0.06, 0.25]))
def test_painting_agrees_with_shading_every_sample(seed, height_m):
    rng = np.random.default_rng(seed)
    kinds = [("sphere", 0.03), ("box", 0.025), ("box", 0.01)]
    mesh = join(
        [shape_mesh(Shape(kind=k, size_m=(s,) * 3), n, rng.uniform(60, 200, 3)) for n, (k, s) in enumerate(kinds)]
    )
    texels = (16 + 600 * mesh.vertices[mesh.faces][..., :2]).astype(np.float32)
    skin = Skin(mesh, corner_normals(mesh), texels, smooth(rng, (32, 32, 3), -30, 30))
    poses = pose(Rotation.random(3, rng=rng).as_matrix(), [(0.015, 0, 0), (-0.01, 0, 0), (0, 0.008, 0.02)])
    eye, finishes = looking_down(rng, height_m), np.array([1, 0, SEE_THROUGH])
    tables = np.vstack([LIGHT.table(LIGHT.plain_finish(gloss)) for gloss in (0, 40)])
    window, shadow = Window(np.zeros(3), 0.08, 32), smooth(rng, (32, 32), 0.5, 1)

    painter = Painter(skin, CAMERA, finishes, tables)
    painter.pose(inverse(eye) @ poses)
    layer = painter.paint(poses, eye, {1: (window, shadow)})
    fine, plan = plain_paint(skin, poses, eye, finishes, tables, window, shadow), painter.samples.plan
    mean = cv2.resize(fine, CAMERA.size, interpolation=cv2.INTER_AREA)
    gaps = np.abs(layer - np.where(plan[..., None] == FOUR, mean, fine[::2, ::2]))
    between = np.isin(plan, [ACROSS, DOWN])
    assert gaps[~between].max() < 1 and gaps.max() < 8 and between.any() == (height_m < 0.1)
    assert np.abs(layer - mean)[layer[..., 3] > 0].mean() < 1 and np.abs(layer - mean)[..., 3].max() <= 0.5


def plain_blocked(vertices, faces, window):
    layers = np.zeros((len(BLURS), window.side, window.side), np.float32)
    for lamp in LIGHT.lamps:
        stretch = lamp.position[2] / (lamp.position[2] - vertices[:, 2:])
        cells = window.cells(lamp.position + (vertices - lamp.position) * stretch)
        found = fill(np.column_stack([cells, MOST_STRETCH - stretch]), faces, (window.side,) * 2)
        height = (MOST_STRETCH - 1 - found.nearness).clip(0) * lamp.position[2]
        softness = lamp.softness * (lamp.contact * CONTACT_M**2 + height**2) / (CONTACT_M**2 + height**2)
        for layer, peak in zip(layers, np.eye(len(BLURS)), strict=True):
            layer += lamp.share * found.mask * np.interp(softness * height * window.side / window.width_m, BLURS, peak)
    total = cv2.GaussianBlur(layers[0], (3, 3), BLURS[0])
    for level, layer in enumerate(layers[1:], 1):
        for step in [cv2.pyrDown] * level + [cv2.pyrUp] * level:
            layer = step(layer)
        total += layer
    return total


@settings(max_examples=10)
@given(SEEDS, st.sampled_from([0.06, 0.3]))
def test_shadows_agree_with_blurring_each_layer(seed, height_m):
    mesh, window = shape_mesh(Shape(kind="box", size_m=(0.1, 0.03, 0.03)), 0), Window(np.zeros(3), 0.3, 96)
    vertices = transform(pose(Rotation.random(rng=seed).as_matrix(), (0.02, 0, height_m)), mesh.vertices)
    dark = blocked(vertices, mesh.faces, LIGHT.lamps, window)
    np.testing.assert_allclose(dark, plain_blocked(vertices, mesh.faces, window), atol=1e-4)
    assert dark.max() > 0.005


@settings(max_examples=10)
@given(SEEDS)
def test_the_panorama_and_the_ground_are_sampled_as_opencv_samples_them(seed):
    rng, ground = np.random.default_rng(seed), Ground(DOME, CAMERA, 0.5)
    ground.look(looking_down(rng, 0.3))
    picture = cv2.resize(rng.integers(0, 256, (64, 64, 3), np.uint8), (256, 256))
    plain = sampled(picture, stretched(DOME.texels(ground.points, len(picture)), CAMERA.size))
    assert np.abs(Panorama(DOME, picture).view(ground.points, CAMERA.size) - plain.astype(int)).max() <= 2
    shadow = smooth(rng, (PLANE_CELLS,) * 2, 0.4, 1)
    plain = sampled(shadow, stretched(ground.window.cells(ground.points), CAMERA.size))
    np.testing.assert_allclose(ground.on_pixels(shadow), plain, atol=0.02)


@settings(max_examples=10)
@given(SEEDS)
def test_the_hand_is_carried_as_opencv_carries_it(seed):
    rng = np.random.default_rng(seed)
    unlit, share = rng.random((20, 30, 4), np.float32), rng.uniform(-1, 1, (20, 30)).clip(0).astype(np.float32)
    way = (rng.integers(-64, 64, (20, 30, 2)) / 32).astype(np.float32)  # OpenCV rounds to these
    plain = sampled(unlit, way, cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP) * share[..., None]
    np.testing.assert_allclose(_carried(unlit, way, 1.0, share)[2:-2, 2:-2], plain[2:-2, 2:-2], atol=1e-4)


@pytest.mark.parametrize("size", [(64, 48), (62, 46), (63, 48)])
def test_colours_come_back_from_a_video_as_well_as_through_ffmpegs_own_conversion(size, tmp_path):
    picture = smooth(np.random.default_rng(0), (*size[::-1], 3), 0, 255).astype(np.uint8)
    encode([{"a": picture[:, ::-1]}], 30, tmp_path, FINE_CRF)
    theirs = av.VideoFrame.from_ndarray(picture[:, ::-1], format="rgb24").reformat(format="yuv420p")
    ours, plain = next(decode(tmp_path / "a.mp4")), theirs.to_ndarray(format="rgb24")
    errors = [np.abs(each - picture[:, ::-1].astype(int)).mean() for each in (ours, plain)]
    assert errors[0] < errors[1] + 0.5
