"""Which episode gets which appearance."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil, floor

import numpy as np

from datafarm.appearance.record import ORIGINAL, Appearance, Colour
from datafarm.appearance.words import read_words

DYES = (
    *("white", "grey", "black", "beige", "tan", "brown", "sienna", "maroon", "red", "salmon", "orange", "gold"),
    *("yellow", "olive", "green", "light green", "teal", "sky blue", "blue", "navy", "purple", "plum", "pink"),
)
PLAIN = ("{} felt", "plain {} cloth")
PATTERNED = ("stripes", "checks", "dots", "terrazzo", "terrazzo", "camouflage")
HARD = ("oak", "pine", "walnut", "dark wood", "marble", "black marble", "green marble", "steel")
LIGHT_COLOURS = ("", "warm", "cool", "red", "green", "blue", "yellow", "magenta")
LIGHT_LEVELS = ("", "", "", "dim", "bright")
LIGHT_SIDES = ("", "", "", "from the left", "from the right", "from the front", "from behind", "from above")
ORIGINAL_SHARE = 0.2
CLEAR_CONTRAST, DRAWS = 55, 30
"""Levels of 255, in some channel, between a drawn cover's colours and each object's."""
NEAR_SHARE, NEAR_DYES = 0.5, 5
"""Some grounds are of the dyes nearest an object's colour, or a policy learns to reach for anything of its hue."""


@dataclass(frozen=True)
class Mix:
    named: tuple[Appearance, ...] = ()
    """Without any, each varied episode draws its own."""
    original_share: float = ORIGINAL_SHARE

    @property
    def first(self) -> Appearance:
        return self.named[0] if self.named else ORIGINAL

    def deal(
        self, seeds: Sequence[int], made: Mapping[int, Appearance], objects: Sequence[Colour]
    ) -> Iterator[tuple[int, Appearance]]:
        """These new seeds in order, each with what brings the whole nearest to the mix.

        One that is already made counts in its place in that order, so a run goes on after a kill as it would have.
        """
        uses, varied = Counter[Appearance](), 0
        for total, seed in enumerate(sorted([*made, *seeds]), 1):
            due = round((1 - self.original_share) * total, 6)
            if seed in made:
                appearance = made[seed]
            elif varied >= (ceil(due) if self.named else floor(due)):
                appearance = ORIGINAL
            else:
                appearance = min(self.named, key=uses.__getitem__) if self.named else drawn(seed, objects)
            uses[appearance] += 1
            varied += not appearance.original
            if seed not in made:
                yield seed, appearance


def drawn(seed: int, objects: Sequence[Colour]) -> Appearance:
    """A built-in surface on which these objects can be seen, under some light."""
    rng = np.random.default_rng([seed, 0xA99])
    grounds = _near(objects[int(rng.integers(len(objects)))]) if objects and rng.random() < NEAR_SHARE else DYES

    def draw() -> Appearance:
        one = rng.choice(grounds)
        other = rng.choice([dye for dye in DYES if dye != one])
        cloths = [*(each.format(one) for each in PLAIN), *(f"{one} and {other} {each}" for each in PATTERNED)]
        level, colour, side = (rng.choice(words) for words in (LIGHT_LEVELS, LIGHT_COLOURS, LIGHT_SIDES))
        light = f", {level} {colour} light {side}" if level or colour or side else ""
        return read_words(" ".join(f"{rng.choice([*cloths, rng.choice(HARD)])}{light}".split()))

    def contrast(appearance: Appearance) -> float:
        return min(_contrast(appearance, objects), CLEAR_CONTRAST)

    best = draw()
    for _ in range(DRAWS):
        if contrast(best) >= CLEAR_CONTRAST:
            break
        best = max(best, draw(), key=contrast)
    return best


@cache
def _near(colour: Colour) -> tuple[str, ...]:
    """The dyes that are most like this colour, and can still be told from it."""
    gaps = {dye: _contrast(read_words(dye), [colour]) for dye in DYES}
    return tuple(sorted((dye for dye in DYES if gaps[dye] >= CLEAR_CONTRAST), key=gaps.__getitem__)[:NEAR_DYES])


def _contrast(appearance: Appearance, objects: Sequence[Colour]) -> float:
    assert appearance.cover
    gaps = np.abs(np.array(appearance.cover.palette)[:, None] - np.reshape(objects, (-1, 3))).max(axis=2)
    return float(gaps.min(initial=255))
