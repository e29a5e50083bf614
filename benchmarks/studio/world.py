"""The studio's physics, behind the interface of a real robot: values in, values and pictures out."""

from collections import deque
from itertools import pairwise

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.studio.scenery import LEADER, leader_pose
from benchmarks.studio.solids import DISH_WALL_M, dish_profile
from benchmarks.studio.stage import Prop, Stage
from benchmarks.studio.tracer import Tracer
from datafarm.records import Array
from datafarm.robots.robot import Robot, load_robot

STEPS_PER_S = 180
ENCODER_TICK_RAD = 2 * np.pi / 4096
SERVO_STIFFNESS = 120.0  # N m/rad: the arm sags a little under its own weight
SERVO_DAMPING = 0.6
GRIPPER_TORQUE = 0.8  # N m
HEAVY_STIFFNESS, HEAVY_DAMPING, FINGER_FORCE = 1500.0, 20.0, 10.0  # of a PiPER
DISH_STAVES = 16


class World:
    """States and actions are in the recording's units, and carry the stage's zero offsets and gains."""

    def __init__(self, stage: Stage, joints: Array, tracer: Tracer | None = None) -> None:
        """The arm starts still, at these true joints. Layouts of one room can share a tracer."""
        self.stage, self._tracer = stage, tracer
        self.robot = load_robot(stage.robot)
        self.model = _build(self.robot, stage)
        self._joints = [self.model.joint(name).qposadr[0] for name in self.robot.joint_names]
        self.data = mujoco.MjData(self.model)
        self.frame = 0
        self._scale, self._offset = true_units(stage)
        start = self.robot.qpos(joints)
        self.data.qpos[: len(start)], self.data.ctrl[:] = start, joints
        mujoco.mj_step(self.model, self.data, STEPS_PER_S // 2)
        mujoco.mj_forward(self.model, self.data)
        self._past = deque([(self.data.qpos.copy(), joints)] * STEPS_PER_S, STEPS_PER_S)

    def values(self, joints: Array) -> Array:
        """What the encoders read at these true joints."""
        tick = ENCODER_TICK_RAD * self.robot.per_radian
        return np.asarray(np.round((joints - self._offset) / tick) * tick / self._scale, dtype=np.float32)

    def state(self) -> Array:
        return self.values(self.data.qpos[self._joints])

    def step(self, action: Array) -> None:
        """Command the servos, and let one frame pass."""
        target = action * self._scale + self._offset
        share = 1 - np.exp(-1 / STEPS_PER_S / self.stage.servo_time_constant_s)
        for _ in range(STEPS_PER_S // self.stage.fps):
            self.data.ctrl += share * (target - self.data.ctrl)
            mujoco.mj_step(self.model, self.data)
            self._past.append((self.data.qpos.copy(), target))
        mujoco.mj_forward(self.model, self.data)
        self.frame += 1

    def picture(self, key: str) -> Array:
        """What a camera delivers now, as RGB bytes."""
        then = mujoco.MjData(self.model)
        then.qpos[:], target = self._past[-1 - round(self.stage.cameras[key].lag_s * STEPS_PER_S)]
        mujoco.mj_kinematics(self.model, then)
        poses = {self.model.body(index).name: _pose(then, index) for index in range(1, self.model.nbody)}
        led = leader_pose(self.stage) @ self.robot.link_poses(target)
        poses |= {LEADER + link: pose for link, pose in zip(self.robot.links, led, strict=True)}
        self._tracer = self._tracer or Tracer(self.stage, self.robot.model)
        return self._tracer.picture(self.stage, key, poses, self.frame)

    def pose(self, body: str | int) -> Array:
        """`base_from_body` of a link, or of `object` or `goal`."""
        return _pose(self.data, body)

    def fingertip(self) -> Array:
        """The tip of the fixed finger."""
        link, point = next(iter(self.robot.description.gripper.fingertips.items()))
        return np.asarray(self.pose(self.robot.link(link, 0)) @ (*point, 1))[:3]

    def succeeded(self) -> bool:
        """Whether the object rests on or in the goal, touching nothing else."""
        touching = [set(pair) for pair in self.model.geom_bodyid[self.data.contact.geom]]
        block, goal = self.model.body("object").id, self.model.body("goal").id
        others = set().union(*(pair for pair in touching if block in pair)) - {block}
        return others == {goal} and bool(np.linalg.norm(self.data.joint("object").qvel[:3]) < 0.005)


def true_units(stage: Stage) -> tuple[Array, Array]:
    """The scale and offset that turn recorded values into the true joints."""
    units = load_robot(stage.robot).description.units[stage.units]
    scale, offset = (np.tile(each, len(stage.stands)) for each in (units.scale, units.offset))
    return scale * np.add(1, stage.joint_gains), offset + stage.joint_offsets


def _pose(data: mujoco.MjData, body: str | int) -> Array:
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = data.body(body).xmat.reshape(3, 3), data.body(body).xpos
    return result


def _arm(robot: Robot) -> mujoco.MjSpec:
    spec, heavy = robot.spec(), robot.description.reach_m > 0.6
    spec.option.timestep = 1 / STEPS_PER_S
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    spec.option.iterations = 50
    stiffness, damping = (HEAVY_STIFFNESS, HEAVY_DAMPING) if heavy else (SERVO_STIFFNESS, SERVO_DAMPING)
    for actuator in spec.actuators:
        actuator.gainprm[0], actuator.biasprm[1], actuator.biasprm[2] = stiffness, -stiffness, -damping
    spec.actuators[-1].forcerange = np.array([-1, 1]) * (FINGER_FORCE if heavy else GRIPPER_TORQUE)
    return spec


def _build(robot: Robot, stage: Stage) -> mujoco.MjModel:
    if STEPS_PER_S % stage.fps:
        raise ValueError(f"The frame rate must divide {STEPS_PER_S}, and {stage.fps} does not.")
    spec = _arm(robot)
    if len(robot.arms) == 2:
        options, spec = spec.option, mujoco.MjSpec()
        spec.option = options
        for arm, (x, y, yaw) in zip(robot.arms, stage.stands, strict=True):
            frame = spec.worldbody.add_frame(pos=(x, y, 0), quat=(np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)))
            spec.attach(_arm(robot), prefix=arm.prefix, frame=frame)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1), pos=(0, 0, stage.surface_height_m))
    _add_prop(spec, "object", stage.object)
    _add_prop(spec, "goal", stage.goal)
    for geom in spec.geoms:
        geom.friction[0] = stage.friction
        geom.solref = (0.012, 1)
    return spec.compile()


def _add_prop(spec: mujoco.MjSpec, name: str, prop: Prop) -> None:
    body = spec.worldbody.add_body(
        name=name, pos=prop.position, quat=(np.cos(prop.yaw / 2), 0, 0, np.sin(prop.yaw / 2))
    )
    body.add_freejoint(name=name)
    box = mujoco.mjtGeom.mjGEOM_BOX
    if prop.kind == "block":
        body.add_geom(type=box, size=np.array(prop.size_m) / 2, density=650)
        return
    profile = dish_profile(prop.size_m, 4)
    floor_m, bottom_m = profile[0]
    body.add_geom(
        type=mujoco.mjtGeom.mjGEOM_CYLINDER,
        size=(floor_m, DISH_WALL_M / 2, 0),
        pos=(0, 0, bottom_m + DISH_WALL_M / 2),
        mass=0.1,
    )
    for low, high in pairwise(profile):
        (radius, height), (out, up) = (low + high) / 2, high - low
        for angle in np.linspace(0, 2 * np.pi, DISH_STAVES, endpoint=False):
            turn = Rotation.from_euler("ZY", [angle, -np.arctan2(up, out)])
            middle = np.array([radius * np.cos(angle), radius * np.sin(angle), height])
            body.add_geom(
                type=box,
                size=(np.hypot(out, up) / 2, np.pi * radius / DISH_STAVES, DISH_WALL_M / 2),
                pos=middle + turn.apply([0, 0, DISH_WALL_M / 2]),
                quat=turn.as_quat(scalar_first=True),
            )
