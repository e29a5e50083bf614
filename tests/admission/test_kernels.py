"""The render gate's compiled loops, each against the same thing in plain NumPy or OpenCV."""

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from datafarm.admission.render.background import _median
from datafarm.admission.render.motion import EDGE, HUE_WEIGHT, NOISE, _sums
from datafarm.admission.render.shapes import SEARCH_PX, _rim
from datafarm.admission.render.tones import NEGLIGIBLE, SHADOW_HUE, offset, surprise, warped
from datafarm.admission.render.tracing import STILL, Trace

SEEDS, SHAPE, SQUARE = st.integers(0, 9999), (25, 37), np.ones((3, 3), np.uint8)
NO_SHIFT = np.zeros(3, np.float32)


def tones(rng, spread, *first):
    return rng.normal(4, spread, (*first, *SHAPE, 3)).astype(np.float32)


@settings(max_examples=20)
@given(SEEDS, st.integers(1, 3))
def test_surprise_is_the_distance_past_all_that_is_near(seed, radius):
    rng = np.random.default_rng(seed)
    seen, expected, judged = tones(rng, 0.3), tones(rng, 0.1), rng.random(SHAPE) < 0.8
    shift, near = offset(seen, expected, judged), np.ones((2 * radius + 1,) * 2)
    np.testing.assert_allclose(shift, np.median((seen - expected)[::6, ::6][judged[::6, ::6]], axis=0), atol=1e-6)
    beyond = np.maximum(seen - shift - cv2.dilate(expected, near), cv2.erode(expected, near) - seen + shift)
    light, red, blue = np.moveaxis(beyond * (beyond >= NEGLIGIBLE) * judged[..., None], 2, 0)
    sharpness = 2 * np.hypot(*np.gradient(seen[..., 0] - expected[..., 0]))
    plain = np.array([(np.maximum(red, blue) - SHADOW_HUE * light).clip(0), np.minimum(light, sharpness)])
    found = surprise(seen, expected, shift, judged * np.uint8(radius))
    np.testing.assert_allclose(found[:, 1:-1, 1:-1], plain[:, 1:-1, 1:-1], atol=1e-5)


@settings(max_examples=20)
@given(SEEDS)
def test_the_sums_of_motion_are_those_over_each_bodys_edges(seed):
    rng = np.random.default_rng(seed)
    (seen, expected, before), bodies = tones(rng, 0.03, 3), rng.integers(-1, 2, SHAPE, np.int16)
    past, (mixed, shadowy) = rng.integers(0, 4, SHAPE, np.uint8), rng.random((2, *SHAPE)) < 0.3
    change, step, (down, across) = seen - before, expected - before, np.gradient(expected, axis=(0, 1))
    terms = [(change - step) ** 2, step**2, change * step, 4 * (down**2 + across**2), change**2]
    missed, due, followed, edge, changed = np.array(terms) @ [1, HUE_WEIGHT, HUE_WEIGHT]
    terms = np.dstack([(missed - NOISE**2).clip(0) * ~mixed, due, followed, edge / 8, (changed - NOISE**2).clip(0)])
    counted = np.pad(((past >= STILL) & (np.maximum(edge, due) > EDGE**2))[1:-1, 1:-1], 1)
    groups = [bodies == 0, bodies == 1, (bodies < 0) & ~shadowy, (bodies < 0) & shadowy]
    sums, in_shadows, restless = _sums(seen, expected, before, NO_SHIFT, (past, mixed, bodies, shadowy), 3)
    plain = [terms[counted & group].sum(axis=0) for group in groups]
    np.testing.assert_allclose([*sums, in_shadows], plain, atol=1e-5)
    np.testing.assert_array_equal(restless, np.abs(change[..., 0]) > EDGE)


@settings(max_examples=20)
@given(SEEDS)
def test_a_frame_is_carried_as_opencv_carries_it(seed):
    rng = np.random.default_rng(seed)
    moved = rng.integers(32, 32 * (np.array(SHAPE[::-1]) - 2), (*SHAPE, 2)) / 32  # OpenCV rounds to these
    where = np.where(rng.random((*SHAPE, 1)) < 0.5, moved, np.indices(SHAPE[::-1]).T).astype(np.float32, order="C")
    before = tones(rng, 0.3)
    np.testing.assert_allclose(Trace(where, None, None).carry(before), warped(before, where), atol=1e-5)


@settings(max_examples=20)
@given(SEEDS, st.integers(1, 9))
def test_the_usual_background_is_a_little_lighter_than_the_median_of_what_is_known(seed, samples):
    rng = np.random.default_rng(seed)
    stack, known = tones(rng, 0.3, samples).round(1), rng.random((samples, *SHAPE)) < 0.7  # with ties
    order = np.argsort(np.where(known, stack[..., 0], np.inf), axis=0, kind="stable")
    chosen = np.take_along_axis(order, (0.6 * known.sum(axis=0)).astype(int)[None], axis=0)
    plain = np.take_along_axis(stack, chosen[..., None], axis=0)[0] * known.any(axis=0)[..., None]
    np.testing.assert_array_equal(_median(stack, np.zeros((samples, 3), np.float32), known), plain)


@given(st.integers(8, 28), st.integers(8, 16), st.integers(3, 9))
def test_a_discs_rim_is_its_outermost_pixels_and_points_away_from_its_middle(x, y, radius):
    labels = cv2.circle(np.zeros(SHAPE, np.uint8), (x, y), radius, (3,), -1)
    core = cv2.erode(labels, SQUARE) == cv2.dilate(labels, SQUARE)
    points, outwards = _rim(labels, 3, core, np.zeros(SHAPE, bool))
    inside = np.argwhere((labels > cv2.erode(labels, SQUARE))[SEARCH_PX:-SEARCH_PX, SEARCH_PX:-SEARCH_PX]) + SEARCH_PX
    assert set(map(tuple, points[:, ::-1])) <= set(map(tuple, inside)) and len(points) >= 0.6 * len(inside)
    away = points - (x, y)
    assert ((outwards * away).sum(axis=1) > 0.85 * np.linalg.norm(away, axis=1)).all()
