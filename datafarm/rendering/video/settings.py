"""The request's `video` block."""

from pydantic import Field, field_validator

from datafarm.records import Record

FRAME_STEP = 4
"""Wan makes a multiple of this many frames, and one more."""


class VideoSettings(Record):
    checkpoint: str = Field("Wan-AI/Wan2.1-VACE-1.3B-diffusers", min_length=1)
    """Of a `WanVACEPipeline`: a Hub id or a folder."""
    pixels: int = Field(832 * 480, ge=64 * 64, le=1920 * 1088)
    """The area of the canvas that holds all cameras."""
    frames: int = Field(81, ge=17, le=241)
    """The most in one chunk."""
    steps: int = Field(30, ge=1, le=200)
    guidance: float = Field(5.0, ge=1, le=20)
    tries: int = Field(3, ge=1, le=10)
    """How many seeds a chunk gets before its episode is rejected."""

    @field_validator("frames")
    @classmethod
    def _fits_the_model(cls, frames: int) -> int:
        if frames % FRAME_STEP != 1:
            raise ValueError(f"It must be one more than a multiple of {FRAME_STEP}, such as 81")
        return frames
