"""Small made-up episodes, whose pictures say which frame of which episode they are."""

from fractions import Fraction

import av
import numpy as np

from datafarm.dataset.episode import Episode, save_rows, video_file
from datafarm.dataset.layout import Layout
from datafarm.dataset.writer import write_dataset
from tests.rigs import so101_rig

RIG = so101_rig(size=(64, 48))
LAYOUT = Layout.of(RIG)
FRONT, WRIST = RIG.cameras
BITS = 16


def picture(seed, frame):
    """Red above, and below it a bar code of the seed and the frame."""
    image = np.full((48, 64, 3), (220, 20, 20), np.uint8)
    image[16:] = np.repeat((seed * 256 + frame) >> np.arange(BITS) & 1, 64 // BITS)[:, None] * 255
    return image


def code(image):
    """The seed and frame in a picture (height, width, 3) from 0 to 255."""
    bits = np.asarray(image)[24:].mean(axis=(0, 2)).reshape(BITS, -1).mean(axis=1) > 128
    return divmod(int(bits @ (1 << np.arange(BITS))), 256)


def write_video(path, pictures, fps=30):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=Fraction(fps), options={"g": "8", "preset": "ultrafast"})
        stream.height, stream.width = pictures[0].shape[:2]
        stream.thread_count = 1
        for image in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())


def make_episode(folder, seed, length=12, instruction="Put the blue block on the red block", change=None):
    """`change` edits the state, in place. The action leads it by a frame."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    path = rng.uniform(-40, 40, 6) + 30 * np.sin(np.linspace(0, 3, length + 1)[:, None] + rng.uniform(0, 6, 6))
    if change:
        change(path)
    for key in RIG.cameras:
        write_video(video_file(folder, key), [picture(seed, frame) for frame in range(length)])
    save_rows(folder, path[:-1], path[1:], RIG.cameras)
    return Episode.load(folder, seed, instruction)


def make_dataset(folder, lengths, **options):
    episodes = [make_episode(folder / f"episodes/{seed}", seed, n, **options) for seed, n in enumerate(lengths)]
    write_dataset(folder / "dataset", LAYOUT, episodes)
    return folder / "dataset"
