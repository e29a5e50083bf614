"""Makes a model's position actuators follow setpoints in joint angles, whatever their own gains and units."""

from weakref import WeakKeyDictionary

import mujoco
import numpy as np

from datafarm.records import Array
from datafarm.simulation.gripper import gripper_of
from datafarm.simulation.scene import Scene

GIVE_RAD = 0.04  # how far an arm joint yields under its greatest effort
GRIP_FORCE_N = 20.0
MAX_SPRINGY_SQUEEZE_RAD = 0.15  # a longer squeeze meets the force limit, so that the fingers stay stiff enough


class Servos:
    """Retunes the scene's model. A servo pushes with gain * control - stiffness * position - damping * speed."""

    def __init__(self, scene: Scene) -> None:
        model, grips = scene.model, scene.robot.grips
        joints = [model.joint(name) for name in scene.robot.joint_names]
        turning = [joint for joint, grip in zip(joints, grips, strict=True) if not grip]
        direct = np.flatnonzero(model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT))
        by_joint = dict(zip(model.actuator_trnid[direct, 0], direct, strict=True))
        self._arm = [by_joint[joint.id] for joint in turning]
        self._positions = [joint.qposadr[0] for joint in turning]
        self._speeds = [joint.dofadr[0] for joint in turning]
        self._all = np.zeros(len(joints), int)
        self._all[~grips], self._all[grips] = self._arm, np.setdiff1d(np.arange(model.nu), self._arm)
        model.actuator_ctrllimited[:] = False

        # A stiff servo that meets its limit chatters from step to step, so the audit holds the arm's limits instead.
        self._limits = model.actuator_forcerange[self._arm, 1].copy()
        model.actuator_forcelimited[self._arm] = False
        model.actuator_biasprm[self._arm, 1] = -self._limits / GIVE_RAD

        for arm, fingers in enumerate(self._all[grips]):
            gripper = gripper_of(scene, arm)
            torque = min(GRIP_FORCE_N * gripper.gap_per_joint_m, model.actuator_forcerange[fingers, 1])
            springy = MAX_SPRINGY_SQUEEZE_RAD * scene.robot.per_radian[-1]
            stiffness = torque / min(gripper.squeeze(scene.rig.motion.squeeze), springy)
            model.actuator_biasprm[fingers, 1:3] *= stiffness / -model.actuator_biasprm[fingers, 1]
            model.actuator_forcerange[fingers] = -1.5 * torque, 1.5 * torque

        self._gains = np.array([model.actuator_gainprm[self._arm, 0], *model.actuator_biasprm[self._arm, 1:3].T])
        gain = model.actuator_gainprm[self._all, 0]
        self._per_position = -model.actuator_biasprm[self._all, 1] / gain
        self._per_speed = ([joint.damping[0] for joint in joints] - model.actuator_biasprm[self._all, 2]) / gain

    def controls(self, setpoints: Array, speeds: Array) -> Array:
        """(..., actuators). The speeds cancel the damping, so that the servos add no lag of their own."""
        controls = np.empty_like(setpoints)
        controls[..., self._all] = setpoints * self._per_position + speeds * self._per_speed
        return controls

    def loads(self, controls: Array, qpos: Array, qvel: Array) -> Array:
        """The arm's efforts over their limits, from the states that steps ended in, as the integrator takes them."""
        terms = controls[..., self._arm], qpos[..., self._positions], qvel[..., self._speeds]
        return np.asarray(sum(gain * term for gain, term in zip(self._gains, terms, strict=True)) / self._limits)


_TUNED: WeakKeyDictionary[Scene, Servos] = WeakKeyDictionary()


def servos_of(scene: Scene) -> Servos:
    """Tuned once. A second time, the fingers' limit would be raised again, and a replay would grip harder."""
    if scene not in _TUNED:
        _TUNED[scene] = Servos(scene)
    return _TUNED[scene]
