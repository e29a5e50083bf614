"""Writes a rollout's pictures as one H.264 file per camera."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av

from datafarm.records import Array

GOP = 10
"""A trainer reads single frames, and decodes up to this many to reach one."""
CRF, FINE_CRF = 20, 10
"""The second is for pictures that will be encoded again."""
CHROMA_OFFSET = -4
"""Finer hues. Without it, the edges of a vivid arm that stands still shimmer at every key frame."""
PRESET = "veryfast"
BT601, LIMITED_RANGE = 6, 1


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
                frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
                frame.pts, frame.time_base = index, 1 / rate
                container, stream = outputs[key]
                container.mux(stream.encode(frame))
        for container, stream in outputs.values():
            container.mux(stream.encode())


def _add_stream(
    container: av.container.OutputContainer, rate: Fraction, size: tuple[int, int], crf: int
) -> av.VideoStream:
    # Without B-frames, packets are in picture order and the first is at time 0. One thread makes the bytes repeatable.
    options = {"crf": str(crf), "preset": PRESET, "g": str(GOP), "bf": "0", "threads": "1"}
    options["x264-params"] = f"chroma-qp-offset={CHROMA_OFFSET}"
    stream = container.add_stream("libx264", rate, options)
    assert isinstance(stream, av.VideoStream)
    stream.width, stream.height = size
    stream.pix_fmt = pixel_format(size)
    # This is how the frames are converted. Players guess otherwise for large pictures unless they are told.
    stream.codec_context.colorspace, stream.codec_context.color_range = BT601, LIMITED_RANGE
    return stream
