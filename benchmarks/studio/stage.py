"""One set-up of the studio, drawn from a seed. Metres and radians in the robot's base frame; colours are sRGB."""

from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from datafarm.records import Array, Record, Vector2, Vector3

BASE_UNDERSIDE_M = -0.0024
MAT_THICKNESS_M = 0.002
WRIST_LINK = "gripper"

type Colour = tuple[int, int, int]
type Kind = Literal["block", "bowl", "plate"]

PAINTS: dict[str, Colour] = {
    "red": (196, 42, 36),
    "yellow": (226, 188, 44),
    "green": (48, 146, 72),
    "blue": (44, 98, 186),
    "white": (226, 226, 222),
}
PLASTICS = ((228, 228, 224), (118, 72, 168), (232, 112, 36), (40, 150, 160), (140, 144, 150))
WOODS = ((186, 150, 110), (146, 106, 74), (204, 180, 146))
MATS = ((52, 92, 80), (74, 78, 86), (62, 66, 72), (136, 132, 124))
WALLS = ((214, 208, 196), (190, 202, 208), (200, 206, 190))


class Webcam(Record):
    """In OpenCV's conventions: x right, y down, z ahead, and pixel centres at whole numbers."""

    mount: str
    position: Vector3
    rotation: Vector3
    """Of `mount_from_camera`, as a rotation vector."""
    size: tuple[int, int]
    focal_px: Vector2
    centre_px: Vector2
    distortion: float
    """k1."""
    gain: Vector3
    """Exposure and white balance."""
    noise: float
    """The deviation at mid grey, in levels of 255."""
    lag_s: float = 0
    """By which its pictures trail the state."""
    exposure_swing: float = 0
    """The share by which its automatic exposure wanders each way."""

    @property
    def mount_from_camera(self) -> Array:
        result = np.eye(4)
        result[:3, :3], result[:3, 3] = Rotation.from_rotvec(self.rotation).as_matrix(), self.position
        return result


class Prop(Record):
    name: str
    kind: Kind
    size_m: Vector3
    position: Vector3
    """Of the centre of its bounding box."""
    yaw: float
    colour: Colour


class Lamp(Record):
    position: Vector3
    width_m: float
    light: Vector3
    """What a white card on the table reflects of it, in linear RGB."""


class Stage(Record):
    seed: int
    robot: Literal["so101", "so101_dual", "piper_dual"] = "so101"
    stands: tuple[Vector3, ...] = ((0, 0, 0),)
    """The x, y and yaw of each arm's base. With two, the stage's frame is midway between them."""
    fps: int
    units: Literal["degrees", "normalized"]
    cameras: dict[str, Webcam]
    joint_offsets: tuple[float, ...]
    """True joints minus what the recorded values nominally mean."""
    joint_gains: tuple[float, ...] = (0,) * 6
    """The share by which each joint turns further than the recorded values say."""
    servo_time_constant_s: float
    friction: float
    table_height_m: float
    object: Prop
    goal: Prop
    plastic: Colour
    wood: Colour
    mat: Colour | None
    wall: Colour
    lamps: tuple[Lamp, ...]
    cloth: Colour | None = None
    """Of a flowered tablecloth over the whole desk."""
    hand: bool = False
    """Whether a person's hand moves about behind the robot."""
    leader: bool = False
    """Whether a second arm stands beside the robot, and goes wherever that is told to."""

    @property
    def surface_height_m(self) -> float:
        return self.table_height_m + (MAT_THICKNESS_M if self.mat else 0)

    @property
    def bases(self) -> Array:
        result = np.tile(np.eye(4), (len(self.stands), 1, 1))
        for base, (x, y, yaw) in zip(result, self.stands, strict=True):
            base[:3, :3], base[:2, 3] = Rotation.from_euler("z", yaw).as_matrix(), (x, y)
        return result

    @property
    def mat_scale(self) -> float:
        return {"so101": 1.0, "so101_dual": 1.1, "piper_dual": 1.6}[self.robot]

    @property
    def task(self) -> str:
        verb, place = ("stack", "on") if self.goal.kind == "block" else ("put", "in")
        return f"{verb} the {self.object.name} {place} the {self.goal.name}"


def draw_stage(
    seed: int,
    *,
    goal: Kind = "bowl",
    paints: tuple[str, str] = ("red", "blue"),
    mat: bool = True,
    riser_m: float = 0.0,
    fixed: tuple[str, ...] = ("front",),
    size: tuple[int, int] = (320, 240),
    fps: int = 15,
    units: Literal["degrees", "normalized"] = "degrees",
) -> Stage:
    """`paints` are the object's and the goal's, and `riser_m` is the thickness of a board under the robot."""
    rng = np.random.default_rng([seed, 0x57D])
    table_m = BASE_UNDERSIDE_M - riser_m
    surface_m = table_m + (MAT_THICKNESS_M if mat else 0)
    side = rng.choice([-1, 1])

    def pick(colours: tuple[Colour, ...]) -> Colour:
        return colours[seed % len(colours)]

    def prop(paint: str, kind: Kind, size_m: Array, bearing: float) -> Prop:
        reach = rng.uniform(0.235, 0.275)
        position = (reach * np.cos(bearing), reach * np.sin(bearing), surface_m + size_m[2] / 2)
        yaw = bearing + rng.uniform(-0.4, 0.4)
        return Prop(
            name=f"{paint} {kind}", kind=kind, size_m=tuple(size_m), position=position, yaw=yaw, colour=PAINTS[paint]
        )

    def webcam(mount: str, position: Array, rotation: Array, view_deg: float) -> Webcam:
        focal = size[0] / 2 / np.tan(np.radians(view_deg) / 2)
        return Webcam(
            mount=mount,
            position=tuple(position),
            rotation=tuple(
                (Rotation.from_matrix(rotation) * Rotation.from_rotvec(rng.normal(0, 0.015, 3))).as_rotvec()
            ),
            size=size,
            focal_px=(focal, focal),
            centre_px=tuple((np.array(size) - 1) / 2 + rng.uniform(-0.006, 0.006, 2) * size[0]),
            distortion=rng.uniform(-0.07, -0.03),
            gain=tuple(rng.uniform(1.15, 1.3) * rng.uniform(0.95, 1.05, 3)),
            noise=rng.uniform(1.2, 2.0),
        )

    goal_sizes = {"block": (0.048, 0.044, 0.03), "bowl": (0.112, 0.112, 0.038), "plate": (0.13, 0.13, 0.016)}
    block = prop(paints[0], "block", rng.uniform(0.027, 0.033, 3), side * rng.uniform(0.3, 0.5))
    target = prop(paints[1], goal, rng.uniform(0.92, 1.08) * np.array(goal_sizes[goal]), -side * rng.uniform(0.3, 0.5))

    cameras, bearing = {}, rng.choice([-1, 1]) * rng.uniform(0.35, 0.9)
    for name in fixed:
        aim = np.array([0.17, 0, 0.085]) + rng.uniform(-0.01, 0.01, 3)
        position = aim + rng.uniform(0.55, 0.65) * _direction(bearing, rng.uniform(0.4, 0.7))
        cameras[name] = webcam("base", position, _looking_along(aim - position), rng.uniform(58, 68))
        bearing = -np.sign(bearing) * rng.uniform(1.0, 1.3)
    # The lens stands on the plate of the model's printed mount, and looks past the fingertips.
    tilt = Rotation.from_euler("x", np.pi - rng.uniform(0.5, 0.6)).as_matrix()
    lens = np.array([-0.001, 0.06, -0.04]) + 0.008 * tilt[:, 2] + rng.uniform(-0.002, 0.002, 3)
    cameras["wrist"] = webcam(WRIST_LINK, lens, tilt, rng.uniform(80, 88))

    key_bearing, warmth = rng.choice([-1, 1]) * rng.uniform(0.7, 1.3), rng.uniform(0.0, 0.1)
    lamps = (
        Lamp(
            position=tuple((0.2, 0, 0) + 1.5 * _direction(key_bearing, rng.uniform(0.8, 1.0))),
            width_m=rng.uniform(0.24, 0.36),
            light=tuple(0.62 * np.array([1 + warmth, 1, 1 - 1.5 * warmth])),
        ),
        Lamp(
            position=tuple((0.2, 0, 0) + 1.4 * _direction(-0.6 * key_bearing, rng.uniform(0.6, 0.8))),
            width_m=0.8,
            light=(0.16, 0.18, 0.21),
        ),
    )
    return Stage(
        seed=seed,
        fps=fps,
        units=units,
        cameras={f"observation.images.{name}": camera for name, camera in cameras.items()},
        # The gripper is calibrated against its closed stop, so its zero is right.
        joint_offsets=(*np.radians(rng.uniform(1, 3, 5) * rng.choice([-1, 1], 5)), 0.0),
        servo_time_constant_s=rng.uniform(0.05, 0.09),
        friction=rng.uniform(0.6, 0.9),
        table_height_m=table_m,
        object=block,
        goal=target,
        plastic=pick(PLASTICS),
        wood=pick(WOODS),
        mat=pick(MATS) if mat else None,
        wall=pick(WALLS),
        lamps=lamps,
    )


def rough_stage(seed: int) -> Stage:
    """Any task, with a real rig's faults: joint gains, video lag, wandering exposure, a hand or a leader in view."""
    rng = np.random.default_rng([seed, 0xFA17])
    first, second = map(str, rng.permutation(list(PAINTS)[:4])[:2])
    stage = draw_stage(
        seed,
        goal=("block", "bowl", "plate")[rng.integers(3)],
        paints=(first, second),
        mat=bool(rng.random() < 0.6),
        riser_m=0.018 * (rng.random() < 0.3),
        fixed=("front", "side")[: 1 + (rng.random() < 0.3)],
        units=("degrees", "normalized")[rng.integers(2)],
    )
    return stage.but(
        joint_gains=(*rng.uniform(-0.03, 0.03, 5), 0),
        cameras={
            key: camera.but(lag_s=rng.uniform(0, 2) / stage.fps, exposure_swing=rng.uniform(0, 0.25))
            for key, camera in stage.cameras.items()
        },
        hand=bool(rng.random() < 0.5),
        leader=bool(rng.random() < 0.4),
    )


def dual_stage(seed: int, robot: Literal["so101_dual", "piper_dual"], size: tuple[int, int] = (320, 240)) -> Stage:
    """Two arms that stand not quite side by side, under a head camera, with a camera on each wrist."""
    stage, rng = draw_stage(seed, size=size), np.random.default_rng([seed, 0xD0A1])
    (head, wrist), piper = stage.cameras.values(), robot == "piper_dual"
    reach = 0.7 if piper else 0.47

    def moved(camera: Webcam, mount: str, position: Array, rotation: Array) -> Webcam:
        turn = Rotation.from_matrix(rotation) * Rotation.from_rotvec(rng.normal(0, 0.015, 3))
        return camera.but(mount=mount, position=tuple(position), rotation=tuple(turn.as_rotvec()))

    eye, aim = reach * np.array([0.02, 0.01, 1.2]), reach * np.array([0.4, 0, 0])
    cameras = {"head": moved(head.but(focal_px=(0.78 * size[0],) * 2), "base", eye, _looking_along(aim - eye))}
    for side in ("left", "right"):
        lens, turn = np.array(wrist.position), wrist.mount_from_camera[:3, :3]
        if piper:
            lens, turn = np.array([-0.062, 0, 0.05]), Rotation.from_euler("YZ", [0.42, -np.pi / 2]).as_matrix()
        mount = f"{side}_{'link6' if piper else WRIST_LINK}"
        cameras[f"{side}_wrist"] = moved(wrist, mount, lens + rng.uniform(-0.002, 0.002, 3), turn)
    stands = [
        (*(reach * np.array([0, 0.34 * side]) + rng.uniform(-0.01, 0.01, 2)), rng.uniform(-0.04, 0.04))
        for side in (1, -1)
    ]
    joints = 6 if piper else 5
    offsets = np.radians(rng.uniform(0.5, 1.5, (2, joints)) * rng.choice([-1, 1], (2, joints)) * (1 if piper else 2))
    return stage.but(
        robot=robot,
        stands=stands,
        cameras={f"observation.images.{name}": camera for name, camera in cameras.items()},
        joint_offsets=np.pad(offsets, ((0, 0), (0, 1))).ravel(),
        joint_gains=[0] * 2 * (joints + 1),
        object=stage.object.but(position=(0.5 * reach, 0.27 * reach, stage.object.position[2]), yaw=0.2),
        goal=stage.goal.but(position=(0.52 * reach, -0.01 * reach, stage.goal.position[2])),
        plastic=(96, 98, 104) if piper else stage.plastic,
    )


def _direction(bearing: float, elevation: float) -> Array:
    return np.array([np.cos(bearing) * np.cos(elevation), np.sin(bearing) * np.cos(elevation), np.sin(elevation)])


def _looking_along(ahead: Array) -> Array:
    right = np.cross(ahead, [0, 0, 1])
    axes = np.column_stack([right, np.cross(ahead, right), ahead])
    return np.asarray(axes / np.linalg.norm(axes, axis=0))


STAGES = {
    "demo": draw_stage(0, size=(640, 480), fps=30),
    "1": draw_stage(1, goal="block", paints=("green", "yellow"), mat=False),
    "2": draw_stage(2, goal="plate", paints=("blue", "white"), fixed=("front", "side")),
    "3": draw_stage(3, goal="bowl", paints=("yellow", "green"), riser_m=0.018, units="normalized"),
    "piper_dual": dual_stage(4, "piper_dual", size=(400, 300)),
    "so101_dual": dual_stage(6, "so101_dual"),
}
