"""Probes of the props that are more than one solid: joints, cups, displays and cloths."""

from collections.abc import Iterator, Sequence

import numpy as np

from datafarm.assembly import family, posed, roots
from datafarm.authoring.attempt import Setting
from datafarm.geometry.poses import upright
from datafarm.geometry.shapes import Shape
from datafarm.rig import Thing
from datafarm.simulation.layout import resting_height_m
from datafarm.simulation.physics import Physics
from datafarm.simulation.scene import Part, Scene

SETTLING_S, DROP_M, SEATED_M = 0.8, 0.004, 0.001
OFF_CENTRE_M, MOST_NESTED = 0.001, 0.5
"""A cup is dropped this far off another's middle, and must sink until at most this share of it stands out."""
WEIGHT_KG, WEIGHT_M, READING_G = 0.05, 0.02, 1.0
STAYS = 0.03
"""As a share of a joint's range."""


def special_faults(setting: Setting) -> Iterator[tuple[str, str]]:
    props = setting.layout.props
    for prop, root in zip(props, roots(props), strict=True):
        parts = family(props, props[root].name)
        if prop.mount and prop.mount.kind != "weld":
            yield f"joint of the {prop.name}", _joint_fault(setting, parts, prop)
        if prop.shape.kind == "cup":
            yield f"{prop.name} nests", _nesting_fault(setting, prop)
        if prop.reads:
            yield f"{prop.name} reads true", _reading_fault(setting, prop)
        if prop.shape.kind == "cloth":
            nodes = _settled(setting, [prop]).now.nodes[0]
            rise_m = np.abs(nodes[..., 2] - prop.position[2]).max()
            yield f"{prop.name} lies flat", f"it is {1000 * rise_m:.0f} mm out of flat" * bool(rise_m > SEATED_M)


def _settled(setting: Setting, props: Sequence[Thing]) -> Physics:
    """Out of the robot's touch."""
    scene = Scene(setting.rig, props)
    scene.model.geom_contype[scene.geom_part < Part.SURFACE] = 0
    physics = Physics(scene, setting.start)
    physics.hold(SETTLING_S)
    return physics


def _joint_fault(setting: Setting, parts: list[Thing], part: Thing) -> str:
    """Left in the middle of its range, it stays there, or returns to 0 if it has a spring."""
    assert part.mount
    low, high = part.mount.limits
    middle, index = (low + high) / 2, parts.index(part)
    moved = [each.but(mount=part.mount.but(value=middle)) if each is part else each for each in parts]
    physics = _settled(setting, posed(moved, parts[0].base_from_thing))
    value, wanted = physics.scene.joint_value(index, physics.base_from_props), 0 if part.mount.spring else middle
    return f"left at {middle:.3f}, it went to {value:.3f}" * (abs(value - wanted) > STAYS * (high - low))


def _nesting_fault(setting: Setting, cup: Thing) -> str:
    rise_m = resting_height_m(cup.shape, cup.shape)
    twin = cup.but(name=f"{cup.name} twin").at(cup.base_from_thing @ upright((OFF_CENTRE_M, 0, rise_m + DROP_M), 0))
    found_m = np.diff(_settled(setting, [cup, twin]).base_from_props[:, 2, 3])[0]
    seated = abs(found_m - cup.shape.floor_m) < SEATED_M and found_m < MOST_NESTED * cup.shape.size_m[2]
    return f"its twin stands {1000 * found_m:.0f} mm out of it. Make it wider or lower" * (not seated)


def _reading_fault(setting: Setting, display: Thing) -> str:
    props = list(setting.layout.props)
    names = [prop.name for prop in props]
    pan, shape = props[names.index(str(display.reads))], Shape(kind="box", size_m=(WEIGHT_M,) * 3)
    position = np.add(pan.position, (0, 0, resting_height_m(shape, pan.shape)))
    weight = Thing(
        name="", role="prop", shape=shape, position=position, yaw=0, colour=(0, 0, 0), mass_kg=WEIGHT_KG, friction=1
    )
    empty, loaded = (
        _settled(setting, each).now.reading_g(names.index(display.name)) for each in (props, [*props, weight])
    )
    wrong = abs(loaded - empty - 1000 * WEIGHT_KG) > READING_G
    return f"{1000 * WEIGHT_KG:.0f} g on the {pan.name} add {loaded - empty:.0f} g to it" * wrong
