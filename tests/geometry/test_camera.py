import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from datafarm.geometry.camera import BASE, Camera
from datafarm.geometry.poses import inverse, pose, transform

triples = st.tuples(*[st.floats(-1.5, 1.5)] * 3)
cameras = st.builds(
    Camera,
    mount=st.just(BASE),
    position=triples,
    rotation=triples,
    size=st.just((320, 240)),
    focal_px=st.tuples(st.floats(250, 400), st.floats(250, 400)),
    centre_px=st.tuples(st.floats(130, 190), st.floats(90, 150)),
    distortion=st.floats(-0.12, 0.12),
)


@given(cameras)
def test_projection_agrees_with_opencv_off_centre_and_distorted(camera):
    points = transform(
        camera.mount_from_camera, np.random.default_rng(0).uniform((-0.5, -0.4, 1), (0.5, 0.4, 2), (50, 3))
    )
    camera_from_base = inverse(camera.mount_from_camera)
    (fx, fy), (cx, cy) = camera.focal_px, camera.centre_px
    expected, _ = cv2.projectPoints(
        points,
        cv2.Rodrigues(camera_from_base[:3, :3])[0],
        camera_from_base[:3, 3],
        np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]),
        np.array([camera.distortion, 0, 0, 0]),
    )
    np.testing.assert_allclose(camera.project(transform(camera_from_base, points)), expected[:, 0], atol=1e-2)


@given(cameras)
def test_rays_undo_projection(camera):
    pixels = camera.pixels()[::40, ::40]
    np.testing.assert_allclose(camera.project(3 * camera.rays(pixels)), pixels, atol=0.01)


@given(cameras)
def test_a_resized_camera_keeps_the_corners_of_its_picture(camera):
    corners = camera.rays(np.array([[-0.5, -0.5], [319.5, 239.5]]))
    np.testing.assert_allclose(camera.resized(64, 96).project(corners), [[-0.5, -0.5], [63.5, 95.5]], atol=0.01)


@given(cameras)
def test_points_behind_or_far_aside_are_never_in_view(camera):
    aside = np.column_stack([np.linspace(1.5, 30, 200), np.zeros(200), np.ones(200)])
    assert not camera.sees(np.vstack([aside, [[0, 0, -1]]])).any()


@given(triples, triples)
def test_inverse_agrees_with_the_matrix_inverse(rotation, position):
    a_from_b = pose(Rotation.from_rotvec(rotation).as_matrix(), position)
    np.testing.assert_allclose(inverse(a_from_b), np.linalg.inv(a_from_b), atol=1e-9)
