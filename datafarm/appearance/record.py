"""An appearance, as each episode records it."""

from typing import Literal

import numpy as np

from datafarm.records import Array, Record, Vector3

type Colour = tuple[int, int, int]
type Material = Literal[
    "plain", "felt", "wood", "marble", "steel", "striped", "checked", "dotted", "terrazzo", "camouflage", "picture"
]
type Side = Literal["left", "right", "front", "back", "above"]

WHITE, DARK = (228, 226, 220), (58, 58, 64)
GROUNDS: dict[Material, Colour] = {
    "plain": WHITE,
    "felt": (44, 110, 70),
    "wood": (176, 134, 88),
    "marble": (222, 220, 214),
    "steel": (150, 154, 160),
    "striped": (62, 84, 150),
    "checked": (176, 52, 50),
    "dotted": (48, 60, 110),
    "terrazzo": (214, 206, 192),
    "camouflage": (104, 112, 72),
}
PATTERNS = ("striped", "checked", "dotted", "terrazzo", "camouflage")


class Cover(Record):
    """What lies on the surface."""

    material: Material
    colours: tuple[Colour, ...] = ()
    """The ground, then the pattern, veins or grain. The material has its own for any that is left out.

    Of a picture, those of its most extreme hues.
    """
    picture: str = ""
    """The name of the user's picture in the workspace's `appearances/`."""

    @property
    def even(self) -> bool:
        """Whether each of its hues covers a good part of it, so that a rare one must be something else."""
        return self.material != "picture" and (len(self.palette) < 2 or self.material in ("striped", "checked"))

    @property
    def palette(self) -> tuple[Colour, ...]:
        """A pattern has two colours. Terrazzo and camouflage add shades of them."""
        colours = self.colours or (GROUNDS.get(self.material, WHITE),)
        if self.material in PATTERNS and len(colours) == 1:
            colours = colours[0], DARK if min(colours[0]) > 180 else WHITE
        if self.material == "terrazzo":
            return *colours, shaded(colours[0], 0.7), shaded(colours[1], -0.5)
        return (*colours, shaded(colours[0], -0.3)) if self.material == "camouflage" else colours


def shaded(colour: Colour, shade: float) -> Colour:
    """From -1, which is black, to 1, which is white."""
    return as_colour(np.array(colour) * (1 - abs(shade)) + 235 * max(shade, 0))


def as_colour(values: Array) -> Colour:
    red, green, blue = np.clip(values, 0, 255).round().astype(int).tolist()
    return red, green, blue


class Appearance(Record):
    text: str
    cover: Cover | None = None
    tint: Vector3 = (1, 1, 1)
    """The light's colour and level, as a factor on each channel."""
    side: Side | None = None
    """Where the light comes from, as the first fixed camera sees it. Without one, as in the recording."""

    @property
    def original(self) -> bool:
        return self == ORIGINAL.but(text=self.text)


ORIGINAL = Appearance(text="original")
