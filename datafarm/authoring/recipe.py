"""A robot task as three files of untrusted code."""

import hashlib
import json
from pathlib import Path

from datafarm.errors import InputError
from datafarm.records import ASSETS, Record

FILES = ("scene.py", "expert.py", "judge.py")
MAX_FILE_BYTES = 200_000


class RecipeError(InputError):
    """A recipe's code is wrong, or asks for more than the host allows."""


class Recipe(Record):
    name: str
    sources: dict[str, str]
    """By file name."""

    @property
    def hash(self) -> str:
        """Of the code alone: the same wherever it is kept, and however its lines end."""
        return hashlib.sha256(json.dumps([self.sources[file] for file in FILES]).encode()).hexdigest()

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for file, source in self.sources.items():
            (folder / file).write_text(source, encoding="utf-8")


def built_in_recipes() -> tuple[str, ...]:
    return tuple(sorted(file.parent.name for file in (ASSETS / "recipes").glob(f"*/{FILES[0]}")))


def load_recipe(name_or_folder: str | Path) -> Recipe:
    """A `Path` is always a folder. Text is a built-in recipe's name if it can be."""
    folder = ASSETS / "recipes" / name_or_folder if name_or_folder in built_in_recipes() else Path(name_or_folder)
    if not folder.is_dir():
        raise InputError(
            f"There is no recipe {str(name_or_folder)!r}. "
            f"Name one of {', '.join(built_in_recipes())}, or a folder that holds {', '.join(FILES)}."
        )
    return Recipe(name=folder.resolve().name, sources={file: _read(folder / file) for file in FILES})


def _read(path: Path) -> str:
    if not path.is_file():
        raise RecipeError(f"The recipe lacks {path}. A recipe is a folder that holds {', '.join(FILES)}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise RecipeError(f"{path} is over {MAX_FILE_BYTES // 1000} kB. Make it shorter.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise RecipeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise RecipeError(f"Could not read {path}: {error.strerror}. Check its permissions.") from None
