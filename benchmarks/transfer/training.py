"""Every dataset is read by LeRobot's loader and trained on in the same way."""

from pathlib import Path

import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from torch import Tensor, nn

from benchmarks.transfer.conditions import FPS
from benchmarks.transfer.policy import CHUNK, SIZE, Policy, shrunk
from datafarm.recording.episode import ACTION, STATE

BATCH, RATE = 48, 3e-3
SHIFT_PX, BRIGHTNESS, BALANCE, STATE_NOISE = 2, 0.12, 0.04, 0.02
"""The usual mild augmentation, for every dataset alike."""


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
    optimizer = torch.optim.AdamW(policy.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        chosen = torch.randint(len(states), (BATCH,))
        state = states[chosen] + STATE_NOISE * policy.spread * torch.randn_like(states[chosen])
        loss = ((policy(_augmented(pictures[chosen]), state) - chunks[chosen]) / policy.stride).abs().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return policy.eval()


def save(content: object, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    torch.save(content, partial := file.with_suffix(".partial"))
    partial.replace(file)


def _augmented(pictures: Tensor) -> Tensor:
    if not pictures.numel():
        return pictures
    padded = nn.functional.pad(pictures.flatten(0, 1), [SHIFT_PX] * 4, mode="replicate")
    corners = torch.randint(2 * SHIFT_PX + 1, (len(padded), 2)).tolist()
    moved = torch.stack(
        [each[:, y : y + SIZE[0], x : x + SIZE[1]] for each, (y, x) in zip(padded, corners, strict=True)]
    )
    gains = 1 + BRIGHTNESS * torch.randn(len(moved), 1, 1, 1) + BALANCE * torch.randn(len(moved), 3, 1, 1)
    return (moved * (gains / 255)).view(pictures.shape)
