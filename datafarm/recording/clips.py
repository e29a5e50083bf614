"""One camera's pictures of an episode, from a stretch of a video file or from single images."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from PIL import Image

from datafarm.errors import InputError
from datafarm.records import Array


@dataclass(frozen=True)
class VideoClip:
    path: Path
    start_s: float
    length: int
    fps: float

    def frames(self) -> Iterator[Array]:
        """RGB, (height, width, 3)."""
        for _, frame in self.timed():
            yield frame.to_ndarray(format="rgb24")

    def timed(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Each with its time, in rows."""
        with self._opened() as container:
            container.seek(int(self.start_s * av.time_base))
            for frame in container.decode(video=0):
                if (row := (frame.time - self.start_s) * self.fps) > self.length - 0.5:
                    return
                if row > -0.5:
                    yield row, frame

    def stored(self) -> Iterator[bytes]:
        """Only the episode's own packets: the file grows when the user records more episodes."""
        with self._opened() as container:
            for packet in container.demux(video=0):
                if packet.pts is not None:
                    row = (float(packet.pts * packet.time_base) - self.start_s) * self.fps
                    if -0.5 < row < self.length - 0.5:
                        yield bytes(packet)

    @contextmanager
    def _opened(self) -> Iterator[av.container.InputContainer]:
        try:
            with av.open(str(self.path)) as container:
                yield container
        except (av.FFmpegError, IndexError) as error:
            raise InputError(
                f"The video {self.path} cannot be decoded. Copy the dataset again; "
                "if the recorder was interrupted, record again."
            ) from error


@dataclass(frozen=True)
class ImageClip:
    path: Path
    """Of the table that holds or names them."""
    images: tuple[bytes | Path, ...]
    fps: float

    @property
    def length(self) -> int:
        return len(self.images)

    def frames(self) -> Iterator[Array]:
        for row, content in enumerate(self.stored()):
            try:
                with Image.open(io.BytesIO(content)) as image:
                    yield np.array(image.convert("RGB"))
            except (OSError, Image.DecompressionBombError) as error:
                raise InputError(
                    f"The image in frame {row} of {self.path} cannot be decoded. Copy it again."
                ) from error

    def timed(self) -> Iterator[tuple[float, av.VideoFrame]]:
        return enumerate(av.VideoFrame.from_ndarray(frame, format="rgb24") for frame in self.frames())

    def stored(self) -> Iterator[bytes]:
        return (image.read_bytes() if isinstance(image, Path) else image for image in self.images)


type Clip = VideoClip | ImageClip
