"""Every dataset is read by LeRobot's loader and trained on in the same way."""

from pathlib import Path

import numpy as np
import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from torch import Tensor

from benchmarks.transfer.conditions import FPS
from benchmarks.transfer.policy import CHUNK, SIZE, Policy, shrunk, toned
from datafarm.recording.episode import ACTION, STATE

BATCH, RATE = 48, 8e-3
SHIFT_PX, BRIGHTNESS, BALANCE, CONTRAST, SATURATION, STATE_NOISE = 1, 0.12, 0.2, 0.21, 0.35, 0.01
"""The usual augmentation, for every dataset alike."""


def loaded(dataset: Path, file: Path) -> tuple[Tensor, Tensor, Tensor]:
    """The pictures, states and chunks of every frame. They are kept in `file`."""
    if not file.exists():
        frames = LeRobotDataset("local/transfer", dataset, delta_timestamps={ACTION: [n / FPS for n in range(CHUNK)]})
        keys = sorted(frames.meta.camera_keys)
        rows = [
            (shrunk(torch.stack([frame[key] for key in keys])), frame[STATE], frame[ACTION])
            for frame in map(frames.__getitem__, range(len(frames)))
        ]
        save([torch.stack(column) for column in zip(*rows, strict=True)], file)
    return tuple(torch.load(file))


def trained(pictures: Tensor, states: Tensor, chunks: Tensor, steps: int, seed: int) -> Policy:
    torch.manual_seed(seed)
    policy = Policy(pictures.shape[1])
    policy.mean, policy.spread, policy.stride = states.mean(0), states.std(0), (chunks - states[:, None]).std((0, 1))
    optimizer = torch.optim.AdamW(policy.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, total_steps=steps, pct_start=0.1)
    windows = _windows(pictures)
    for _ in range(steps):
        chosen = torch.randint(len(states), (BATCH,))
        state = states[chosen] + STATE_NOISE * policy.spread * torch.randn_like(states[chosen])
        loss = ((policy(_augmented(windows, chosen), state) - chunks[chosen]) / policy.stride).abs().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return policy.eval()


def save(content: object, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    torch.save(content, partial := file.with_suffix(".partial"))
    partial.replace(file)


def _windows(pictures: Tensor) -> Tensor:
    """Every shift of every picture, as a view (cameras, frames, down, across, *SIZE, 3)."""
    padded = np.pad(pictures.permute(1, 0, 3, 4, 2).numpy(), [(0, 0)] * 2 + [(SHIFT_PX,) * 2] * 2 + [(0, 0)], "edge")
    return torch.from_numpy(padded).unfold(2, SIZE[0], 1).unfold(3, SIZE[1], 1).movedim(4, -1)


def _augmented(windows: Tensor, frames: Tensor) -> Tensor:
    cameras = len(windows)
    shifts = torch.randint(2 * SHIFT_PX + 1, (2, cameras, BATCH))
    moved = windows.numpy()[np.arange(cameras)[:, None], frames.numpy(), *shifts.numpy()]
    gains = 1 + BRIGHTNESS * torch.randn(cameras, BATCH, 1, 1) + BALANCE * torch.randn(cameras, BATCH, 1, 3)
    rows = torch.from_numpy(moved).flatten(3).float().mul_((gains / 255).tile(SIZE[1]))
    strengths = (torch.randn(cameras, BATCH, 1, 2) * torch.tensor([CONTRAST, SATURATION]))[..., [0, 1, 1]].exp()
    return toned(rows.view(moved.shape)).flatten(3).mul_(strengths.tile(SIZE[1])).view(moved.shape)
