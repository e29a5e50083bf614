"""A robot's model and its kinematics."""

from functools import cache

import mujoco
import numpy as np

from datafarm.errors import InputError
from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import pose, transform
from datafarm.records import Array
from datafarm.robots.catalogue import describe
from datafarm.robots.model import build_spec

FINGER_M = 0.05


class Robot:
    """`joints` are the arm's joints, then the gripper's. Links are the model's bodies; link 0 is the base frame."""

    def __init__(self, reference: str) -> None:
        self.reference = reference
        self.description = description = describe(reference)
        try:
            self.model = self.spec().compile()
        except ValueError as error:
            raise InputError(f"MuJoCo cannot compile {description.name}: {' '.join(str(error).split())}") from error
        self.links = tuple(self.model.body(index).name for index in range(self.model.nbody))
        self.joint_names = (*description.arm_joints, description.gripper.joint)
        self.limits: Array = np.array([self.model.joint(name).range for name in self.joint_names])
        slides = [self.model.joint(name).type[0] == mujoco.mjtJoint.mjJNT_SLIDE for name in self.joint_names]
        self.per_radian: Array = np.where(slides, FINGER_M, 1)
        """For each joint, the motion that counts as much as a radian."""
        self.hand: Array = np.array(self.links) == description.wrist_link
        """Which links are the wrist link or lie beyond it."""
        self.fingers: Array = np.isin(self.links, [description.tool.link, *description.gripper.fingertips])
        """Which links make up the gripper itself, without what is bolted to it."""
        for name in (description.gripper.joint, *description.gripper.followers):
            self.fingers[self.model.joint(name).bodyid[0]] = True
        for link, parent in enumerate(self.model.body_parentid):
            self.hand[link] |= self.hand[parent]
        wrist, model = self.links.index(description.wrist_link), self.model
        bare = ~np.isin(np.arange(model.nbody), [wrist, *model.body_parentid])
        self.accessories: Array = bare & (model.body_weldid == model.body_weldid[wrist])
        """Which links are bolted to the wrist and carry nothing, like a camera mount. A real arm may lack them."""
        tool = description.tool
        axes = np.column_stack([np.cross(tool.y_axis, tool.z_axis), tool.y_axis, tool.z_axis])
        self.link_from_tool = pose(axes, tool.position)
        self._qpos_from_joints = np.zeros((len(self.joint_names), self.model.nq))
        for index, name in enumerate(self.joint_names):
            self._qpos_from_joints[index, self.model.joint(name).qposadr[0]] = 1
        for name, multiple in description.gripper.followers.items():
            self._qpos_from_joints[-1, self.model.joint(name).qposadr[0]] = multiple

    def spec(self) -> mujoco.MjSpec:
        """A fresh copy of the model, to build a scene around."""
        return build_spec(self.description)

    def qpos(self, joints: Array) -> Array:
        return np.asarray(joints @ self._qpos_from_joints)

    def link_poses(self, joints: Array) -> Array:
        """`base_from_link` (..., links, 4, 4) for joints (..., joints)."""
        data = mujoco.MjData(self.model)
        rows = self.qpos(joints).reshape(-1, self.model.nq)
        rotations, positions = np.empty((len(rows), len(self.links), 9)), np.empty((len(rows), len(self.links), 3))
        for index, qpos in enumerate(rows):
            data.qpos[:] = qpos
            mujoco.mj_kinematics(self.model, data)
            rotations[index], positions[index] = data.xmat, data.xpos
        return pose(rotations.reshape(len(rows), -1, 3, 3), positions).reshape(*joints.shape[:-1], -1, 4, 4)

    def tool_poses(self, link_poses: Array) -> Array:
        """`base_from_tool` (..., 4, 4)."""
        return np.asarray(link_poses[..., self.links.index(self.description.tool.link), :, :] @ self.link_from_tool)

    def camera_poses(self, camera: Camera, link_poses: Array) -> Array:
        """`base_from_camera` (..., 4, 4)."""
        link = 0 if camera.fixed else self.links.index(camera.mount)
        return np.asarray(link_poses[..., link, :, :] @ camera.mount_from_camera)

    def fingertips(self, link_poses: Array) -> Array:
        """(..., 2, 3) in the base frame."""
        tips = self.description.gripper.fingertips
        return transform(link_poses[..., [self.links.index(name) for name in tips], :, :], np.array([*tips.values()]))

    def finger_gap(self, link_poses: Array) -> Array:
        tips = self.fingertips(link_poses)
        return np.asarray(np.linalg.norm(tips[..., 0, :] - tips[..., 1, :], axis=-1))


@cache
def load_robot(reference: str) -> Robot:
    return Robot(reference)
