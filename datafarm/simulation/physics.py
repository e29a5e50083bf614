"""Steps a scene from frame to frame. What happens depends on the start and the actions, and on nothing else."""

import mujoco
import numpy as np

from datafarm.errors import InputError
from datafarm.geometry.poses import pose
from datafarm.records import Array
from datafarm.simulation.rollout import Rollout, props_of
from datafarm.simulation.scene import Part, Scene
from datafarm.simulation.servos import Servos

MAX_DURATION_S = 120.0
SAMPLE_RATE_HZ = 60
LEAD_IN_S = 0.1


class Sample:
    """One instant, for the audit and the judge."""

    def __init__(self, scene: Scene, data: mujoco.MjData) -> None:
        self.positions: Array = data.xpos.copy()
        self.rotations: Array = data.xmat.reshape(-1, 3, 3).copy()
        self.qpos: Array = data.qpos.copy()
        self.qvel: Array = data.qvel.copy()
        props = slice(scene.first_prop, None)
        spin, shift = data.cvel[props, :3], data.cvel[props, 3:]  # about the centre of mass of each whole thing
        arms = data.xpos[props] - data.subtree_com[scene.model.body_rootid[props]]
        self._motion = spin.copy(), shift.copy(), arms
        self.controls: Array = data.ctrl.copy()
        self.depth_m = -float(data.contact.dist.min(initial=0))
        self.touching: Array = np.zeros((Part.PROP + len(scene.props),) * 2, bool)
        """By `Part`, both ways."""
        first, second = scene.geom_part[data.contact.geom].T
        self.touching[first, second] = self.touching[second, first] = True

    @property
    def poses(self) -> Array:
        """`base_from_body`."""
        return pose(self.rotations, self.positions)

    @property
    def speeds(self) -> Array:
        """Of each prop's centre."""
        spin, shift, arms = self._motion
        return np.asarray(np.linalg.norm(shift + np.cross(spin, arms), axis=1))

    @property
    def gripped(self) -> Array:
        """Which props both fingers touch."""
        return np.asarray(self.touching[Part.FINGER_A, Part.PROP :] & self.touching[Part.FINGER_B, Part.PROP :])


class Physics:
    """Each servo follows its actions, joined by straight lines, `lag_s` later.

    The lag is at least one frame, because an action cannot be met at the moment when it is given.
    """

    def __init__(self, scene: Scene, start: Array) -> None:
        self.scene, self.start = scene, start
        model, rig = scene.model, scene.rig
        self.lag_frames = max(rig.motion.lag_s * rig.fps, 1.0)
        joints = [model.joint(name) for name in scene.robot.joint_names]
        self.joint_addresses = [joint.qposadr[0] for joint in joints]
        self.arm_dofs = [joint.dofadr[0] for joint in joints[:-1]]
        self.servos = Servos(scene)
        self._data = mujoco.MjData(model)
        self._data.qpos[:] = scene.qpos(start, [prop.base_from_thing for prop in scene.props])
        self._data.ctrl = self.servos.controls(start, 0 * start)
        mujoco.mj_step(model, self._data, round(LEAD_IN_S / model.opt.timestep))
        self.actions: list[Array] = []
        self.frames = [self._sample()]
        """The state in which each action was given, and the present one."""
        self.samples = [self.frames[0]]
        """The frames, and instants between them."""

    @property
    def now(self) -> Sample:
        return self.frames[-1]

    @property
    def base_from_props(self) -> Array:
        return self.now.poses[self.scene.first_prop :]

    @property
    def target(self) -> Array:
        """The latest action."""
        return self.actions[-1] if self.actions else self.start

    @property
    def warnings(self) -> int:
        """How often MuJoCo met a number out of bounds or ran out of room."""
        return int(self._data.warning.number.sum())

    def step(self, action: Array) -> None:
        """Give the action, rounded as the dataset will store it, and run to the next frame."""
        rig, steps = self.scene.rig, self.scene.steps_per_frame
        if len(self.actions) >= MAX_DURATION_S * rig.fps:
            raise InputError(f"The expert ran for over {MAX_DURATION_S:.0f} simulated seconds. Make it shorter.")
        self.actions.append(rig.action_map.to_joints(rig.action_map.to_values(action).astype(np.float32)))
        recent = int(self.lag_frames) + 2
        history = np.array([self.start] * max(recent - len(self.actions), 0) + self.actions[-recent:])
        when = recent - 1 - self.lag_frames + np.arange(steps + 1) / steps
        setpoints = np.column_stack([np.interp(when, np.arange(recent), joint) for joint in history.T])
        speeds = np.diff(setpoints, axis=0) / self.scene.model.opt.timestep
        every = max(round(steps * rig.fps / SAMPLE_RATE_HZ), 1)
        for index, control in enumerate(self.servos.controls(setpoints[1:], speeds), 1):
            self._data.ctrl = control
            mujoco.mj_step(self.scene.model, self._data)
            if index % every == 0 or index == steps:
                self.samples.append(self._sample())
        self.frames.append(self.samples[-1])

    def hold(self, duration_s: float) -> None:
        for _ in range(int(np.ceil(duration_s * self.scene.rig.fps))):
            self.step(self.target)

    def rollout(self, seed: int, instruction: str) -> Rollout:
        frames = self.frames[: len(self.actions)]
        poses = pose([frame.rotations for frame in frames], [frame.positions for frame in frames])
        return Rollout(
            seed=seed,
            instruction=instruction,
            state=np.array([frame.qpos[self.joint_addresses] for frame in frames]),
            action=np.array(self.actions),
            link_poses=poses[:, : self.scene.first_prop],
            props=props_of(self.scene.props),
            prop_poses=poses[:, self.scene.first_prop :],
        )

    def _sample(self) -> Sample:
        mujoco.mj_kinematics(self.scene.model, self._data)  # a step leaves the poses from before it
        return Sample(self.scene, self._data)
