"""A small network learns from farmed frames alone where the gripper is, and is asked on real frames of another episode.

python -m benchmarks.locating WORK RECORDING EPISODE CAMERA
"""

import tempfile
from pathlib import Path

import cv2
import cyclopts
import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.frames import Frames, farmed_frames, real_frames
from datafarm.appearance.mix import Mix
from datafarm.recording.cameras import camera_key
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of
from datafarm.workspace.folder import Folder

WIDTH_PX, KEYPOINTS, BATCH = 128, 16, 32


class Locator(nn.Module):
    """Convolutions, then keypoints by spatial softmax as in visuomotor policies, then the tool's place in metres."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after, stride, dilation in ((3, 16, 2, 1), (16, 24, 2, 1), (24, 32, 1, 2), (32, 32, 1, 2)):
            layers += [nn.Conv2d(before, after, 3, stride, dilation, dilation), nn.BatchNorm2d(after), nn.ReLU()]
        self.maps = nn.Sequential(*layers, nn.Conv2d(32, KEYPOINTS, 1))
        self.head = nn.Sequential(nn.Linear(2 * KEYPOINTS, 64), nn.ReLU(), nn.Linear(64, 3))

    def forward(self, pictures: Tensor) -> Tensor:
        maps = self.maps(pictures)
        places = torch.cartesian_prod(*(torch.linspace(-2, 2, side) for side in maps.shape[2:]))
        return torch.as_tensor(0.2 * self.head((maps.flatten(2).softmax(-1) @ places).flatten(1)))


def tensors(rig: Rig, frames: Frames, key: str) -> tuple[Tensor, Tensor]:
    width, height = rig.cameras[key].size
    size = WIDTH_PX, round(WIDTH_PX * height / width)
    pictures = np.stack([cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in frames.pictures[key]])
    tools = robot_of(rig).tool_poses(frames.link_poses)[:, :3, 3]
    return torch.tensor(pictures).permute(0, 3, 1, 2) / 255, torch.tensor(tools, dtype=torch.float32)


def trained(pictures: Tensor, places: Tensor, steps: int, seed: int) -> Locator:
    torch.manual_seed(seed)
    network = Locator()
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=steps)
    for _ in range(steps):
        chosen = torch.randint(len(pictures), (BATCH,))
        gains = 1 + 0.15 * torch.randn(BATCH, 1, 1, 1) + 0.04 * torch.randn(BATCH, 3, 1, 1)
        loss = (network(pictures[chosen] * gains) - places[chosen]).norm(dim=1).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return network.eval()


def main(
    work: Path, recording: str, episode: int, camera: str, *, episodes: int = 150, steps: int = 2500, seeds: int = 3
) -> None:
    rig = Folder(work).rig()
    key = camera_key(camera, rig.cameras, "camera")
    real, truth = tensors(rig, real_frames(rig, recording, episode), key)
    for renderer, original_share in (("photo", Mix().original_share), ("sim", 1)):
        with tempfile.TemporaryDirectory() as scratch:
            farmed = farmed_frames(work, renderer, episodes, 20, Path(scratch), [key], original_share)
        pictures, places = tensors(rig, farmed, key)
        middle, held_out = places.mean(dim=0), len(places) // 10
        for seed in range(seeds):
            network = trained(pictures[held_out:], places[held_out:] - middle, steps, seed)
            with torch.inference_mode():
                on_real = 1000 * (network(real) + middle - truth).norm(dim=1).median()
                on_farmed = 1000 * (network(pictures[:held_out]) + middle - places[:held_out]).norm(dim=1).median()
            print(f"{renderer}, seed {seed}: {on_real:.0f} mm on the real frames, {on_farmed:.0f} mm on farmed ones")
    print(f"Always the mean place: {1000 * (truth - middle).norm(dim=1).median():.0f} mm")


if __name__ == "__main__":
    cyclopts.run(main)
