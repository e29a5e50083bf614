"""Writes a rollout's pictures as one H.264 file per camera."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from datafarm.records import Array

GOP = 10
"""A trainer reads single frames, and decodes up to this many to reach one."""
CRF, FINE_CRF = 22, 10
"""The second is for pictures that will be encoded again."""
PRESET, X264 = "ultrafast", "cabac=1:deblock=0,0:8x8dct=1:subme=1:chroma-qp-offset=-4"
"""The quickest preset with four of its tools put back. Without the finer hues, the edges of a vivid arm that stands
still shimmer at every key frame."""
BT601, LIMITED_RANGE = 6, 1
CHROMA = np.array([[-37.797, -74.203, 112, 128 * 255], [112, -93.786, -18.214, 128 * 255]]) / 255
"""BT.601's two planes, from RGB."""


def pixel_format(size: tuple[int, int]) -> str:
    """H.264 can halve the colour planes only of a picture with even sides."""
    return "yuv444p" if size[0] % 2 or size[1] % 2 else "yuv420p"


def decode(file: Path) -> Iterator[Array]:
    with av.open(str(file.resolve())) as container:
        yield from (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))


def encode(frames: Iterable[dict[str, Array]], fps: float, folder: Path, crf: int = CRF) -> None:
    """As `folder/<camera key>.mp4`."""
    folder.mkdir(parents=True, exist_ok=True)
    rate = Fraction(fps).limit_denominator(1001)
    outputs: dict[str, tuple[av.container.OutputContainer, av.VideoStream]] = {}
    with ExitStack() as files:
        for index, pictures in enumerate(frames):
            for key, picture in pictures.items():
                if key not in outputs:
                    container = files.enter_context(av.open(str((folder / f"{key}.mp4").resolve()), "w"))
                    outputs[key] = container, _add_stream(container, rate, (picture.shape[1], picture.shape[0]), crf)
                frame = _frame(picture)
                frame.pts, frame.time_base = index, 1 / rate
                container, stream = outputs[key]
                container.mux(stream.encode(frame))
        for container, stream in outputs.values():
            container.mux(stream.encode())


def _frame(picture: Array) -> av.VideoFrame:
    """OpenCV converts several times faster than FFmpeg, but its own hues are those of one pixel in four."""
    height, width = picture.shape[:2]
    if pixel_format((width, height)) != "yuv420p":
        return av.VideoFrame.from_ndarray(picture, format="rgb24")
    planes: Array = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
    hues = cv2.transform(cv2.resize(picture, (width // 2, height // 2), interpolation=cv2.INTER_AREA), CHROMA)
    planes[height:] = hues.transpose(2, 0, 1).reshape(-1, width)
    return av.VideoFrame.from_ndarray(planes, format="yuv420p")


def _add_stream(
    container: av.container.OutputContainer, rate: Fraction, size: tuple[int, int], crf: int
) -> av.VideoStream:
    # Without B-frames, packets are in picture order and the first is at time 0. One thread makes the bytes repeatable.
    options = {"crf": str(crf), "preset": PRESET, "g": str(GOP), "bf": "0", "threads": "1"}
    options["x264-params"] = X264
    stream = container.add_stream("libx264", rate, options)
    assert isinstance(stream, av.VideoStream)
    stream.width, stream.height = size
    stream.pix_fmt = pixel_format(size)
    # This is how the frames are converted. Players guess otherwise for large pictures unless they are told.
    stream.codec_context.colorspace, stream.codec_context.color_range = BT601, LIMITED_RANGE
    return stream
