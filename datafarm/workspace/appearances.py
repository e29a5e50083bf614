"""What a request's appearances come to. `appearances/` keeps the user's pictures and a model's translations."""

import hashlib
import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from pydantic import Field

from datafarm.appearance.mix import Mix
from datafarm.appearance.record import Appearance, Colour, Cover, as_colour
from datafarm.appearance.words import GRAMMAR, UnknownWords, read_words, split_picture
from datafarm.errors import InputError
from datafarm.records import Record
from datafarm.request import Request
from datafarm.workspace.files import read_record, write_record, write_whole
from datafarm.workspace.folder import Folder

PICTURES = (
    'Give one PNG, JPEG or WebP file, first in the text and with a comma before any light: "cloth.jpg, dim light".'
)
KNOWN_FILE = "known.json"
LEAST_SIDE, KEPT_SIDE, MOST_PIXELS = 8, 2048, 80_000_000


class _Known(Record):
    appearances: dict[str, Appearance] = Field(default_factory=dict)
    """By the request's text."""


class Wardrobe:
    """Making one reads every text and picture, and writes nothing."""

    def __init__(self, workspace: Folder, request: Request) -> None:
        self._folder, self._request = workspace.appearances_folder, request
        self._known = (read_record(_Known, self._folder / KNOWN_FILE) or _Known()).appearances
        self._pictures: dict[str, bytes] = {}
        self._read = {text: self._understood(text) for text in request.appearance}

    @property
    def needs_model(self) -> bool:
        return None in self._read.values()

    def mix(self, translate: Callable[[str], Appearance]) -> Mix:
        """Keeps what could not be had again for free."""
        for name, png in self._pictures.items():
            self._folder.mkdir(exist_ok=True)
            write_whole(self._folder / name, png)
        for text, read in self._read.items():
            appearance = self._read[text] = read or translate(text)
            if (read is None or split_picture(text)[0]) and self._known.get(text) != appearance:
                self._folder.mkdir(exist_ok=True)
                self._known = self._known | {text: appearance}
                write_record(self._folder / KNOWN_FILE, _Known(appearances=self._known))
        named = tuple(dict.fromkeys(each for each in self._read.values() if each and not each.original))
        only_original = self._request.renderer == "sim" or (self._read and not named)
        return Mix(named, 1 if only_original else self._request.original_share)

    def _understood(self, text: str) -> Appearance | None:
        file, words = split_picture(text)
        if file:
            return self._known[text] if text in self._known and not Path(file).exists() else self._pictured(file, words)
        try:
            return read_words(text)
        except UnknownWords as error:
            if text in self._known or self._request.model:
                return self._known.get(text)
            raise InputError(f"{error}\n{GRAMMAR}\n{PICTURES}\nA --model can translate other words.") from None

    def _pictured(self, file: str, words: str) -> Appearance:
        light = read_words(words or "original")
        if light.cover:
            raise InputError(f"The picture {file} is the surface, so only a light may follow it, and not {words!r}.")
        picture = _opened(Path(file))
        picture.save(buffer := io.BytesIO(), "png", compress_level=1)
        png = buffer.getvalue()
        self._pictures[name := f"{hashlib.sha256(png).hexdigest()[:16]}.png"] = png
        # The text goes into the dataset, where the user's folders do not belong.
        text = ", ".join(filter(None, [Path(file).name, words]))
        return light.but(text=text, cover=Cover(material="picture", colours=_extreme_colours(picture), picture=name))


def _extreme_colours(picture: Image.Image) -> tuple[Colour, ...]:
    """Those with the least and the most red, and blue, against their green."""
    colours = np.array(picture.resize((256, 256))).reshape(-1, 3)
    hues = (colours[:, [0, 2]] + 24.0) / (colours[:, [1]] + 24.0)
    return tuple(map(as_colour, colours[[*hues.argmin(axis=0), *hues.argmax(axis=0)]]))


def _opened(file: Path) -> Image.Image:
    """Upright, on white where it is transparent, and without its metadata."""
    try:
        with Image.open(file) as stored:
            if min(stored.size) < LEAST_SIDE or stored.width * stored.height > MOST_PIXELS:
                raise ValueError(f"it must have from {LEAST_SIDE} pixels a side to {MOST_PIXELS // 10**6} megapixels")
            upright = ImageOps.exif_transpose(stored)
            picture = (upright.point(lambda level: level / 256) if upright.mode == "I;16" else upright).convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"The picture {file} cannot be used: {cause}. {PICTURES}") from None
    picture.thumbnail((KEPT_SIDE, KEPT_SIDE))
    flat = Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture)
    return flat
