"""Record a stage's demonstration as a LeRobot v3.0 dataset, with LeRobot's own writer."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset

from benchmarks.studio.demonstration import demonstrate
from benchmarks.studio.stage import Stage
from benchmarks.studio.truth import Truth
from benchmarks.studio.world import World
from datafarm.errors import DataFarmError, InputError
from datafarm.records import Array


def record(stage: Stage, folder: Path, progress: Callable[[int, int], None] = lambda done, total: None) -> Truth:
    """Write `folder/recording` and `folder/truth.json`. Called again after an interruption, it keeps its pictures."""
    if (folder / "recording").exists():
        raise InputError(f"{folder / 'recording'} exists already. Delete it, or choose another folder.")
    actions, truth = rehearse(stage)
    scratch = folder / f"unfinished-{hashlib.sha256(stage.model_dump_json().encode()).hexdigest()[:12]}"
    scratch.mkdir(parents=True, exist_ok=True)

    world = World(stage, demonstrate(stage)[0])
    for index, action in enumerate(actions):
        for key in stage.cameras:
            if not (file := scratch / f"{key}-{index}.png").exists():
                cv2.imwrite(str(scratch / "partial.png"), world.picture(key)[..., ::-1])
                (scratch / "partial.png").replace(file)
        world.step(action)
        progress(index + 1, len(actions))

    shutil.rmtree(scratch / "recording", ignore_errors=True)
    dataset = _create(scratch / "recording", world)
    for index, (action, state) in enumerate(zip(actions, np.array(truth.states, np.float32), strict=True)):
        pictures = {key: cv2.imread(str(scratch / f"{key}-{index}.png"), cv2.IMREAD_COLOR_RGB) for key in stage.cameras}
        dataset.add_frame({"action": action, "observation.state": state, **pictures, "task": stage.task})
    dataset.save_episode()
    dataset.finalize()
    (folder / "truth.json").write_text(truth.model_dump_json() + "\n", encoding="utf-8")
    (scratch / "recording").replace(folder / "recording")
    shutil.rmtree(scratch)
    return truth


def rehearse(stage: Stage) -> tuple[Array, Truth]:
    """The demonstration's actions and what they bring about, without pictures."""
    targets = demonstrate(stage)
    world = World(stage, targets[0])
    actions, states, fingertips = world.values(targets), [], []
    for action in actions:
        states.append(world.state())
        fingertips.append(world.fingertip().round(6))
        world.step(action)
    if not world.succeeded():
        raise DataFarmError(f"The demonstration failed to {stage.task} with seed {stage.seed}. Try another seed.")
    truth = Truth(
        stage=stage,
        surface_height_m=stage.surface_height_m,
        lag_s=_lag_s(actions, np.array(states), stage.fps, world.robot.grips),
        states=np.array(states, float).round(5).tolist(),
        fingertip_m=np.array(fingertips).tolist(),
    )
    return actions, truth


def _lag_s(actions: Array, states: Array, fps: int, grips: Array) -> float:
    times = np.arange(len(actions)) / fps

    def misfit(lag_s: float) -> float:
        delayed = np.column_stack([np.interp(times - lag_s, times, joint) for joint in actions.T])
        return float(np.var(delayed - states, axis=0)[~grips].sum())

    return min((milliseconds / 1000 for milliseconds in range(300)), key=misfit)


def _create(root: Path, world: World) -> LeRobotDataset:
    robot = world.robot
    names = [f"{arm.prefix}{name}.pos" for arm in robot.arms for name in (*robot.description.arm_joints, "gripper")]
    joints = {"dtype": "float32", "shape": (len(names),), "names": names}
    videos = {
        key: {"dtype": "video", "shape": (*camera.size[::-1], 3), "names": ["height", "width", "channels"]}
        for key, camera in world.stage.cameras.items()
    }
    return LeRobotDataset.create(
        "datafarm/studio",
        world.stage.fps,
        {"action": joints, "observation.state": dict(joints), **videos},
        root=root,
        robot_type={"so101": "so_follower", "so101_dual": "bi_so_follower", "piper_dual": "bi_piper_follower"}[
            world.stage.robot
        ],
        # LeRobot's default of a key frame in every two would triple the size.
        rgb_encoder=RGBEncoderConfig(vcodec="h264", g=world.stage.fps // 2, crf=21, preset="medium"),
        streaming_encoding=True,
        encoder_queue_maxsize=0,  # a bounded queue drops frames
        encoder_threads=1,
    )
