"""Wan VACE, through diffusers."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from PIL import Image

from datafarm.errors import DataFarmError
from datafarm.records import Array
from datafarm.rendering.video.control import NEGATIVE
from datafarm.rendering.video.hardware import GB, devices, needs
from datafarm.rendering.video.painter import Order
from datafarm.rendering.video.settings import VideoSettings

LARGE_PIXELS = 960 * 640
"""Wan's schedule shifts by 3 at 480p, and by 5 at 720p."""


def generate(settings: VideoSettings, order: Order) -> Array:
    height, width = order.reference.shape[:2]
    try:
        pipeline = _resident(settings.checkpoint, 5.0 if settings.pixels > LARGE_PIXELS else 3.0)
        # With no mask, every pixel of the control is to be generated.
        made = pipeline(
            prompt=order.prompt,
            negative_prompt=NEGATIVE,
            video=[Image.fromarray(frame) for frame in order.control],
            reference_images=[Image.fromarray(order.reference)],
            height=height,
            width=width,
            num_frames=len(order.control),
            num_inference_steps=settings.steps,
            guidance_scale=settings.guidance,
            generator=torch.Generator().manual_seed(order.seed),
            output_type="np",
        ).frames[0]
    except torch.OutOfMemoryError:
        raise DataFarmError(
            "The GPU ran out of memory. Free it, or lower video.frames or video.pixels in request.yaml."
        ) from None
    return np.asarray(255 * np.nan_to_num(made) + 0.5, np.uint8)


@lru_cache(maxsize=1)
def _resident(checkpoint: str, flow_shift: float) -> Any:
    """This process sees one GPU, and keeps the model for as long as it lives."""
    on_gpu = devices(checkpoint) != [""]
    from diffusers import AutoencoderKLWan, WanVACEPipeline

    try:
        options = {"use_safetensors": True}
        vae = AutoencoderKLWan.from_pretrained(checkpoint, subfolder="vae", dtype=torch.float32, **options)
        dtype = torch.bfloat16 if on_gpu else torch.float32
        pipeline = WanVACEPipeline.from_pretrained(checkpoint, vae=vae, dtype=dtype, **options)
    except (OSError, ValueError) as error:
        cause = str(error).strip().split("\n")[0]
        raise DataFarmError(f"{checkpoint} could not be loaded as a Wan VACE checkpoint: {cause}") from None
    pipeline.scheduler = type(pipeline.scheduler).from_config(pipeline.scheduler.config, flow_shift=flow_shift)
    pipeline.set_progress_bar_config(disable=True)
    if on_gpu and torch.cuda.mem_get_info()[0] < needs(checkpoint).whole_gb * GB:
        pipeline.enable_model_cpu_offload()
        pipeline.vae.enable_tiling()
    elif on_gpu:
        pipeline.to("cuda")
    return pipeline
