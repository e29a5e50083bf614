"""From fitted solids to the rig's things, and the list of guesses that the user should check."""

import numpy as np

from datafarm.colours import colour_name
from datafarm.geometry.shapes import Shape
from datafarm.grounding.hints import Hints, PropHint, ThingHint
from datafarm.grounding.roles import Roles
from datafarm.grounding.solids import Solid
from datafarm.grounding.solver import Values
from datafarm.records import FITTED, MEASURED, Label, assumed
from datafarm.rig import Guess, Rig, Role, Thing
from datafarm.robots.description import SIDES

DENSITY_KG_M3 = (300.0, 800.0)
"""From hollow plastic to hardwood."""
DISH_KG_M2 = (3.0, 9.0)
"""Per area covered: from thin plastic to china."""
CLOTH_KG_M2 = (0.3, 0.7)
FRICTION = (0.5, 1.0)


def name_things(roles: Roles, values: Values, hints: Hints) -> tuple[Thing, ...]:
    """In the order of `Roles.solids`."""
    things = [_thing(roles.object, "object", values, hints.object)] if roles.object else []
    things += [_thing(roles.goal, "goal", values, hints.goal)] if roles.goal else []
    things += [_thing(roles.props[hint.name], "prop", values, hint) for hint in hints.things if hint.at]
    things += [_thing(solid, "other", values, ThingHint()) for solid in roles.others]
    names, taken = [thing.name for thing in things], [hint.name for hint in hints.things if not hint.at]
    repeats = [(taken + names[:index]).count(name) for index, name in enumerate(names)]
    return tuple(t.but(name=f"{t.name} {n + 1}") if n else t for t, n in zip(things, repeats, strict=True))


def _thing(solid: Solid, role: Role, values: Values, hint: ThingHint | PropHint) -> Thing:
    shape, pose = solid.shape(values), solid.pose(values)
    red, green, blue = solid.colour.round().astype(int).tolist()
    mass = mass_range(shape)
    labels: dict[str, Label] = {
        "shape": MEASURED if hint.size_m else FITTED,
        "position": FITTED,
        "yaw": FITTED,
        "colour": MEASURED,
        "mass_kg": MEASURED if hint.mass_kg else assumed(*mass),
        "friction": assumed(*FRICTION),
    }
    return Thing(
        name=hint.name or f"{colour_name((red, green, blue))} {_noun(shape)}",
        role=role,
        shape=shape,
        position=tuple(pose[:3, 3]),
        yaw=np.arctan2(pose[1, 0], pose[0, 0]),
        colour=(red, green, blue),
        colours_seen={
            key: tuple(tuple(blob.colour.round()) for blob in solid.blobs if blob.shot.view.key == key)
            for key in sorted({blob.shot.view.key for blob in solid.blobs})
        },
        patterned=shape.kind == "cloth",
        mass_kg=hint.mass_kg or np.mean(mass),
        friction=np.mean(FRICTION),
        labels=labels,
    )


def mass_range(shape: Shape) -> tuple[float, float]:
    x, y, z = shape.size_m
    if shape.kind == "cloth":
        return CLOTH_KG_M2[0] * x * y, CLOTH_KG_M2[1] * x * y
    if shape.kind in ("dish", "cup"):
        return DISH_KG_M2[0] * np.pi / 4 * x * y, DISH_KG_M2[1] * np.pi / 4 * x * y
    if shape.kind == "bin":
        return DISH_KG_M2[0] * x * y, DISH_KG_M2[1] * x * y
    volume = x * y * z * {"box": 1, "rod": np.pi / 4, "cylinder": np.pi / 4}.get(shape.kind, np.pi / 6)
    return DENSITY_KG_M3[0] * volume, DENSITY_KG_M3[1] * volume


def _noun(shape: Shape) -> str:
    if shape.kind == "dish":
        depth = shape.size_m[2] / shape.size_m[0]
        return "plate" if depth < 0.2 else "bowl" if depth < 0.8 else "cup"
    return {"box": "block", "sphere": "ball"}.get(shape.kind, shape.kind)


def list_guesses(rig: Rig) -> tuple[Guess, ...]:
    guesses = [Guess(key="units", finding=f"The {rig.robot_name}'s joint values are in {rig.units}.")]
    guesses += arm_guesses(rig)
    carried, goal = rig.thing("object"), rig.thing("goal")
    for thing in (thing for thing in rig.things if thing.role != "other"):
        size = " x ".join(f"{1000 * side:.0f}" for side in thing.shape.size_m)
        if thing.role == "prop" or (thing.rough and thing.rigid):
            guesses.append(Guess(key="things", finding=f"The {thing.name} is a {thing.shape.kind} of {size} mm."))
            continue
        guesses += [
            Guess(key=f"{thing.role}.at", finding=f"The {thing.role} is the {thing.name}."),
            Guess(key=f"{thing.role}.shape", finding=f"The {thing.name} is a {thing.shape.kind}."),
            Guess(key=f"{thing.role}.size_m", finding=f"The {thing.name} measures {size} mm."),
        ]
    if carried and carried.rigid and not goal:
        guesses.append(Guess(key="goal.at", finding="There is no goal: the object was set down on the surface."))
    width, depth = 100 * np.ptp(rig.surface.outline or [(0, 0)], axis=0)
    others = ", ".join(thing.name for thing in rig.things if thing.role == "other")
    return (
        *guesses,
        Guess(key="surface_height_m", finding=f"The surface is at z = {round(1000 * rig.surface.height_m)} mm."),
        Guess(
            key="surface_outline",
            finding=f"Layouts use {width:.0f} x {depth:.0f} cm of it{others and f', clear of: {others}'}.",
        ),
    )


def arm_guesses(rig: Rig) -> list[Guess]:
    """Farmed data keeps the recording's names, so a swap does no harm for as long as the robot keeps it too."""
    if (base := rig.right_base) is None:
        return []
    (ahead, left, _), keep = (
        base.position,
        "The dataset keeps that. If the cables are to be swapped, record again first.",
    )
    aside, along = "left" if left > 0 else "right", "ahead" if ahead > 0 else "back"
    place = f"{1000 * abs(left):.0f} mm to its {aside} and {1000 * abs(ahead):.0f} mm {along}"
    found = [
        Guess(
            key="arm_spacing_m",
            finding=f"From the left arm, the right stands {place}, turned by {round(np.degrees(base.yaw))} degrees.",
        )
    ]
    if left > 0 and np.cos(base.yaw) > 0:
        found.append(
            Guess(
                key="arm_spacing_m",
                finding=f"The arms seem swapped: seen from behind, the one named left is on the right. {keep}",
            )
        )
    for key, camera in rig.cameras.items():
        named, rides = [side for side in SIDES if side in key.casefold()], camera.mount.split("_")[0]
        if not camera.fixed and len(named) == 1 and named != [rides]:
            found.append(
                Guess(
                    key="cameras",
                    finding=f"The wrist cameras seem swapped: {key} rides on the arm named {rides}. {keep}",
                )
            )
    return found
