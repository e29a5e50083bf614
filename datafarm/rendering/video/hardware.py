"""Whether this machine can run a checkpoint. Nothing here downloads."""

import math
import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from datafarm.errors import InputError

GB = 1e9
WORKING_GB = 8
"""Beside the weights, for 81 frames of 832x480. An estimate."""
TOY_GB = 0.2
"""A checkpoint this small is a test's, and runs on the CPU."""
TEXT_ENCODER, SMALL, LARGE = 5.7e9, 2.2e9, 17.4e9
"""Parameters of UMT5-XXL's encoder, and of the 1.3B and 14B transformers with their control blocks."""


@dataclass(frozen=True)
class Needs:
    parts_gb: tuple[float, ...]
    """At two bytes a parameter."""

    @property
    def offloaded_gb(self) -> float:
        return max(self.parts_gb) + WORKING_GB

    @property
    def whole_gb(self) -> float:
        return sum(self.parts_gb) + 2 * WORKING_GB

    @property
    def toy(self) -> bool:
        return sum(self.parts_gb) < TOY_GB


def needs(checkpoint: str) -> Needs:
    """A folder's weights are counted. A Hub id is taken for the large model unless its name says 1.3B."""
    if not all(map(find_spec, ("accelerate", "diffusers", "ftfy"))):
        raise InputError('--renderer video needs diffusers. In DataFarm\'s folder, run: pip install ".[video]"')
    folder = Path(checkpoint)
    if not folder.is_absolute():
        return Needs((2 * TEXT_ENCODER / GB, 2 * (SMALL if "1.3b" in checkpoint.lower() else LARGE) / GB))
    if not ((folder / "model_index.json").is_file() and any(folder.glob("*/*.safetensors"))):
        raise InputError(f"{folder} is no diffusers checkpoint: it needs model_index.json and safetensors weights.")
    return Needs(tuple(2 * sum(map(_parameters, part.glob("*.safetensors"))) / GB for part in folder.glob("*/")))


def devices(checkpoint: str) -> list[str]:
    """A value of CUDA_VISIBLE_DEVICES for each GPU that can hold the checkpoint."""
    wanted = needs(checkpoint)
    import torch

    cards = [
        torch.cuda.get_device_properties(at) for at in range(torch.cuda.device_count() * torch.cuda.is_available())
    ]
    names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(len(cards))))).split(",")
    able = [name for name, card in zip(names, cards, strict=False) if card.total_memory >= wanted.offloaded_gb * GB]
    if able or wanted.toy:
        return able or [""]
    found = " and ".join(f"{card.name} with {card.total_memory / GB:.0f} GB" for card in cards) or "none"
    raise InputError(
        f"--renderer video needs an NVIDIA GPU with {math.ceil(wanted.offloaded_gb)} GB for {checkpoint}, and this "
        f"machine has {found}. Nothing was downloaded. Use --renderer photo, or a --cluster that has such a GPU."
    )


def _parameters(file: Path) -> int:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(file, "pt") as weights:
            return sum(math.prod(weights.get_slice(name).get_shape()) for name in weights.keys())  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise InputError(f"{file} cannot be read ({error}). Download it again.") from None
