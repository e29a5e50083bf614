"""A workspace's rollouts, drawn by `mujoco.Renderer` and written by `LeRobotDataset`.

python -m benchmarks.speed.plain WORK OUT START STOP STEP [--tuned], with a slice of its episodes
"""

import json
import time
from pathlib import Path

import cyclopts
import mujoco
import numpy as np
from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset

from benchmarks.speed.watch import family_cpu_s
from datafarm.dataset.layout import Layout
from datafarm.geometry.mesh import shape_mesh
from datafarm.recording.episode import ACTION, STATE
from datafarm.rendering.encoding import CRF, GOP, PRESET, X264
from datafarm.rig import Rig
from datafarm.robots.robot import robot_of
from datafarm.simulation.props import quaternion
from datafarm.simulation.rollout import Rollout
from datafarm.workspace.folder import Folder
from datafarm.workspace.store import ROLLOUT_FILE, Store

OPENGL_FROM_OPENCV = np.diag([1.0, -1, -1, 1])


def model_of(rig: Rig, rollout: Rollout, tuned: bool) -> mujoco.MjModel:
    """The robot's own model on a plane, under one light, with the props as mocap bodies."""
    spec = robot_of(rig).spec()
    spec.visual.global_.offwidth, spec.visual.global_.offheight = np.max([c.size for c in rig.cameras.values()], axis=0)
    if tuned:
        spec.visual.quality.offsamples = spec.visual.quality.shadowsize = 0
    spec.worldbody.add_light(pos=(0.2, 0, 1.5), dir=(0, 0, -1), castshadow=not tuned)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1), pos=(0, 0, rig.surface.height_m))
    for prop in rollout.props:
        mesh = shape_mesh(prop.shape, 0, edge_m=1)
        spec.add_mesh(name=prop.name, uservert=mesh.vertices.ravel(), userface=mesh.faces.ravel())
        colour = (*np.divide(prop.colour, 255), 1)
        spec.worldbody.add_body(mocap=True).add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=prop.name, rgba=colour)
    for key, camera in rig.cameras.items():
        mount = spec.worldbody if camera.fixed else spec.body(camera.mount)
        turn = quaternion(camera.mount_from_camera @ OPENGL_FROM_OPENCV)
        view_deg = np.degrees(2 * np.arctan(camera.size[1] / 2 / camera.focal_px[1]))
        mount.add_camera(name=key, pos=camera.position, quat=turn, fovy=view_deg)
    return spec.compile()


def new_dataset(rig: Rig, out: Path, tuned: bool) -> LeRobotDataset:
    features = {
        key: {"dtype": each["dtype"], "shape": tuple(each["shape"]), "names": each["names"]}
        for key, each in Layout.of(rig).features.items()
    }
    extra = {"bf": 0, "x264-params": X264}
    streaming = {
        "rgb_encoder": RGBEncoderConfig(vcodec="h264", g=GOP, crf=CRF, preset=PRESET, extra_options=extra),
        "streaming_encoding": True,
        "encoder_queue_maxsize": 0,  # or frames are dropped
        "encoder_threads": 1,
    }
    return LeRobotDataset.create("local/plain", round(rig.fps), features, out, **(streaming if tuned else {}))


def main(work: Path, out: Path, start: int, stop: int, step: int, *, tuned: bool = False) -> None:
    """Prints the frames, and the CPU and wall time that they took. Imports and building the models are not counted."""
    rig, store = Folder(work).rig(), Store(Folder(work))
    dataset, spent, frames = new_dataset(rig, out, tuned), np.zeros(2), 0
    for seed in store.admitted_seeds()[start:stop:step]:
        rollout = Rollout.load(store.path(seed) / ROLLOUT_FILE)
        model = model_of(rig, rollout, tuned)
        (size,) = {camera.size for camera in rig.cameras.values()}
        with mujoco.Renderer(model, *size[::-1]) as renderer:
            spent -= family_cpu_s(), time.monotonic()
            write_episode(dataset, rig, rollout, renderer)
            spent += family_cpu_s(), time.monotonic()
        frames += len(rollout.state)
    dataset.finalize()
    print(json.dumps([frames, *spent]))


def write_episode(dataset: LeRobotDataset, rig: Rig, rollout: Rollout, renderer: mujoco.Renderer) -> None:
    data = mujoco.MjData(renderer.model)
    values = {STATE: rig.state_map.to_values(rollout.state), ACTION: rig.action_map.to_values(rollout.action)}
    for at, (joints, placed) in enumerate(zip(rollout.state, rollout.prop_poses, strict=True)):
        data.qpos, data.mocap_pos = robot_of(rig).qpos(joints), placed[:, :3, 3]
        data.mocap_quat = [quaternion(each) for each in placed]
        mujoco.mj_kinematics(renderer.model, data)
        mujoco.mj_comPos(renderer.model, data)
        mujoco.mj_camlight(renderer.model, data)
        frame = {key: each[at].astype(np.float32) for key, each in values.items()}
        for key in rig.cameras:
            renderer.update_scene(data, key)
            frame[key] = renderer.render()
        dataset.add_frame(frame | {"task": rollout.instruction})
    dataset.save_episode()


if __name__ == "__main__":
    cyclopts.run(main)
