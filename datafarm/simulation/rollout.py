"""A simulated run, as the renderers, the gates and the dataset need it."""

from dataclasses import dataclass

from datafarm.geometry.shapes import Shape
from datafarm.records import Array, Record


class Prop(Record):
    """An object that the scene placed. It has the name of the rig's thing that it stands for."""

    name: str
    shape: Shape
    colour: tuple[int, int, int]


@dataclass(frozen=True)
class Rollout:
    """One row per video frame. Frame t shows `state[t]`, and `action[t]` is commanded from then on."""

    seed: int
    instruction: str
    state: Array
    """(frames, joints)."""
    action: Array
    link_poses: Array
    """`base_from_link`, (frames, links, 4, 4), in the order of `Robot.links`."""
    props: tuple[Prop, ...]
    prop_poses: Array
    """`base_from_prop`, (frames, props, 4, 4)."""
