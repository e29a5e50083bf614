"""Steps a scene from frame to frame. What happens depends on the start and the actions, and on nothing else."""

from collections.abc import Mapping, Sequence

import mujoco
import numpy as np

from datafarm.errors import InputError
from datafarm.geometry.cloth import flat
from datafarm.geometry.poses import inverse, pose, transform
from datafarm.records import Array
from datafarm.simulation.cloths import Ties
from datafarm.simulation.rollout import Rollout, props_of
from datafarm.simulation.sample import Sample
from datafarm.simulation.scene import Part, Scene
from datafarm.simulation.servos import servos_of

MAX_DURATION_S = 120.0
SAMPLE_RATE_HZ = 60
LEAD_IN_S = 0.1


class Physics:
    """Each servo follows its actions, joined by straight lines, `lag_s` later.

    The lag is at least one frame, because an action cannot be met at the moment when it is given.
    """

    def __init__(self, scene: Scene, start: Array, drapes: Mapping[int, Array] | None = None) -> None:
        """`drapes` are the nodes of any cloth that does not start flat, by its number."""
        self.scene, self.start = scene, start
        model, rig = scene.model, scene.rig
        self.lag_frames = max(rig.motion.lag_s * rig.fps, 1.0)
        joints = [model.joint(name) for name in scene.robot.joint_names]
        self.joint_addresses = [joint.qposadr[0] for joint in joints]
        self.arm_dofs = np.array([joint.dofadr[0] for joint in joints])[~scene.robot.grips]
        self.servos = servos_of(scene)
        self._data = mujoco.MjData(model)
        self._data.qpos[: scene.rigid_model.nq] = scene.qpos(start, [prop.base_from_thing for prop in scene.props])
        for prop, nodes in (drapes or {}).items():
            bodies = scene.cloths[prop]
            slides = model.jnt_qposadr[model.body_jntadr[bodies]][:, None] + np.arange(3)
            self._data.qpos[slides] = nodes.reshape(-1, 3) - model.body_pos[bodies]
        self._ties = Ties(scene, self._data)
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
        first = len(self.samples)
        self._ties.apply()
        for index, control in enumerate(self.servos.controls(setpoints[1:], speeds), 1):
            self._data.ctrl = control
            mujoco.mj_step(self.scene.model, self._data)
            if index % every == 0 or index == steps:
                self.samples.append(self._sample())
        self.frames.append(self.samples[-1])
        self.now.earlier = self.samples[first:-1]

    def hold(self, duration_s: float) -> None:
        for _ in range(int(np.ceil(duration_s * self.scene.rig.fps))):
            self.step(self.target)

    def rollout(self, seed: int, instruction: str) -> Rollout:
        return rollout_of(self.scene, self.frames[: len(self.actions)], np.array(self.actions), seed, instruction)

    def _sample(self) -> Sample:
        mujoco.mj_kinematics(self.scene.model, self._data)  # a step leaves the poses from before it
        sample = Sample(self.scene, self._data)
        if self.scene.cloths:
            self._ties.update(sample.poses, sample.fingers_on)
            sample.gripped_by[:, list(self.scene.cloths)] = False
            for arm, prop in self._ties.held:
                sample.gripped_by[arm, prop] = True
                sample.touching[: Part.HAND, Part.PROP + prop] = sample.touching[Part.PROP + prop, : Part.HAND] = True
        return sample


def rollout_of(scene: Scene, frames: Sequence[Sample], actions: Array, seed: int, instruction: str) -> Rollout:
    poses = pose([frame.rotations for frame in frames], [frame.positions for frame in frames])
    addresses = [scene.model.joint(name).qposadr[0] for name in scene.robot.joint_names]
    forms = {display: np.array([frame.reading_g(display) for frame in frames]) for display in scene.displays}
    for prop in scene.cloths:
        own = inverse(poses[:, scene.first_prop + prop, None, None])
        forms[prop] = transform(own, np.array([frame.nodes[prop] for frame in frames])) - flat(scene.props[prop].shape)
    return Rollout(
        seed=seed,
        instruction=instruction,
        state=np.array([frame.qpos[addresses] for frame in frames]),
        action=actions,
        link_poses=poses[:, : scene.first_prop],
        props=props_of(scene.props),
        prop_poses=poses[:, scene.first_prop :],
        forms=forms,
    )
