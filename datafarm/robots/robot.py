"""A robot's model and its kinematics."""

import copy
from dataclasses import dataclass
from functools import cache
from typing import Self

import mujoco
import numpy as np

from datafarm.errors import InputError
from datafarm.geometry.camera import Camera
from datafarm.geometry.poses import pose, transform, upright
from datafarm.records import Array
from datafarm.rig import Base, Rig
from datafarm.robots.catalogue import describe
from datafarm.robots.description import SIDES
from datafarm.robots.model import build_spec

FINGER_M = 0.05


@dataclass(frozen=True)
class Limb:
    """Where one arm lies among the robot's joints and links."""

    side: str
    prefix: str
    """Of its links' and joints' names."""
    joints: slice
    links: Array
    """For each link of the one-armed model, its number in the robot."""


class Robot:
    """`joints` are an arm's joints and then its gripper's, for one arm after the other.

    Links are the model's bodies, likewise. Link 0 is the base frame, which is that of the first arm.
    """

    def __init__(self, reference: str) -> None:
        self.reference = reference
        self.description = description = describe(reference)
        try:
            self.model = model = self.spec().compile()
            """Of one arm."""
        except ValueError as error:
            raise InputError(f"MuJoCo cannot compile {description.name}: {' '.join(str(error).split())}") from error
        self.links = tuple(model.body(index).name for index in range(model.nbody))
        self.joint_names = (*description.arm_joints, description.gripper.joint)
        self.arms: tuple[Limb, ...] = (Limb("only", "", slice(0, len(self.joint_names)), np.arange(model.nbody)),)
        self.single = self
        """One of its arms, as a robot that stands at the origin."""
        self.bases: Array = np.eye(4)[None]
        """`base_from_arm`."""
        self.limits: Array = np.array([model.joint(name).range for name in self.joint_names])
        slides = [model.joint(name).type[0] == mujoco.mjtJoint.mjJNT_SLIDE for name in self.joint_names]
        self.per_radian: Array = np.where(slides, FINGER_M, 1)
        """For each joint, the motion that counts as much as a radian."""
        self.grips: Array = np.arange(len(slides)) == len(slides) - 1
        """Which joints are grippers."""
        self.still: Array = model.body_weldid == 0
        """Which links no joint moves."""
        self.hand: Array = np.array(self.links) == description.wrist_link
        """Which links are the wrist link or lie beyond it."""
        self.fingers: Array = np.isin(self.links, [description.tool.link, *description.gripper.fingertips])
        """Which links make up the gripper itself, without what is bolted to it."""
        for name in (description.gripper.joint, *description.gripper.followers):
            self.fingers[model.joint(name).bodyid[0]] = True
        for link, parent in enumerate(model.body_parentid):
            self.hand[link] |= self.hand[parent]
        wrist = self.links.index(description.wrist_link)
        bolted = model.body_weldid == model.body_weldid[wrist]
        self.accessories: Array = bolted & ~np.isin(np.arange(model.nbody), [wrist, *model.body_parentid])
        """Which links are bolted to the wrist and carry nothing, like a camera mount. A real arm may lack them."""
        self.jaws: Array = self.hand & ~bolted
        """Which links the gripper's joint moves."""
        tool = description.tool
        axes = np.column_stack([np.cross(tool.y_axis, tool.z_axis), tool.y_axis, tool.z_axis])
        self.link_from_tool = pose(axes, tool.position)
        self._qpos_from_joints = np.zeros((len(self.joint_names), model.nq))
        for index, name in enumerate(self.joint_names):
            self._qpos_from_joints[index, model.joint(name).qposadr[0]] = 1
        for name, multiple in description.gripper.followers.items():
            self._qpos_from_joints[-1, model.joint(name).qposadr[0]] = multiple

    def paired(self, right: Base) -> Self:
        """Two of this arm."""
        pair, joints, links = copy.copy(self), len(self.joint_names), np.arange(len(self.links))
        pair.arms = tuple(
            Limb(side, f"{side}_", slice(n * joints, (n + 1) * joints), links + n * links[-1] * (links > 0))
            for n, side in enumerate(SIDES)
        )
        pair.bases = np.array([np.eye(4), upright(right.position, right.yaw)])
        pair.links = (self.links[0], *(arm.prefix + name for arm in pair.arms for name in self.links[1:]))
        pair.joint_names = tuple(arm.prefix + name for arm in pair.arms for name in self.joint_names)
        for name in ("limits", "per_radian", "grips"):
            setattr(pair, name, np.concatenate([getattr(self, name)] * 2))
        for name in ("still", "hand", "fingers", "accessories", "jaws"):
            setattr(pair, name, np.append(getattr(self, name), getattr(self, name)[1:]))
        return pair

    @property
    def turning_names(self) -> list[str]:
        """Those of the joints that are not grippers."""
        return [name for name, grip in zip(self.joint_names, self.grips, strict=True) if not grip]

    def spec(self) -> mujoco.MjSpec:
        """A fresh copy of one arm's model, to build a scene around."""
        return build_spec(self.description)

    def link(self, name: str, arm: int) -> int:
        """The number of an arm's link, by its name in the description."""
        return self.links.index(self.arms[arm].prefix + name)

    def wrist(self, arm: int) -> int:
        return self.link(self.description.wrist_link, arm)

    def arm_of(self, link: str) -> int:
        return next(number for number, arm in enumerate(self.arms) if self.links.index(link) in arm.links)

    def hand_with(self, camera: Camera) -> Array:
        """The numbers of the links of the hand that carries a camera."""
        return np.asarray(self.arms[self.arm_of(camera.mount)].links[self.single.hand])

    def qpos(self, joints: Array) -> Array:
        return np.concatenate([joints[..., arm.joints] @ self._qpos_from_joints for arm in self.arms], axis=-1)

    def link_poses(self, joints: Array, bases: Array | None = None) -> Array:
        """`base_from_link` (..., links, 4, 4) for joints (..., joints). `bases` stands in for the robot's own."""
        data, count = mujoco.MjData(self.model), self.model.nbody
        rows = self.qpos(joints).reshape(-1, self.model.nq)
        rotations, positions = np.empty((len(rows), count, 9)), np.empty((len(rows), count, 3))
        for index, qpos in enumerate(rows):
            data.qpos[:] = qpos
            mujoco.mj_kinematics(self.model, data)
            rotations[index], positions[index] = data.xmat, data.xpos
        poses = pose(rotations.reshape(len(rows), -1, 3, 3), positions).reshape(-1, len(self.arms), count, 4, 4)
        bases = self.bases if bases is None else bases
        others = [base @ poses[:, arm, 1:] for arm, base in enumerate(bases[1:], 1)]
        return np.asarray(np.concatenate([poses[:, 0], *others], axis=1)).reshape(*joints.shape[:-1], -1, 4, 4)

    def tool_poses(self, link_poses: Array, arm: int = 0) -> Array:
        """`base_from_tool` (..., 4, 4)."""
        return np.asarray(link_poses[..., self.link(self.description.tool.link, arm), :, :] @ self.link_from_tool)

    def all_tool_poses(self, link_poses: Array) -> Array:
        """(..., arms, 4, 4)."""
        return np.stack([self.tool_poses(link_poses, arm) for arm in range(len(self.arms))], axis=-3)

    def camera_poses(self, camera: Camera, link_poses: Array) -> Array:
        """`base_from_camera` (..., 4, 4)."""
        link = 0 if camera.fixed else self.links.index(camera.mount)
        return np.asarray(link_poses[..., link, :, :] @ camera.mount_from_camera)

    def fingertips(self, link_poses: Array, arm: int = 0) -> Array:
        """(..., 2, 3) in the base frame."""
        tips = self.description.gripper.fingertips
        return transform(link_poses[..., [self.link(name, arm) for name in tips], :, :], np.array([*tips.values()]))

    def finger_gap(self, link_poses: Array, arm: int = 0) -> Array:
        tips = self.fingertips(link_poses, arm)
        return np.asarray(np.linalg.norm(tips[..., 0, :] - tips[..., 1, :], axis=-1))


def load_robot(reference: str, right: Base | None = None) -> Robot:
    """Until grounding has found the `right` one of two arms, it stands a reach to the right of the left."""
    single = _single(reference)
    if single.description.arms == 1:
        return single
    right = right or Base(position=(0, -single.description.reach_m, 0), yaw=0)
    return _pair(single, right.position, right.yaw)


def robot_of(rig: Rig) -> Robot:
    return load_robot(rig.robot, rig.right_base)


_single = cache(Robot)


@cache
def _pair(single: Robot, position: tuple[float, float, float], yaw: float) -> Robot:
    return single.paired(Base(position=position, yaw=yaw))
