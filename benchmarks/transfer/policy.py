"""A small policy that sees both cameras and its joints, and gives the next actions as a chunk."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from datafarm.records import Array

SIZE = (72, 96)
"""Height and width."""
CHUNK, KEYPOINTS, WIDTH, JOINTS = 12, 32, 384, 6
AXES = torch.tensor([[1 / 3, 1 / 3, 1 / 3], [2, -2, 0], [0, -2, 2]])
BLACK, BALANCED, SHARPNESS = 0.1, 0.6, 8
HALF = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
"""Whether convolutions are faster in bfloat16."""


def shrunk(pictures: Tensor) -> Tensor:
    """Bytes (cameras, 3, *SIZE), from levels of 0 to 1 at any size."""
    return (255 * nn.functional.interpolate(pictures, SIZE, mode="bilinear", antialias=True)).round().to(torch.uint8)


def toned(levels: Tensor) -> Tensor:
    """Log lightness and two hues, less part of their means, from levels of 0 to 1 (..., *SIZE, 3).

    From plain red, green and blue, the eyes do not learn in minutes to find a thing that is a few pixels wide.
    """
    logs = (levels.clamp(min=0) + BLACK).log_()
    return (logs - BALANCED * logs.mean((-3, -2), keepdim=True)) @ AXES.T


class Eye(nn.Module):
    """Convolutions, then where each map peaks and how strongly."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for convolution in (nn.Conv2d(3, 32, 4, 4), nn.Conv2d(32, 32, 3, padding=1), nn.Conv2d(32, 32, 3, 1, 2, 2)):
            layers += [convolution, nn.BatchNorm2d(32), nn.ReLU(inplace=True)]
        self.maps = nn.Sequential(*layers, nn.Conv2d(32, KEYPOINTS, 1))

    def forward(self, tones: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=HALF):
            maps = self.maps(tones.movedim(-1, 1))
        places = torch.cartesian_prod(*(torch.linspace(-2, 2, side) for side in maps.shape[2:]))
        maps = SHARPNESS * maps.flatten(2).to(torch.float32, memory_format=torch.contiguous_format)
        return torch.cat([(maps.softmax(-1) @ places).flatten(1), maps.logsumexp(-1) / 5 - 1], dim=1)


class Policy(nn.Module):
    """Values are in the recording's units. A blind one has no eyes."""

    def __init__(self, cameras: int) -> None:
        super().__init__()
        self.eyes = nn.ModuleList(Eye() for _ in range(cameras))
        sizes = (3 * KEYPOINTS * cameras + JOINTS, WIDTH, WIDTH, WIDTH)
        layers = [each for pair in pairwise(sizes) for each in (nn.Linear(*pair), nn.LayerNorm(WIDTH), nn.SiLU())]
        self.head = nn.Sequential(*layers, nn.Linear(WIDTH, CHUNK * JOINTS))
        self.mean, self.spread, self.stride = (nn.Buffer(torch.ones(JOINTS)) for _ in range(3))

    def forward(self, tones: Iterable[Tensor], state: Tensor) -> Tensor:
        """From each camera's tones (batch, *SIZE, 3), the actions (batch, CHUNK, JOINTS)."""
        seen = [eye(each) for eye, each in zip(self.eyes, tones, strict=True)]
        steps = self.head(torch.cat([*seen, (state - self.mean) / self.spread], dim=1))
        return torch.as_tensor(state[:, None] + self.stride * steps.unflatten(1, (CHUNK, JOINTS)))

    @torch.inference_mode()
    def act(self, pictures: list[Array], state: Array) -> Array:
        small = [shrunk(torch.tensor(each).movedim(-1, 0)[None] / 255).movedim(1, -1) for each in pictures]
        return np.asarray(self([toned(each / 255) for each in small], torch.tensor(state)[None])[0])
