"""Sends a workspace's dataset to the Hugging Face Hub."""

import hashlib
import json
import re
from contextlib import suppress

import httpx
import jinja2
from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, RevisionNotFoundError

from datafarm.certification.certificate import Certificate
from datafarm.errors import DataFarmError, InputError
from datafarm.recording.info import VERSION
from datafarm.recording.source import HUB_ID
from datafarm.records import ASSETS, Record
from datafarm.rendering.contract import Contract
from datafarm.workspace.files import read_record
from datafarm.workspace.folder import Folder
from datafarm.workspace.generations import Origin, require_delivered

OURS = ("data/", "videos/", "meta/")
CLAIM = ".datafarm/{key}"
"""An empty file that says whose repository this is, even while the first upload is unfinished."""


class Pushed(Record):
    url: str
    private: bool
    episodes: int
    tag: str

    def text(self) -> str:
        return (
            f"Pushed: {self.url} ({'private' if self.private else 'public'}, {self.episodes} episodes, tag {self.tag})"
        )


def check_destination(repo_id: str) -> None:
    if not HUB_ID.fullmatch(repo_id):
        raise InputError(f"{repo_id!r} is not a Hub id. Give it as owner/name.")
    if not get_token():
        raise InputError("Pushing needs a token that may write. Run `hf auth login`, or set HF_TOKEN.")


def push(work: Folder, repo_id: str, public: bool) -> Pushed:
    """LeRobot loads the version's tag, which moves last, so a reader never gets half of a push."""
    check_destination(repo_id)
    origin, root, api = require_delivered(work), work.dataset.resolve(), HfApi()
    card = _card(work, origin)
    tag = f"run-{len(origin.seeds)}-{_key(origin)}"
    repository = {"repo_id": repo_id, "repo_type": "dataset"}
    try:
        url = api.create_repo(repo_id, repo_type="dataset", private=not public, exist_ok=True)
        private = _claim(api, repo_id, CLAIM.format(key=_key(origin.hashes)), public)
        api.upload_folder(
            repo_id=repo_id,
            repo_type="dataset",
            folder_path=root,
            allow_patterns=[f"{folder}*" for folder in OURS],
            delete_patterns=[f"{folder}*" for folder in OURS],
            commit_message=f"{len(origin.seeds)} episodes",
        )
        api.upload_file(path_or_fileobj=card.encode(), path_in_repo="README.md", **repository)  # type: ignore[call-overload]
        api.create_tag(repo_id, repo_type="dataset", tag=tag, exist_ok=True)
        with suppress(RevisionNotFoundError):
            api.delete_tag(repo_id, repo_type="dataset", tag=VERSION)
        api.create_tag(repo_id, repo_type="dataset", tag=VERSION)
    except (httpx.HTTPError, OSError, RuntimeError) as error:
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403):
            raise InputError(f"The Hub does not let this token write to {repo_id}. Run `hf auth login`.") from None
        cause = str(error).strip().split("\n")[0]
        raise DataFarmError(f"The push stopped ({cause}). Run it again: what has arrived is not sent twice.") from None
    return Pushed(url=str(url), private=private, episodes=len(origin.seeds), tag=tag)


def _claim(api: HfApi, repo_id: str, claim: str, public: bool) -> bool:
    """Returns whether the repository is private."""
    private = bool(api.dataset_info(repo_id).private)
    files = set(api.list_repo_files(repo_id, repo_type="dataset")) - {".gitattributes"}
    if files and claim not in files:
        raise InputError(
            f"{repo_id} holds something else: other files, or episodes of another rig, recipe or instruction. "
            "Nothing was sent. Push to a new name."
        )
    if not (private or public):
        raise InputError(f"{repo_id} is public. Nothing was sent. Add --public, or push to a new name.")
    if not files:
        api.upload_file(path_or_fileobj=b"", path_in_repo=claim, repo_id=repo_id, repo_type="dataset")
    if private and public:
        api.update_repo_settings(repo_id, repo_type="dataset", private=False)
    return not public


def _card(work: Folder, origin: Origin) -> str:
    plan, rig = work.plan(), work.rig()
    certificate, contract = read_record(Certificate, work.certificate_file), read_record(Contract, work.contract_file)
    if not (plan and certificate and contract and plan.hashes == origin.hashes):
        raise InputError(f"{work.root} has changed since its dataset was made. Run `datafarm farm` first.")
    template: jinja2.Template = jinja2.Template(
        (ASSETS / "templates/card.md").read_text(encoding="utf-8"), keep_trailing_newline=True
    )
    cameras = json.dumps({key: camera.size for key, camera in rig.cameras.items()})
    return template.render(
        request=fenced(plan.instruction),
        cameras=fenced(cameras),
        rig=rig,
        origin=origin,
        certificate=certificate,
        contract=contract,
    )


def fenced(text: str) -> str:
    """As Markdown in which it stays text."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"


def _key(record: Record) -> str:
    return hashlib.sha256(record.model_dump_json().encode()).hexdigest()[:12]
