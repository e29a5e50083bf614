"""The video renderer around its model: the canvas, the chunks, and what the model is given."""

from itertools import pairwise
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from datafarm.appearance.record import ORIGINAL
from datafarm.appearance.words import read_words
from datafarm.errors import DataFarmError, InputError
from datafarm.rendering.photo import PhotoRenderer
from datafarm.rendering.video.canvas import Canvas
from datafarm.rendering.video.chunks import model_length, spans, stitched
from datafarm.rendering.video.hardware import devices
from datafarm.rendering.video.painter import paint
from datafarm.rendering.video.settings import VideoSettings
from datafarm.simulation.rollout import Rollout

SIZES = st.lists(st.tuples(st.integers(24, 90), st.integers(24, 90)), min_size=1, max_size=4)


def numbered(frame, camera, size):
    """The frame's number in the colour of one half, and the camera's in the other."""
    picture = np.full((size[1], size[0], 3), 60 * camera + 20, np.uint8)
    picture[: size[1] // 2] = 20 * np.array([frame % 10, frame // 10 % 10, frame // 100]) + 20
    return picture


@pytest.mark.parametrize("longest", [9, 33, 81])
def test_chunks_cover_every_length_and_overlap(longest):
    for length in range(1, 1001):
        chunks = spans(length, longest)
        assert all(model_length(span.stop - span.start) <= longest for span in chunks)
        assert chunks[0].start == 0 and chunks[-1].stop == length
        assert all(one.start < other.start < one.stop for one, other in pairwise(chunks))


@given(st.integers(1, 1000), SIZES, st.sampled_from([9, 33, 81]))
@example(1, [(33, 25)], 81)
@example(82, [(64, 48)] * 3, 81)
@example(1000, [(64, 48), (25, 61), (90, 24), (32, 32)], 81)
def test_a_model_that_returns_its_input_reproduces_every_frame_in_its_place(length, sizes, longest):
    cameras = {str(number): size for number, size in enumerate(sizes)}
    canvas = Canvas.holding(cameras, 128 * 96)
    frames = [{key: numbered(at, int(key), size) for key, size in cameras.items()} for at in range(length)]
    made = list(
        stitched((span, [canvas.split(canvas.joined(f)) for f in frames[span]]) for span in spans(length, longest))
    )
    assert len(made) == length and canvas.size[0] % 16 == canvas.size[1] % 16 == 0
    for frame, wanted in zip(made, frames, strict=True):
        for key, picture in wanted.items():
            assert frame[key].shape == picture.shape and np.array_equal(frame[key][[0, -1]], picture[[0, -1]])


def test_a_chunk_takes_the_first_ones_exposure_and_takes_over_where_it_differs_least():
    scene = np.random.default_rng(0).integers(60, 160, (20, 16, 16, 3), np.uint8)
    early, late = [{"a": frame} for frame in scene[:12]], [{"a": (frame * 1.3).astype(np.uint8)} for frame in scene[8:]]
    late[0]["a"], late[1]["a"], late[3]["a"] = (late[at]["a"][::-1].copy() for at in (0, 1, 3))
    made = np.array([frame["a"] for frame in stitched([(slice(0, 12), early), (slice(8, 20), late)])])
    errors = np.abs(made.astype(int) - scene).max(axis=(1, 2, 3))
    assert np.flatnonzero(errors > 2).tolist() == [11] and not errors[:10].any()


@pytest.fixture(scope="module")
def filmed(demo):
    return PhotoRenderer(demo.work.rig_folder), Rollout.load(min(demo.work.root.glob("episodes/*/rollout.npz")))


def test_the_model_gets_each_states_edges_the_first_states_photo_and_no_word_of_what_is_to_come(filmed):
    (photo, rollout), orders, felt = filmed, [], read_words("yellow felt")

    def model(order):
        orders.append(order)
        return np.array(order.control)

    last = len(rollout.state)
    frames = paint(model, photo, 400 * 200, rollout, felt, slice(2, 8), 0)
    paint(model, photo, 400 * 200, rollout, felt, slice(2, 8), 1)
    paint(model, photo, 400 * 200, rollout, ORIGINAL, slice(last // 2, last // 2 + 13), 0)
    alone = paint(model, photo, 400 * 200, rollout, felt, slice(7, 8), 0)
    assert [len(order.control) for order in orders] == [9, 9, 13, 1] and orders[0].seed != orders[1].seed
    assert len(frames) == 6 and all(np.array_equal(alone[0][key], frames[5][key]) for key in alone[0])
    assert "moves the red block" not in orders[0].prompt and "yellow felt" in orders[0].prompt
    assert "moves the red block" in orders[2].prompt and rollout.instruction not in orders[2].prompt

    canvas = Canvas.holding({key: camera.size for key, camera in photo.rig.cameras.items()}, 400 * 200)
    assert np.array_equal(orders[0].reference, canvas.joined(next(photo.frames(rollout.at([2]), felt))))
    sharp = cv2.dilate(cv2.Canny(orders[0].reference, 60, 100), np.ones((3, 3))) > 0
    assert sharp[orders[0].control[0][..., 0] > 0].mean() > 0.7 > 0.3 > sharp.mean()
    with pytest.raises(DataFarmError, match="shape"):
        paint(lambda order: np.array(order.control[:-1]), photo, 400 * 200, rollout, felt, slice(0, 5), 0)


def test_only_gpus_that_can_hold_the_checkpoint_are_used(monkeypatch):
    import torch

    cards = [SimpleNamespace(name=f"card {gb}", total_memory=gb * 1e9) for gb in (12, 24, 80)]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
    monkeypatch.setattr(torch.cuda, "get_device_properties", cards.__getitem__)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,2,7")
    assert devices(VideoSettings().checkpoint) == ["2", "7"]
    assert devices("Wan-AI/Wan2.1-VACE-14B-diffusers") == ["7"]
    del cards[1:]
    with pytest.raises(InputError, match=r"needs an NVIDIA GPU with 20 GB.*card 12"):
        devices(VideoSettings().checkpoint)
