"""A simulated run, as the renderers, the gates and the dataset need it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field

from datafarm.assembly import roots
from datafarm.geometry.shapes import Shape
from datafarm.records import Array, Record
from datafarm.rig import Thing

ARRAYS = ("state", "action", "link_poses", "prop_poses")


class Prop(Record):
    """An object that the scene placed. It has the name of the rig's thing that it stands for."""

    name: str
    shape: Shape
    colour: tuple[int, int, int]
    whole: str | None = None
    """For a part, the name of the prop that it hangs from in the end."""
    display: bool = Field(False, exclude_if=lambda value: not value)

    @property
    def family(self) -> str:
        """The same for all parts of one thing."""
        return self.whole or self.name


def props_of(things: Sequence[Thing]) -> tuple[Prop, ...]:
    return tuple(
        Prop(
            name=thing.name,
            shape=thing.shape,
            colour=thing.colour,
            whole=things[root].name if thing.mount else None,
            display=thing.reads is not None,
        )
        for thing, root in zip(things, roots(things), strict=True)
    )


class _Header(Record):
    seed: int
    instruction: str
    props: tuple[Prop, ...]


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
    consecutive: bool = True
    """Whether each frame follows the one before, so that their difference is motion."""
    forms: Mapping[int, Array] = field(default_factory=dict)
    """By a prop's number, what its pose does not tell: a display's grams (frames,), or how far a cloth's nodes are
    from lying flat, (frames, *NODES, 3) in its own frame."""

    def at(self, frames: slice | Sequence[int] | Array) -> Self:
        """Only these frames."""
        consecutive = self.consecutive and bool((np.diff(np.arange(len(self.state))[frames]) == 1).all())
        forms = {prop: form[frames] for prop, form in self.forms.items()}
        arrays = {name: getattr(self, name)[frames] for name in ARRAYS}
        return replace(self, **arrays, consecutive=consecutive, forms=forms)

    def save(self, path: Path) -> None:
        """As one `.npz` file."""
        header = _Header(seed=self.seed, instruction=self.instruction, props=self.props)
        arrays = {name: getattr(self, name) for name in ARRAYS} | {f"form {n}": form for n, form in self.forms.items()}
        with path.open("wb") as file:
            np.savez_compressed(file, header=header.model_dump_json(), **arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as saved:
            header = _Header.model_validate_json(saved["header"].item())
            forms = {int(name.split()[1]): saved[name] for name in saved if name.startswith("form ")}
            return cls(**dict(header), **{name: saved[name] for name in ARRAYS}, forms=forms)
