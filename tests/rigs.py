"""Hand-made rigs, for tests of the stages that follow grounding. Keyword arguments replace fields of the rig."""

import numpy as np

from datafarm.assembly import posed
from datafarm.geometry.camera import BASE, Camera
from datafarm.geometry.poses import pose
from datafarm.geometry.shapes import Shape
from datafarm.records import assumed
from datafarm.rig import Base, Motion, Mount, Rig, Surface, Thing
from datafarm.robots.robot import load_robot, robot_of
from datafarm.robots.units import JointMap

BLUE, RED, WHITE, GREEN = (40, 80, 200), (200, 40, 40), (235, 235, 230), (50, 160, 70)


def camera(mount, position, target, up, size, focal_px):
    """A camera at `position` that looks at `target`, all in the frame of `mount`."""
    ahead = np.subtract(target, position) / np.linalg.norm(np.subtract(target, position))
    right = np.cross(ahead, up) / np.linalg.norm(np.cross(ahead, up))
    return Camera(
        mount=mount,
        position=position,
        rotation=(0, 0, 0),
        size=size,
        focal_px=(focal_px, focal_px),
        centre_px=((size[0] - 1) / 2, (size[1] - 1) / 2),
    ).placed(pose(np.column_stack([right, np.cross(ahead, right), ahead]), position))


def thing(name, role, kind, size_m, xy, colour, height_m=0.0, yaw=0.0, mass_kg=0.03):
    return Thing(
        name=name,
        role=role,
        shape=Shape(kind=kind, size_m=size_m),
        position=(*xy, height_m + size_m[2] / 2),
        yaw=yaw,
        colour=colour,
        mass_kg=mass_kg,
        friction=0.8,
        labels={"mass_kg": assumed(mass_kg / 2, mass_kg * 2), "friction": assumed(0.5, 1.0)},
    )


def surface(height_m, x, y):
    outline = ((x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1]))
    return Surface(height_m=height_m, outline=outline, friction=0.6, labels={"friction": assumed(0.4, 0.9)})


def swapped(rig):
    """The same rig with the object and the goal in each other's roles."""
    roles = {"object": "goal", "goal": "object", "other": "other"}
    return rig.but(things=tuple(thing.but(role=roles[thing.role]) for thing in rig.things))


def so101_rig(goal="box", size=(320, 240), **changes):
    """A 28 mm blue block and a red block, or a white dish if `goal` is "dish". Front and wrist cameras, 30 fps."""
    goals = {
        "box": thing("red block", "goal", "box", (0.035, 0.035, 0.03), (0.23, -0.07), RED),
        "dish": thing("white dish", "goal", "dish", (0.1, 0.1, 0.025), (0.23, -0.07), WHITE, mass_kg=0.08),
    }
    focal_px = 0.85 * size[0]
    return _rig(
        "so101",
        "degrees",
        robot_type="so101_follower",
        fps=30,
        task=f"Put the blue block {'in' if goal == 'dish' else 'on'} the {goals[goal].name}",
        cameras={
            "observation.images.front": camera(BASE, (0.6, 0.15, 0.38), (0.17, 0, 0.05), (0, 0, 1), size, focal_px),
            "observation.images.wrist": camera(
                "gripper", (0, 0.055, -0.045), (0, 0, -0.131), (0, 1, 0), size, focal_px
            ),
        },
        surface=surface(0.0, (0.08, 0.38), (-0.22, 0.22)),
        things=(thing("blue block", "object", "box", (0.028,) * 3, (0.22, 0.07), BLUE, mass_kg=0.015), goals[goal]),
        motion=Motion(
            start=(0, -0.9, 0.6, 1.2, -1.5, 0),
            grasp=(-0.36, 0.05, 0.35, 1.17, -1.5, 0.16),
            tool_speed_m_s=0.15,
            lag_s=0.1,
            gripper_open=0.6,
            gripper_speed=1.5,
            squeeze=0.08,
        ),
    ).but(**changes)


def panda_rig(goal="box", height_m=0.04, size=(320, 192), **changes):
    """A long blue block and a red cube, or a plate on a crowded board if `goal` is "dish". Three cameras, 5 fps."""
    block = thing("blue block", "object", "box", (0.061, 0.029, 0.035), (0.45, 0.1), BLUE, height_m)
    cube = thing("red block", "goal", "box", (0.05,) * 3, (0.48, -0.05), RED, height_m, mass_kg=0.06)
    crowd = (
        thing("white plate", "goal", "dish", (0.16, 0.16, 0.022), (0.48, -0.1), WHITE, height_m, mass_kg=0.15),
        thing("green block", "other", "box", (0.04, 0.04, 0.04), (0.6, 0.12), GREEN, height_m, yaw=0.4),
        thing("red ball", "other", "sphere", (0.05, 0.05, 0.05), (0.62, -0.02), RED, height_m),
        thing("green can", "other", "cylinder", (0.04, 0.04, 0.06), (0.38, 0.18), GREEN, height_m),
    )
    middle, focal_px = (0.5, 0, height_m + 0.1), 0.42 * size[0]
    return _rig(
        "panda_robotiq",
        "radians",
        robot_type="franka_robotiq",
        fps=5,
        task="put the blue block in the plate" if goal == "dish" else "stack blue block on red block",
        cameras={
            "observation.images.left": camera(BASE, (0.2, 0.5, height_m + 0.4), middle, (0, 0, 1), size, focal_px),
            "observation.images.right": camera(BASE, (0.25, -0.5, height_m + 0.4), middle, (0, 0, 1), size, focal_px),
            "observation.images.wrist": camera(
                "link7", (-0.071, 0.029, 0.122), (0, 0.029, 0.32), (-1, 0, 0), size, 0.58 * size[0]
            ),
        },
        surface=surface(height_m, *(((0.33, 0.68), (-0.225, 0.225)) if goal == "dish" else ((0.35, 0.7), (-0.3, 0.3)))),
        things=(block, *crowd) if goal == "dish" else (block, cube),
        motion=Motion(
            start=(0, -0.27, 0, -2.31, 0, 2.04, 0, 0),
            grasp=(0.126, 0.112, 0.125, -2.396, 0.029, 2.221, 0.075, 0.53),
            tool_speed_m_s=0.06,
            lag_s=0.2,
            gripper_open=0,
            gripper_speed=0.6,
            squeeze=0,
        ),
    ).but(**changes)


def other_rig(robot):
    """The Panda's table under another arm: `panda`, `piper`, or a file that describes the PiPER."""
    rig = panda_rig(height_m=0, fps=10)
    fixed = {key: view for key, view in rig.cameras.items() if view.fixed}
    motion, shift = rig.motion.but(tool_speed_m_s=0.2, lag_s=0.1, gripper_speed=0.04), 0
    if robot == "panda":
        motion = motion.but(
            start=(*motion.start[:-2], 0.8, 0.04), grasp=(*motion.grasp[:-2], 0.8, 0.015), gripper_open=0.04
        )
    else:
        start, grasp, shift = (0, 0.6, -0.7, 0, 1.0, 0, 0.03), (0, 1.8, -1.0, 0, 0.85, 0, 0.015), 0.2
        motion = motion.but(start=start, grasp=grasp, gripper_open=0.033)
    return _rig(
        robot,
        "radians",
        cameras=fixed,
        surface=surface(0, (0.35 - shift, 0.7 - shift), (-0.25, 0.25)),
        things=tuple(each.but(position=tuple(np.subtract(each.position, (shift, 0, 0)))) for each in rig.things),
        motion=motion,
        **rig.model_dump(include={"robot_type", "fps", "task"}),
    )


def dual_rig(robot="so101_dual", **changes):
    """Two arms side by side, with a head camera and one on each wrist."""
    one = so101_rig(fps=15) if robot == "so101_dual" else other_rig("piper")
    model = load_robot(robot)
    spacing, size = 0.75 * model.description.reach_m, (320, 240)
    wrist = one.cameras.get("observation.images.wrist") or camera(
        "link6", (-0.06, 0, 0.04), (0, 0, 0.2), (-1, 0, 0), size, 220
    )
    head = camera(BASE, np.array([0.1, -0.5, 2.2]) * spacing, np.array([0.7, -0.5, 0]) * spacing, (1, 0, 0), size, 230)
    cameras = {
        f"observation.images.{side}_wrist": wrist.but(mount=f"{side}_{wrist.mount}") for side in ("left", "right")
    }
    return _rig(
        robot,
        one.units,
        cameras={"observation.images.head": head, **cameras},
        right_base=Base(position=(0, -spacing, 0), yaw=0),
        surface=surface(0, (0.22 * spacing, 1.05 * spacing), (-1.3 * spacing, 0.3 * spacing)),
        things=tuple(
            each.but(position=(0.6 * spacing, each.position[1] - spacing / 2, each.position[2])) for each in one.things
        ),
        motion=one.motion.but(start=2 * one.motion.start, grasp=2 * one.motion.grasp),
        **one.model_dump(include={"robot_type", "fps", "task"}),
    ).but(**changes)


def with_laptop(rig):
    scale, (x, y, _) = robot_of(rig).description.reach_m / 0.85, rig.things[0].position
    size = np.array([0.2, 0.28, 0.012]) * scale
    case = thing("laptop", "prop", "box", tuple(size), (x, y), WHITE, rig.surface.height_m, mass_kg=scale**3)
    where = {"centre": (0, 0, size[2] / 2 + 0.002), "pivot": (size[0] / 2, 0, size[2] / 2 + 0.002), "axis": (0, 1, 0)}
    lid = case.but(name="lid", shape=case.shape.but(size_m=(*size[:2], 0.004)), mass_kg=0.2 * scale**2, labels={})
    lid = lid.but(mount=Mount(parent="laptop", kind="hinge", limits=(0, 2.2), value=1, **where))
    return rig.but(things=tuple(posed([case, lid], case.base_from_thing)), task="close the laptop")


def _rig(robot, units, cameras, **fields):
    model = load_robot(robot)
    count, scales = len(model.joint_names), model.description.units[units]
    joint_map = JointMap(
        columns=tuple(range(count)), scale=scales.scale * len(model.arms), offset=scales.offset * len(model.arms)
    )
    vector = {"dtype": "float32", "shape": [count], "names": [f"{name}.pos" for name in model.joint_names]}
    videos = {
        key: {"dtype": "video", "shape": [view.size[1], view.size[0], 3], "names": ["height", "width", "channels"]}
        for key, view in cameras.items()
    }
    return Rig(
        robot=robot,
        units=units,
        features={"action": vector, "observation.state": vector, **videos},
        state_map=joint_map,
        action_map=joint_map,
        cameras=cameras,
        **fields,
    )
