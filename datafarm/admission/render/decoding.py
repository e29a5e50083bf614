"""A video file's pictures, and what is wrong with it as a file."""

from collections.abc import Callable, Iterator
from pathlib import Path

import av
import cv2
from av.video.reformatter import VideoReformatter

from datafarm.records import Array

BLANK_LEVELS = 2.0

type Onlooker = Callable[[Array], None]
"""Is shown each picture at its full size, so that it need not decode the video again."""


class Video:
    def __init__(self, path: Path, size: tuple[int, int], fps: float) -> None:
        self._path, self._size, self._fps = path.resolve(), size, fps
        self._readable, self._size_right, self._count, self._off_time, self._blank = True, True, 0, 0, 0

    def pictures(self, size: tuple[int, int], onlooker: Onlooker | None = None) -> Iterator[Array]:
        reformatter = VideoReformatter()  # a frame's own would be set up anew each time
        try:
            with self._path.open("rb") as file, av.open(file, "r", format="mp4") as container:
                for frame in container.decode(video=0):
                    self._size_right &= (frame.width, frame.height) == self._size
                    self._off_time += frame.pts is None or abs(frame.time - self._count / self._fps) > 1e-4
                    self._count += 1
                    whole = reformatter.reformat(frame, format="rgb24").to_ndarray()
                    if onlooker:
                        onlooker(whole)
                    picture = cv2.resize(whole, size, interpolation=cv2.INTER_AREA)
                    self._blank += cv2.meanStdDev(picture)[1].max() < BLANK_LEVELS
                    yield picture
        except (av.FFmpegError, OSError, IndexError):
            self._readable = False

    def row(self, frames: int) -> dict[str, float]:
        """Once the pictures have been read to the end."""
        return {
            "readable": self._readable,
            "size_right": self._size_right,
            "frames_off": self._count - frames,
            "frames_off_time": self._off_time,
            "blank_frames": self._blank,
        }
