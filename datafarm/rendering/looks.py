"""How a rig looks in each of its cameras, as stored in `rig/looks/`."""

import shutil
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from PIL import Image

from datafarm.errors import InputError
from datafarm.geometry.mesh import Mesh
from datafarm.records import Array, Record, Vector3
from datafarm.rendering.backdrops import Dome
from datafarm.rendering.cutout import Cutout
from datafarm.rendering.light import Finish, Light
from datafarm.rendering.skin import Skin
from datafarm.simulation.rollout import Prop

LOOKS_FOLDER, LOOKS_FILE = "looks", "looks.json"
SCREENS_ENDING = ".screens.npz"
SKIN_ARRAYS = ("normals", "texels", "detail")
REFERENCE_TIMES = (0.0, 0.3, 0.6, 1.0)
"""As shares of the recording's motion."""


class Response(Record):
    """What a camera makes of the scene."""

    shadow_tint: Vector3 = (1, 1, 1)
    """How much of a shadow each channel takes."""
    blur_px: float = 0.0
    shutter_s: float = 0.0
    """For how long a frame gathers motion."""
    noise: float = 0.0
    """A standard deviation, in levels of 255."""
    gain: float = 1.0
    adaptation: float = 0.0
    """Auto-exposure multiplies a picture by `gain * (128 / its mean) ** adaptation`."""
    tint: Vector3 = (1, 1, 1)
    """An appearance's light, as a factor on each channel."""


class Settings(Record):
    dome: Dome
    light: Light
    arm: Finish
    props: Finish
    responses: dict[str, Response]
    movers: tuple[Prop, ...] = ()
    """The object and the goal. In the skins they are the bodies that follow the robot's links."""


@dataclass(frozen=True)
class Looks:
    settings: Settings
    caster: Mesh
    """The moving links, for their shadows."""
    skins: dict[str, Skin]
    backdrops: dict[str, Array]
    """A fixed camera's plate, or a wrist camera's panorama."""
    references: dict[str, Array]
    """Real frames of each camera, at the `REFERENCE_TIMES`."""
    cutouts: dict[str, Cutout] = field(default_factory=dict)
    """Of the hand, in the wrist cameras that have any."""
    screens: dict[str, Mesh] = field(default_factory=dict)
    """What hides the arm from a fixed camera, for the render gate. The camera's skin holds it too."""

    def save(self, rig_folder: Path) -> None:
        folder = rig_folder / LOOKS_FOLDER
        (folder / LOOKS_FILE).unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        np.savez_compressed(folder / "caster.npz", **_arrays(self.caster))  # type: ignore[arg-type]
        for key, skin in self.skins.items():
            painted = {name: getattr(skin, name) for name in SKIN_ARRAYS}
            np.savez_compressed(folder / f"{key}.skin.npz", **_arrays(skin.mesh), **painted)  # type: ignore[arg-type]
            Image.fromarray(self.backdrops[key]).save(folder / f"{key}.backdrop.png", compress_level=1)
            for frame, name in zip(self.references[key], reference_files(key), strict=True):
                Image.fromarray(frame).save(rig_folder / name, compress_level=1)
        for key, cutout in self.cutouts.items():
            np.savez_compressed(folder / f"{key}.hand.npz", **asdict(cutout))
        for key, mesh in self.screens.items():
            np.savez_compressed(folder / f"{key}{SCREENS_ENDING}", **_arrays(mesh))  # type: ignore[arg-type]
        # This file comes last and whole, because it marks the rest as complete.
        (folder / "looks.partial").write_text(self.settings.model_dump_json(indent=1), encoding="utf-8")
        (folder / "looks.partial").replace(folder / LOOKS_FILE)

    @classmethod
    def load(cls, rig_folder: Path) -> Self:
        folder = rig_folder / LOOKS_FOLDER
        try:
            settings = Settings.model_validate_json((folder / LOOKS_FILE).read_bytes())
            skins, cutouts = {}, {}
            for key in settings.responses:
                with np.load(folder / f"{key}.skin.npz") as stored:
                    skins[key] = Skin(_mesh(stored), *(stored[name] for name in SKIN_ARRAYS))
                if (folder / f"{key}.hand.npz").exists():
                    with np.load(folder / f"{key}.hand.npz") as stored:
                        cutouts[key] = Cutout(*(stored[each.name] for each in fields(Cutout)))
            caster, screens = load_caster(rig_folder), load_screens(rig_folder)
            backdrops = {key: _picture(folder / f"{key}.backdrop.png") for key in skins}
            references = {
                key: np.stack([_picture(rig_folder / name) for name in reference_files(key)]) for key in skins
            }
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            raise InputError(
                f"The rig's looks in {folder} cannot be read ({str(error).splitlines()[0]}). "
                "Delete that folder and run `datafarm adapt` again."
            ) from error
        return cls(settings, caster, skins, backdrops, references, cutouts, screens)


def load_caster(rig_folder: Path) -> Mesh:
    return _load_mesh(rig_folder / LOOKS_FOLDER / "caster.npz")


def load_screens(rig_folder: Path) -> dict[str, Mesh]:
    files = (rig_folder / LOOKS_FOLDER).glob(f"[!.]*{SCREENS_ENDING}")
    return {file.name.removesuffix(SCREENS_ENDING): _load_mesh(file) for file in files}


def has_looks(rig_folder: Path) -> bool:
    return (rig_folder / LOOKS_FOLDER / LOOKS_FILE).is_file()


def reference_files(key: str) -> tuple[str, ...]:
    """Within the rig's folder."""
    return tuple(f"{LOOKS_FOLDER}/{key}.reference-{number}.png" for number in range(len(REFERENCE_TIMES)))


def _arrays(mesh: Mesh) -> dict[str, Array]:
    return {field.name: getattr(mesh, field.name) for field in fields(Mesh)}


def _mesh(stored: np.lib.npyio.NpzFile) -> Mesh:
    return Mesh(**{field.name: stored[field.name] for field in fields(Mesh)})


def _load_mesh(file: Path) -> Mesh:
    with np.load(file) as stored:
        return _mesh(stored)


def _picture(path: Path) -> Array:
    with Image.open(path) as picture:
        return np.array(picture.convert("RGB"))
