"""Things whose shape and place the request gives, because no single solid would fit them."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from datafarm.assembly import family, posed
from datafarm.geometry.shapes import Shape
from datafarm.grounding.cameras import Cameras
from datafarm.grounding.footage import evenly
from datafarm.grounding.hints import Hints, PropHint
from datafarm.grounding.naming import FRICTION, mass_range
from datafarm.grounding.shots import seen_in, take_shot
from datafarm.grounding.sightings import Sightings
from datafarm.records import MEASURED, assumed
from datafarm.rig import Mount, Thing

COLOUR_FRAMES, LEAST_PX = 4, 20


def described_things(hints: Hints, surface_m: float) -> list[Thing]:
    """Still without their colours."""
    things = [_thing(hint, surface_m) for hint in hints.things if not hint.at]
    return [
        part for root in things if not root.mount for part in posed(family(things, root.name), root.base_from_thing)
    ]


def _thing(hint: PropHint, surface_m: float) -> Thing:
    assert hint.shape and hint.size_m
    shape = Shape(kind=hint.shape, size_m=hint.size_m)
    mass = mass_range(shape)
    labels = dict.fromkeys(["shape", "position", "yaw", "colour"], MEASURED)
    return Thing(
        name=hint.name,
        role="object" if hint.carried else "prop",
        shape=shape,
        position=(*(hint.position or (0, 0)), surface_m + shape.size_m[2] / 2),
        yaw=hint.yaw,
        mount=hint.mount and Mount(**hint.mount.model_dump(exclude={"last_value"})),
        colour=hint.colour or (128, 128, 128),
        plain=hint.colour is not None,
        mass_kg=hint.mass_kg or np.mean(mass),
        friction=np.mean(FRICTION),
        labels=labels | {"mass_kg": MEASURED if hint.mass_kg else assumed(*mass), "friction": assumed(*FRICTION)},
    )


def coloured(cameras: Cameras, things: Sequence[Thing], sightings: Sightings) -> list[Thing]:
    """Those that were described get the colours that the cameras saw on them."""
    described = [index for index, thing in enumerate(things) if thing.rough and not thing.plain]
    samples: dict[int, list[tuple[int, str, tuple[int, ...]]]] = {index: [] for index in described}
    for view in cameras.views if described else ():
        rows = view.footage.rows
        for frame in evenly(np.flatnonzero(sightings.exact[rows][:, described].all(axis=1)), COLOUR_FRAMES):
            shot = take_shot(cameras, view, frame)
            shown = np.where(shot.clearance_px > 8, seen_in(shot, things, sightings.poses[rows[frame]]), -1)
            for index in described:
                if len(pixels := shot.picture[ndimage.binary_erosion(shown == index, iterations=2)]) >= LEAST_PX:
                    samples[index].append((len(pixels), view.key, tuple(np.median(pixels, axis=0).round())))

    def painted(thing: Thing, found: list[tuple[int, str, tuple[int, ...]]]) -> Thing:
        seen = {key: tuple(colour for _, by, colour in found if by == key) for _, key, _ in found}
        return thing.but(colour=max(found)[2], colours_seen=seen) if found else thing

    return [painted(thing, samples.get(index, [])) for index, thing in enumerate(things)]
