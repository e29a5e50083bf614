"""Masks from points, by SAM 2.1."""

from contextlib import suppress
from functools import cache
from threading import Lock
from typing import Any

import cv2
import numpy as np

from datafarm.errors import DataFarmError
from datafarm.records import Array

MODEL = "facebook/sam2.1-hiera-tiny"
THREADS = 2
_LOADING = Lock()


def load_segmenter() -> tuple[Any, Any]:
    # A thread that waits on another's import of transformers gets a module without its models.
    with _LOADING:
        return _loaded()


@cache
def _loaded() -> tuple[Any, Any]:
    # Imported here, because torch takes seconds and most runs that import grounding only read a finished rig.
    import torch
    import transformers

    torch.set_num_threads(THREADS)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    def load(offline: bool) -> tuple[Any, Any]:
        model = transformers.Sam2Model.from_pretrained(MODEL, local_files_only=offline).eval().requires_grad_(False)
        return model, transformers.Sam2Processor.from_pretrained(MODEL, local_files_only=offline)

    with suppress(OSError):
        return load(offline=True)
    try:
        return load(offline=False)
    except OSError as error:
        raise DataFarmError(
            f"Could not download {MODEL} (160 MB), which is needed once. Go online and retry."
        ) from error


class Segmenter:
    """One picture, encoded once."""

    def __init__(self, picture: Array) -> None:
        self._model, self._processor = load_segmenter()
        self._height, self._width = picture.shape[:2]
        pixels = self._processor(images=picture, return_tensors="pt").pixel_values
        self._embeddings = self._model.get_image_embeddings(pixels)

    def masks(self, pixels: Array) -> list[tuple[Array, float]]:
        """Three readings of what these pixels (points, 2) all lie on, each with the model's confidence."""
        prompt = self._processor(
            input_points=[[pixels.tolist()]],
            input_labels=[[[1] * len(pixels)]],
            original_sizes=[[self._height, self._width]],
            return_tensors="pt",
        )
        found = self._model(
            image_embeddings=self._embeddings, input_points=prompt.input_points, input_labels=prompt.input_labels
        )
        return [
            (cv2.resize(logits, (self._width, self._height)) > 0, float(score))
            for logits, score in zip(np.asarray(found.pred_masks[0, 0]), found.iou_scores[0, 0], strict=True)
        ]
