"""Things made of several parts. Each part is a `Thing` that is mounted on another, and follows it in any list."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from datafarm.geometry.poses import inverse, transform
from datafarm.geometry.shapes import Shape
from datafarm.records import Array
from datafarm.rig import Thing

CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


def parents(things: Sequence[Thing]) -> list[int | None]:
    names = [thing.name for thing in things]
    return [names.index(thing.mount.parent) if thing.mount else None for thing in things]


def roots(things: Sequence[Thing]) -> Array:
    """For each thing, the index of the one that it hangs from in the end: its own, if it is not mounted."""
    found: list[int] = []
    for index, parent in enumerate(parents(things)):
        found.append(index if parent is None else found[parent])
    return np.array(found, int)


def family(things: Sequence[Thing], name: str) -> list[Thing]:
    """A thing and all that is mounted on it, depth first, which is also the order of MuJoCo's bodies."""
    children = [thing.name for thing in things if thing.mount and thing.mount.parent == name]
    return [next(t for t in things if t.name == name), *(part for child in children for part in family(things, child))]


def posed(parts: Sequence[Thing], base_from_root: Array) -> list[Thing]:
    """A family with its root moved there, and each part where its mount puts it."""
    poses = {parts[0].name: base_from_root}
    for part in parts[1:]:
        assert part.mount
        poses[part.name] = poses[part.mount.parent] @ part.mount.parent_from_part(part.mount.value)
    return [part.at(poses[part.name]) for part in parts]


def envelope(parts: Sequence[Thing]) -> Thing:
    """One upright thing that holds a whole family, for laying it out."""
    root = parts[0]
    if len(parts) == 1 and not (root.pitch or root.roll):
        return root
    level = root.model_copy(update={"pitch": 0, "roll": 0}).base_from_thing
    points = np.vstack([transform(inverse(level) @ p.base_from_thing, CORNERS * p.shape.size_m) for p in parts])
    middle = transform(level, (points.min(axis=0) + points.max(axis=0)) / 2)
    shape = Shape(kind="box", size_m=tuple(np.ptp(points, axis=0)))
    return root.model_copy(update={"shape": shape, "position": tuple(middle), "pitch": 0, "roll": 0})


def envelopes(things: Sequence[Thing]) -> list[Thing]:
    return [envelope(family(things, thing.name)) for thing in things if not thing.mount]
