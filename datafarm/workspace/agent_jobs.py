"""Where the agent works: a folder for each request, laid out like a workspace, which also holds the transcripts."""

import hashlib
import shutil

from datafarm.request import Request
from datafarm.workspace.files import remove
from datafarm.workspace.folder import Folder, Source


def open_job(workspace: Folder, instruction: str, request: Request, source: Source) -> Folder:
    """The same request for the same model finds the same folder. A new one starts from the workspace's rig."""
    rig_hash = workspace.rig_hash() if source.grounds_as(workspace.source()) else ""
    about = (instruction, request.model, source.recording_hash, source.hints.model_dump_json(), rig_hash)
    job = Folder(
        workspace.agent_folder / hashlib.sha256((repr(about) + (source.files_hash or "")).encode()).hexdigest()[:12]
    )
    job.root.mkdir(parents=True, exist_ok=True)
    if not job.rig_folder.exists() and source.sees_as(workspace.source()):
        shutil.copytree(workspace.rig_folder, job.root / "copy", dirs_exist_ok=True).rename(job.rig_folder)
    return job


def drop_if_unpaid(workspace: Folder) -> None:
    """A run that no model answered leaves nothing behind."""
    if not workspace.spending_file.exists():
        remove(workspace.agent_folder)


def hand_over(job: Folder, draft: Folder) -> None:
    remove(draft.source_file)
    remove(draft.rig_folder)
    shutil.copytree(job.rig_folder, draft.root / "copy").rename(draft.rig_folder)
    shutil.copytree(job.ledger_folder, draft.ledger_folder, dirs_exist_ok=True)
    shutil.copy(job.certificate_file, draft.certificate_file)
