"""The everyday names of colours, as a camera sees them: real footage is dim and tinted."""

import colorsys
from collections.abc import Sequence
from itertools import product

COLOURS = ("red", "orange", "brown", "yellow", "green", "blue", "purple", "pink", "white", "grey", "black")


def colour_name(rgb: Sequence[float]) -> str:
    """One of `COLOURS`, for red, green and blue in 0..255."""
    return _name(*_hsv(rgb))


def colour_names(rgb: Sequence[float], doubt: float) -> set[str]:
    """Every name that a colour could have in other light. A `doubt` of 1 is ordinary, and 3 is far-fetched."""
    hue, saturation, value = _hsv(rgb)
    return {
        _name((hue + 5 * turn) % 360, saturation * 1.15**fade, value * 1.15**dim)
        for turn, fade, dim in product([-doubt, -doubt / 2, 0, doubt / 2, doubt], repeat=3)
    }


def _hsv(rgb: Sequence[float]) -> tuple[float, float, float]:
    hue, saturation, value = colorsys.rgb_to_hsv(*map(float, rgb))
    return 360 * hue, saturation, value


def _name(hue_deg: float, saturation: float, value: float) -> str:
    # A tint, or noise in the dark, gives neutral things this much colour.
    if saturation < 0.22 or saturation * value < 20:
        return "black" if value < 70 else "grey" if value < 150 else "white"
    if hue_deg < 15 or hue_deg >= 340:
        return "pink" if saturation < 0.5 and value > 150 else "red"
    # Warm light moves a deep red towards orange.
    if hue_deg < 22 and saturation > 0.7 and 110 < value < 185:
        return "red"
    if hue_deg < 40:
        return "orange" if saturation > 0.6 and value > 145 else "brown"
    if hue_deg < 70:
        return "yellow"
    if hue_deg < 180:
        return "green"
    if hue_deg < 255:
        return "blue"
    return "pink" if hue_deg > 305 and value > 140 else "purple"
