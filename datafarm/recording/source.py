"""Where a LeRobot dataset's files come from: a folder, or the Hugging Face Hub. Both are only read."""

import re
from dataclasses import dataclass
from pathlib import Path

from datafarm.errors import InputError

INFO_FILE = "meta/info.json"
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Folder:
    root: Path

    def file(self, name: str) -> Path:
        if not (self.root / name).is_file():
            raise InputError(f"The recording lacks the file {self.root / name}. Copy or download the dataset again.")
        return self.root / name

    def episode_tables(self) -> list[str]:
        return sorted(str(path.relative_to(self.root)) for path in self.root.glob("meta/episodes/*/*.parquet"))


@dataclass(frozen=True)
class HubRepository:
    """Fetches only the files asked for, into the Hub's own cache."""

    repo_id: str

    def file(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import RemoteEntryNotFoundError

        try:
            return Path(hf_hub_download(self.repo_id, name, repo_type="dataset"))
        except RemoteEntryNotFoundError as error:
            raise InputError(f"The Hub dataset {self.repo_id} lacks the file {name}. Upload it again.") from error
        except (OSError, ValueError) as error:
            raise self._unreachable() from error

    def episode_tables(self) -> list[str]:
        from huggingface_hub import snapshot_download

        try:
            root = snapshot_download(self.repo_id, repo_type="dataset", allow_patterns="meta/episodes/*")
        except OSError as error:
            raise self._unreachable() from error
        return Folder(Path(root)).episode_tables()

    def _unreachable(self) -> InputError:
        return InputError(
            f"There is no folder {self.repo_id}, and the Hub gave no dataset of that name. "
            "Check the spelling and the connection; for a private dataset, run `hf auth login`."
        )


type Files = Folder | HubRepository


def open_source(source: str) -> Files:
    path = Path(source).expanduser()
    if (path / INFO_FILE).is_file():
        return Folder(path.resolve())
    if path.exists():
        raise InputError(f"{source} is not a LeRobot dataset: it has no {INFO_FILE}. Name the folder that holds meta/.")
    # A mistyped name inside a folder that exists is not sent to the Hub.
    if HUB_ID.fullmatch(source) and not path.parent.is_dir():
        return HubRepository(source)
    raise InputError(f"There is no folder {source}. Give a LeRobot dataset's folder, or its Hub id as owner/name.")
