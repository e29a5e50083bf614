"""Sends a workspace's dataset to the Hugging Face Hub."""

import hashlib
import json
import re
import tempfile
from pathlib import Path

import httpx
import jinja2
from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError

from datafarm.certification.certificate import Certificate
from datafarm.errors import DataFarmError, InputError
from datafarm.recording.info import VERSION
from datafarm.recording.source import HUB_ID
from datafarm.records import ASSETS, Record
from datafarm.rendering.contract import Contract
from datafarm.workspace.files import read_record
from datafarm.workspace.folder import Folder
from datafarm.workspace.generations import ORIGIN_FILE, Origin, require_delivered
from datafarm.workspace.store import Store

OURS = ["data/*.parquet", "videos/*.mp4", "meta/*.parquet", "meta/info.json", "meta/stats.json", ORIGIN_FILE]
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
        store = Store(work)
        _claim(api, repo_id, origin, {*store.admitted_seeds(), *store.dropped_seeds()}, public)
        api.upload_folder(
            repo_id=repo_id,
            repo_type="dataset",
            folder_path=root,
            allow_patterns=OURS,
            delete_patterns=OURS,
            commit_message=f"{len(origin.seeds)} episodes",
        )
        api.upload_file(path_or_fileobj=card.encode(), path_in_repo="README.md", **repository)  # type: ignore[call-overload]
        api.create_tag(repo_id, repo_type="dataset", tag=tag, exist_ok=True)
        _move_version_tag(api, repo_id)
    except (httpx.HTTPError, OSError, RuntimeError) as error:
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403):
            raise InputError(f"The Hub does not let this token write to {repo_id}. Run `hf auth login`.") from None
        cause = str(error).strip().split("\n")[0]
        raise DataFarmError(f"The push stopped ({cause}). Run it again: what has arrived is not sent twice.") from None
    return Pushed(url=str(url), private=not public, episodes=len(origin.seeds), tag=tag)


def _claim(api: HfApi, repo_id: str, origin: Origin, known_seeds: set[int], public: bool) -> None:
    claim, files = CLAIM.format(key=_key(origin.hashes)), set(api.list_repo_files(repo_id, repo_type="dataset"))
    with tempfile.TemporaryDirectory() as folder:
        if ORIGIN_FILE in files and claim in files:
            api.hf_hub_download(repo_id, ORIGIN_FILE, repo_type="dataset", local_dir=folder)
        theirs = read_record(Origin, Path(folder, ORIGIN_FILE))
    if (files - {".gitattributes"} and claim not in files) or (theirs and not known_seeds.issuperset(theirs.seeds)):
        raise InputError(
            f"{repo_id} holds something else: other files, or episodes that are not this workspace's. "
            "Nothing was sent. Push to a new name."
        )
    private = bool(api.dataset_info(repo_id).private)
    if not (private or public):
        raise InputError(f"{repo_id} is public. Nothing was sent. Add --public, or push to a new name.")
    if private and public:
        raise InputError(
            f"{repo_id} is private, and making it public would publish all its earlier pushes too. Nothing was sent. "
            "Do that in its settings on the Hub, or push to a new name."
        )
    if claim not in files:
        api.upload_file(path_or_fileobj=b"", path_in_repo=claim, repo_id=repo_id, repo_type="dataset")


def _move_version_tag(api: HfApi, repo_id: str) -> None:
    """The Hub cannot move a tag in one step, so it is left alone if it can be."""
    tags = {tag.name: tag.target_commit for tag in api.list_repo_refs(repo_id, repo_type="dataset").tags}
    if tags.get(VERSION) != api.dataset_info(repo_id).sha:
        if VERSION in tags:
            api.delete_tag(repo_id, repo_type="dataset", tag=VERSION)
        api.create_tag(repo_id, repo_type="dataset", tag=VERSION)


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
