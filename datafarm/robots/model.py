"""A robot's MuJoCo model, checked against its description and completed where it lacks servos."""

import mujoco
import numpy as np

from datafarm.errors import InputError
from datafarm.robots.description import Description, ModelFile

EFFORT_PER_REACH = 100.0
"""N m for each metre of reach, for a joint whose model gives no limit."""
STIFFNESS, DAMPING = 100.0, 5.0
"""Of an added servo. The simulation retunes all servos."""


def build_spec(description: Description) -> mujoco.MjSpec:
    spec = _load(description.model)
    for key in list(spec.keys):
        spec.delete(key)
    if extra := description.attachment:
        gripper = _load(extra.model)
        spec.option.cone = gripper.option.cone
        half = np.radians(extra.yaw_deg) / 2
        _require(description, "body", [extra.link], spec.bodies)
        frame = spec.body(extra.link).add_frame(pos=extra.position, quat=[np.cos(half), 0, 0, np.sin(half)])
        spec.attach(gripper, prefix=extra.prefix, frame=frame)
    for index, body in enumerate(spec.bodies):
        body.name = body.name or f"body {index}"
    for geom in list(spec.worldbody.geoms):
        if geom.type == mujoco.mjtGeom.mjGEOM_PLANE:  # a scene's floor
            spec.delete(geom)
    _check(description, spec)
    _complete_servos(description, spec)
    return spec


def _load(file: ModelFile) -> mujoco.MjSpec:
    try:
        return mujoco.MjSpec.from_file(str(path := file.locate()))
    except ValueError as error:
        raise InputError(f"MuJoCo cannot read {path}: {' '.join(str(error).split())}") from error


def _check(description: Description, spec: mujoco.MjSpec) -> None:
    gripper = description.gripper
    joints = [*description.arm_joints, gripper.joint, *gripper.followers]
    _require(description, "joint", joints, spec.joints)
    _require(description, "body", [description.tool.link, description.wrist_link, *gripper.fingertips], spec.bodies)
    if unlisted := [joint.name or "an unnamed one" for joint in spec.joints if joint.name not in joints]:
        raise InputError(
            f"The model of {description.name} has joints that its file does not list: {', '.join(unlisted)}. "
            "List them under arm_joints or gripper.followers, or take them out of the model."
        )
    if unbounded := [name for name in joints[: len(description.arm_joints) + 1] if not any(spec.joint(name).range)]:
        raise InputError(f"The model of {description.name} gives no range for {', '.join(unbounded)}. Add one.")
    joint = spec.joint(gripper.joint)
    in_degrees = spec.compiler.degree and joint.type == mujoco.mjtJoint.mjJNT_HINGE
    low, high = np.radians(joint.range) if in_degrees else joint.range
    if max(abs(end - (low + high) / 2) for end in (gripper.open, gripper.closed)) > high - low:
        raise InputError(
            f"In {description.name}, gripper.open and gripper.closed lie far outside the range of {gripper.joint}, "
            f"{low:.3g} to {high:.3g}. Give them in the model's radians or metres."
        )


def _require(description: Description, kind: str, names: list[str], present: list[mujoco.MjsBody]) -> None:
    known = [each.name for each in present if each.name]
    if missing := [name for name in names if name not in known]:
        raise InputError(f"The model of {description.name} has no {kind} {missing[0]!r}. It has {', '.join(known)}.")


def _complete_servos(description: Description, spec: mujoco.MjSpec) -> None:
    """Afterwards each arm joint and the gripper has one position servo with a limit, and each follower follows."""
    gripper = description.gripper
    for actuator in list(spec.actuators):
        if actuator.biastype != mujoco.mjtBias.mjBIAS_AFFINE or actuator.target in gripper.followers:
            spec.delete(actuator)
    driven = {actuator.target for actuator in spec.actuators}
    wanted = [*description.arm_joints, *([] if driven - set(description.arm_joints) else [gripper.joint])]
    for name in (name for name in wanted if name not in driven):
        spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_position(kp=STIFFNESS, kv=DAMPING)
    for actuator in spec.actuators:
        if not any(actuator.forcerange):
            actuator.forcerange = np.array([-1, 1]) * EFFORT_PER_REACH * description.reach_m
    if not spec.equalities:
        for name, multiple in gripper.followers.items():
            tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=gripper.joint, solref=(0.005, 1))
            tie.data[:5] = 0, multiple, 0, 0, 0
