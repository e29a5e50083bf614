"""Reads an appearance from words. Every word counts or is refused: none is passed over."""

import re
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from PIL import ImageColor

from datafarm.appearance.record import Appearance, Colour, Cover, Material, Side, as_colour, shaded
from datafarm.errors import InputError
from datafarm.records import Vector3


def _table[T](meanings: Mapping[str, T]) -> dict[str, T]:
    return {word: meaning for words, meaning in meanings.items() for word in words.split()}


MATERIALS: dict[str, Material] = _table(
    {
        "plain solid": "plain",
        "felt": "felt",
        "wood wooden oak pine walnut": "wood",
        "marble": "marble",
        "steel metal": "steel",
        "striped stripes stripe stripy": "striped",
        "checked checks check checkered chequered gingham": "checked",
        "dotted dots polka spotted spots": "dotted",
        "terrazzo": "terrazzo",
        "camouflage camo": "camouflage",
    }
)
TIMBERS = {"oak": (176, 134, 88), "pine": (206, 172, 120), "walnut": (96, 64, 44)}
SURFACES = {"cloth", "tablecloth", "table", "tabletop", "surface", "mat", "fabric", "desk", "top", "pattern"}
LIGHTS = {"light", "lights", "lighting", "lit", "lamp", "lamplight", "daylight", "sunlight"}
TINTS: dict[str, Vector3] = _table(
    {"warm lamplight": (1.05, 0.93, 0.76), "cool cold": (0.86, 0.96, 1.08), "daylight": (0.95, 1, 1.05)}
    | {"sunlight": (1.08, 1.04, 0.94), "neutral": (1, 1, 1)}
)
LEVELS = _table({"dim dimly low dark": 0.68, "bright brightly strong": 1.2})
SIDES: dict[str, Side] = _table(
    {"left": "left", "right": "right", "front": "front", "back behind": "back", "above overhead": "above"}
)
SHADES = _table({"dark deep": -0.45, "light pale": 0.5, "bright": 0.0})
"""How far a colour moves to white, or to black."""
FILLERS = {"a", "an", "the", "and", "from", "of", "side", "coloured", "colored", "brushed", "stainless", "in", "by"}
JOINS = {",", ";", "with", "under", "on"}
ORIGINALS = {"original", "look"}
VIVID = 1.35
STRONGEST_TINT = 0.3
"""A coloured light takes at most this share of a channel, so that objects keep their hues."""

GRAMMAR = """\
An appearance is a surface, a light, or both, such as "blue felt, warm light from the left".
A surface: plain, felt, wood, oak, pine, walnut, marble, steel, striped, checked, dotted, terrazzo or camouflage, with \
up to two colours.
A colour: any CSS name or #rrggbb, after dark or light if you like.
A light: the word light, with warm, cool, daylight, sunlight or a colour; dim or bright; and from the left, the right, \
the front, behind or above."""


class UnknownWords(InputError):
    """Words that a model might translate."""


def split_picture(text: str) -> tuple[str, str]:
    """The picture's file that a text starts with, if any, and the words after it."""
    found = re.fullmatch(
        r"(.+\.(?:png|jpe?g|webp|bmp|tiff?|gif|heic))\s*(?:[,;](.*))?", text, re.IGNORECASE | re.DOTALL
    )
    return (found[1], (found[2] or "").strip()) if found else ("", text)


def read_words(text: str) -> Appearance:
    words = re.findall(r"#\w+|\w+|[^\w\s.\-\"'\u2018\u2019\u201c\u201d]", text.lower().replace("&", " and "))
    keeps = "original" in words
    try:
        surface, light = _clauses(_with_colours([word for word in words if not (keeps and word in ORIGINALS)]))
        if keeps and set(surface) - SURFACES:
            raise ValueError("it names both the original surface and another")
        if not (surface or light or keeps):
            raise ValueError("it names no surface and no light")
        tint, side = _light(light)
        if light and not (side or keeps or tint != (1, 1, 1) or "neutral" in light or _named("white") in light):
            raise ValueError("it says nothing of the light that can be drawn")
        return Appearance(text=text, cover=_cover(surface) if surface and not keeps else None, tint=tint, side=side)
    except ValueError as error:
        raise UnknownWords(f"The appearance {text!r} cannot be honoured: {error}.") from None


def _with_colours(words: list[str]) -> list[str | Colour]:
    """Names of up to three words, such as `light sky blue`, become colours."""
    found: list[str | Colour] = []
    at = 0
    while at < len(words):
        shade = SHADES.get(words[at])
        start = at + (shade is not None)
        end = next((end for end in range(start + 3, start, -1) if _named("".join(words[start:end]))), 0)
        if end and not (words[at] in LEVELS and set(words[end : end + 1]) & LIGHTS):
            colour = _named("".join(words[start:end])) or (0, 0, 0)
            found.append(_vivid(colour) if words[at] == "bright" else shaded(colour, shade or 0))
        elif shade and words[start : start + 1] and MATERIALS.get(words[start]) == "wood":
            found.append(shaded(TIMBERS.get(words[start], TIMBERS["oak"]), shade * 0.8))
            end = start
        else:
            found.append(words[at])
            end = at + 1
        at = min(end, len(words))
    return found


def _named(name: str) -> Colour | None:
    """CSS's names are purer than any dye, so they are softened. A code is taken as it is."""
    name = {"cream": "cornsilk"}.get(name, name)
    if re.fullmatch(r"#([0-9a-f]{3}){1,2}", name):
        return as_colour(np.array(ImageColor.getrgb(name)))
    if name not in ImageColor.colormap:
        return None
    pure = np.array((139, 90, 50) if name == "brown" else ImageColor.getrgb(name))  # CSS's brown is a red
    return as_colour(28 + 0.8 * (0.68 * pure + 0.32 * pure.mean()))


def _vivid(colour: Colour) -> Colour:
    return as_colour(1.1 * np.mean(colour) + VIVID * np.subtract(colour, np.mean(colour)))


def _clauses(words: list[str | Colour]) -> tuple[list[str | Colour], list[str | Colour]]:
    """The words about the surface, and those about the light."""
    of_surface, of_light = SURFACES | set(MATERIALS), set(TINTS) | set(LEVELS) | set(SIDES)
    ends = {at + 1 for at, word in enumerate(words) if word in JOINS or word in of_surface}
    surface: list[str | Colour] = []
    light: list[str | Colour] = []
    for start, end in pairwise(sorted({0, *ends, len(words)})):
        clause = [word for word in words[start:end] if word not in JOINS | FILLERS]
        goes_on = light and set(clause) & of_light  # as in `warm light, from the left`
        if not set(clause) & of_surface and (set(clause) & LIGHTS or goes_on):
            light += clause
        elif loose := [word for word in clause if word in of_light]:
            raise ValueError(f"{loose[0]!r} is known only of a light, with the word light")
        else:
            surface += clause
    return surface, light


def _cover(words: list[str | Colour]) -> Cover:
    _refuse_others(words, {*MATERIALS, *SURFACES}, "of a surface")
    materials = {MATERIALS[word] for word in words if word in MATERIALS}
    if len(materials) > 1:
        materials.discard("plain")
    colours = [word for word in words if isinstance(word, tuple)]
    colours = colours or [TIMBERS[word] for word in words if word in TIMBERS]
    material = min(materials, default="plain")
    if len(materials) > 1:
        raise ValueError(f"it names both {' and '.join(sorted(materials))}")
    if len(colours) > (1 if material in ("plain", "felt", "steel") else 2):
        raise ValueError(f"it has too many colours for {material}")
    return Cover(material=material, colours=tuple(colours))


def _light(words: list[str | Colour]) -> tuple[Vector3, Side | None]:
    _refuse_others(words, {*LIGHTS, *TINTS, *LEVELS, *SIDES}, "of a light")
    names = [word for word in words if isinstance(word, str)]
    hues = [np.array(word) + 1.0 for word in words if isinstance(word, tuple)]
    levels, sides = {LEVELS[w] for w in names if w in LEVELS}, {SIDES[w] for w in names if w in SIDES}
    tints = {TINTS[word] for word in names if word in TINTS}
    if max(len(levels), len(sides), len(hues)) > 1 or {TINTS["warm"], TINTS["cool"]} <= tints:
        raise ValueError("it asks for two lights")
    tint = np.prod([(1, 1, 1), *tints], axis=0) * min(levels, default=1.0)
    for hue in hues:
        lack = 1 - hue / hue.max()
        factors = 1 - STRONGEST_TINT * lack / max(lack.max(), 0.5)
        tint = tint * factors / np.sqrt(factors.mean())
    red, green, blue = tint.round(3).tolist()
    return (red, green, blue), min(sides, default=None)


def _refuse_others(words: list[str | Colour], known: set[str], what: str) -> None:
    if others := [word for word in words if isinstance(word, str) and word not in known]:
        raise ValueError(f"{', '.join(map(repr, dict.fromkeys(others)))} is not known {what}")
