"""Do the robot's model and the things make physical sense?"""

import numpy as np

from datafarm.certification.probes import DENSITIES_KG_M3
from datafarm.doctor.chart import Chart, bars
from datafarm.geometry.shapes import DISH_WALL_M
from datafarm.grounding.arm import Arm
from datafarm.rig import Rig
from datafarm.simulation.gripper import Gripper
from datafarm.simulation.planner import MIN_FINGER_ROOM_M
from datafarm.simulation.scene import joint_limits
from datafarm.simulation.servos import GRIP_FORCE_N

MOST_EXCESS_DEG = 3.0
LEAST_LINK_KG, MOST_GYRATION = 1e-4, 0.5
"""A link that moves has some mass, and a radius of gyration within this share of the robot's reach."""
GRAVITY = 9.81


def check_assets(chart: Chart, rig: Rig, arm: Arm) -> None:
    _check_openings(chart, rig, arm)
    _check_limits(chart, arm)
    _check_masses(chart, rig, arm)


def _check_openings(chart: Chart, rig: Rig, arm: Arm) -> None:
    if (thing := rig.thing("object")) is None or not thing.rigid:
        return
    widest_m, goal = Gripper(arm.robot.single, tuple(joint_limits(rig)[-1])).widest_m, rig.thing("goal")
    rooms = {f"the {thing.name} between the open fingers": widest_m - min(thing.shape.size_m[:2])}
    if goal and goal.shape.hollow:
        across_m = np.hypot(*thing.shape.size_m[:2]) if thing.shape.square else thing.shape.size_m[0]
        rooms[f"the {thing.name} in the {goal.name}"] = min(goal.shape.size_m[:2]) - 2 * DISH_WALL_M - across_m
    rows = [(name, 1000 * room, room >= 2 * MIN_FINGER_ROOM_M) for name, room in rooms.items()]
    chart.note(
        "assets",
        "openings",
        all(ok for _, _, ok in rows),
        f"There is {' and '.join(f'{room:.0f} mm to spare for {name}' for name, room, _ in rows)}.",
        "Measure the things, and give object.size_m and goal.size_m in request.yaml. If they are right, use a smaller "
        "object.",
        {"least_room_m": min(rooms.values())},
        bars(rows, "millimetres to spare", [2000 * MIN_FINGER_ROOM_M]),
    )


def _check_limits(chart: Chart, arm: Arm) -> None:
    turning = ~arm.robot.grips
    joints, (low, high) = arm.nominal.to_joints(arm.state)[:, turning], arm.robot.limits[turning].T
    margins = np.degrees(np.minimum(joints.min(axis=0) - low, high - joints.max(axis=0)))
    names = arm.robot.turning_names
    rows = [(name, margin, margin >= -MOST_EXCESS_DEG) for name, margin in zip(names, margins, strict=True)]
    name, margin, ok = rows[margins.argmin()]
    chart.note(
        "assets",
        "joint limits",
        ok,
        f"{name} comes nearest to its limits: {abs(margin):.0f} degrees {'beyond' if margin < 0 else 'within'}.",
        "Farmed episodes stay within the model's limits, so a policy never sees that pose. Start the robot from a "
        "pose like the farmed first frames, or check the joint's calibration.",
        {"least_margin_deg": margin},
        bars(rows, "degrees from the nearer limit", [0]),
    )


def _check_masses(chart: Chart, rig: Rig, arm: Arm) -> None:
    model, reach_m, faults, rows = arm.robot.model, arm.robot.description.reach_m, [], []
    for link in np.flatnonzero(model.body_jntnum):
        mass_kg = model.body_mass[model.body_weldid == link].sum()
        radius_m = np.sqrt(model.body_inertia[link].max() / max(model.body_mass[link], 1e-9))
        rows.append(
            (arm.robot.single.links[link], mass_kg, mass_kg >= LEAST_LINK_KG and radius_m <= MOST_GYRATION * reach_m)
        )
        if not rows[-1][2]:
            faults.append(f"the link {rows[-1][0]} has {mass_kg:.2g} kg at a radius of {radius_m:.2g} m")
    for thing in (thing for thing in rig.things if thing.role != "other"):
        density, before = thing.mass_kg / np.prod(thing.shape.size_m), len(faults)
        if not DENSITIES_KG_M3[0] <= density <= DENSITIES_KG_M3[1]:
            faults.append(f"the {thing.name} has {density:.0f} kg/m³, which is no real material")
        if thing.role == "object" and thing.mass_kg * GRAVITY > thing.friction * GRIP_FORCE_N:
            faults.append(f"the {thing.name}, at {thing.mass_kg:.2f} kg, may slip from a grip of {GRIP_FORCE_N:.0f} N")
        rows.append((thing.name, thing.mass_kg, len(faults) == before))
    chart.note(
        "assets",
        "mass and inertia",
        not faults,
        f"In the model, {'; '.join(faults)}."
        if faults
        else "The links' inertias and the things' masses are plausible.",
        "Weigh the thing and give its mass_kg in request.yaml, or mend the link's inertial in the robot's MJCF.",
        {"implausible": len(faults)},
        bars(rows, "kilograms", [], log=True),
    )
