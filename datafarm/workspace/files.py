"""Writing and reading files so that a kill leaves each whole or absent."""

import os
import shutil
from pathlib import Path

from pydantic import BaseModel, ValidationError

from datafarm.errors import InputError

PARTIAL = ".partial"


def write_whole(path: Path, content: str | bytes) -> None:
    partial = path.with_name(path.name + PARTIAL)
    with partial.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def write_record(path: Path, record: BaseModel) -> None:
    write_whole(path, record.model_dump_json(indent=1))


def read_record[T: BaseModel](kind: type[T], path: Path) -> T | None:
    """None if there is no such file."""
    try:
        return kind.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except FileNotFoundError:
        return None
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise InputError(f"{path} is damaged ({place and f'{place}: '}{problem['msg']}). Undo the edit.") from error


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def next_number(folder: Path) -> str:
    """The name that follows the numbered entries of a folder."""
    return f"{max((int(path.name) for path in folder.glob('[0-9]*') if path.name.isdecimal()), default=0) + 1:04}"
