import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from datafarm.geometry.camera import BASE, Camera
from datafarm.geometry.mesh import join, shape_mesh
from datafarm.geometry.poses import inverse, pose, upright
from datafarm.geometry.raster import fill, rasterize, within
from datafarm.geometry.shapes import Shape

CAMERA = Camera(
    mount=BASE, position=(0, 0, 0), rotation=(0, 0, 0), size=(80, 60), focal_px=(90, 100), centre_px=(35, 33)
)


def box(side_m, body):
    return shape_mesh(Shape(kind="box", size_m=(side_m,) * 3), body)


@given(st.tuples(*[st.floats(-2, 2)] * 3), st.sampled_from([0.0, -0.1]))
def test_outline_and_depth_agree_with_ray_casting(rotation, distortion):
    camera = CAMERA.but(distortion=distortion)
    camera_from_box = pose(
        Rotation.from_rotvec(rotation).as_matrix(), (0.0312, -0.0207, 0.4)
    )  # no edge on a pixel centre
    found = rasterize(box(0.1, 0), camera_from_box[None], camera)

    box_from_camera = inverse(camera_from_box)
    rays = camera.rays(camera.pixels()) @ box_from_camera[:3, :3].T + 1e-12
    slabs = np.sort([(side - box_from_camera[:3, 3]) / rays for side in (-0.05, 0.05)], axis=0)
    enters, leaves = slabs[0].max(axis=-1), slabs[1].min(axis=-1)
    assert (found.mask != (enters < leaves)).sum() <= 0.01 * found.mask.sum()
    inside = found.mask & (enters < leaves)
    assert np.quantile(np.abs(found.depth - enters)[inside], 0.99) < 0.0005


def test_the_id_buffer_holds_only_what_is_visible():
    mesh = join([box(0.05, 0), box(0.02, 1), box(0.05, 2), box(0.1, 3)])
    places = [(0, 0, 0.3), (0, 0, 0.5), (0, 0, -0.3), (0.06, 0, 0.5)]  # in front, hidden, behind the camera, overlapped
    bodies = rasterize(mesh, np.array([upright(place, 0) for place in places]), CAMERA).bodies(mesh)
    assert set(bodies.ravel()) == {-1, 0, 3}
    assert bodies[33, 35] == 0


@pytest.mark.parametrize(("kind", "share"), [("box", 1), ("cylinder", np.pi / 4), ("sphere", np.pi / 6)])
def test_solids_are_closed_and_face_outwards(kind, share):
    mesh = shape_mesh(Shape(kind=kind, size_m=(0.04,) * 3), 0)
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).volume == pytest.approx(share * 0.04**3, rel=0.02)


def test_a_dish_is_hollow():
    mesh = shape_mesh(Shape(kind="dish", size_m=(0.1, 0.1, 0.04)), 0)
    from_above = pose(np.diag([1, -1, -1]), (0, 0, 0.3))
    assert rasterize(mesh, from_above[None], CAMERA).depth[33, 35] == pytest.approx(0.316, abs=1e-4)


def plain_fill(screen, faces, size):
    """Every face against every pixel."""
    x, y = np.meshgrid(*map(np.arange, size))
    nearness = np.zeros((1 + len(faces), *x.shape))
    for near, corners in zip(nearness[1:], screen[faces], strict=True):
        matrix = np.vstack([corners[:, :2].T, np.ones(3)])
        if np.linalg.det(matrix) < 0 and corners[:, 2].min() > 0:
            weights = np.tensordot(np.linalg.inv(matrix), [x, y, np.ones_like(x)], 1)
            near[:] = np.tensordot(corners[:, 2], weights, 1) * (weights >= 0).all(axis=0)
    return nearness.argmax(axis=0) - 1, nearness.max(axis=0)


@given(st.integers(0, 9999), st.sampled_from([(37, 23), (8, 1), (3, 40)]), st.sampled_from([2, 15, 3000]))
def test_faces_of_any_size_are_filled_as_a_plain_rasterizer_fills_them(seed, size, spread):
    rng, faces = np.random.default_rng(seed), np.arange(60, dtype=np.int32).reshape(-1, 3)
    spare = None
    for _ in range(2):
        corners = rng.uniform(-3, np.add(size, 3), (20, 1, 2)) + rng.normal(0, spread, (20, 3, 2))
        screen = np.column_stack([corners.reshape(-1, 2), rng.uniform(-0.1, 2, 60).clip(0)])
        spare, (face, nearness) = fill(screen, faces, size, spare), plain_fill(screen, faces, size)
        np.testing.assert_array_equal(spare.face, face)
        np.testing.assert_allclose(spare.nearness, nearness, atol=1e-3)
        assert spare.mask[within(spare.box)].sum() == spare.mask.sum()


def test_no_crack_opens_where_edges_run_through_the_pixels_centres():
    screen = np.array([(2 + 5e-8, 1, 1), (2 + 5e-8, 9, 1), (10, 9, 1), (10, 1, 1)], float)
    found = fill(screen, np.array([(0, 1, 2), (0, 2, 3)], np.int32), (16, 12))
    assert found.mask[1:10, 2:11].all() and found.mask.sum() == 81 and found.box == (2, 1, 11, 10)
