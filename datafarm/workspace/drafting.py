"""Adapting works in a draft, so that a refusal leaves the workspace as it was."""

import filecmp
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from datafarm.errors import GateRefusal, InputError
from datafarm.workspace.files import remove, write_record
from datafarm.workspace.folder import Folder, Source
from datafarm.workspace.workspace import Workspace


@contextmanager
def drafting(workspace: Workspace, source: Source) -> Iterator[Folder]:
    """A draft that holds a rig already, if the workspace or an interrupted draft has one from this source."""
    workspace.create()
    draft = workspace.draft
    draft.root.mkdir(exist_ok=True)
    kept = {draft.rig_folder, draft.certificate_file, draft.ledger_folder, draft.effort_file}
    for entry in set(draft.root.iterdir()) - kept:
        remove(entry)
    _take_over_rig(workspace, source)
    if workspace.ledger_folder.exists():
        shutil.copytree(workspace.ledger_folder, draft.ledger_folder, dirs_exist_ok=True)
    try:
        yield draft
    except (GateRefusal, InputError) as refusal:
        if evidence := _keep_evidence(draft):
            first = "Look at rig/guesses.png first. " * (evidence / "rig/guesses.png").exists()
            message = f"{refusal}\nThe workspace is unchanged. {first}The evidence is in {evidence}"
            raise type(refusal)(message) from refusal
        raise


def displaces(draft: Folder, workspace: Folder) -> bool:
    """Whether taking in this adapted draft would void or replace something, which must then be set aside."""
    before, after = (plan.hashes if (plan := folder.plan()) else None for folder in (workspace, draft))
    if before == after:  # a pilot that ran again has made nothing new
        remove(draft.episodes_folder)
        remove(draft.rejected_folder)
        return False
    other_rig = workspace.source() is not None and workspace.rig_hash() != draft.rig_hash()
    other_recipe = (
        workspace.recipe_folder.is_dir() and filecmp.dircmp(workspace.recipe_folder, draft.recipe_folder).diff_files
    )
    return bool(before or workspace.episodes_folder.exists() or other_rig or other_recipe)


def _take_over_rig(workspace: Workspace, source: Source) -> None:
    draft = workspace.draft
    in_draft, in_workspace = (source.grounds_as(folder.source()) for folder in (draft, workspace))
    # The user may have edited the workspace's rig since the draft copied it.
    if not in_draft or (in_workspace and draft.rig_hash() != workspace.rig_hash()):
        remove(draft.source_file)
        remove(draft.rig_folder)
        if in_workspace:
            shutil.copytree(workspace.rig_folder, draft.root / "copy")
            (draft.root / "copy").rename(draft.rig_folder)
        elif source.sees_as(workspace.source()) and workspace.cameras_file.exists():
            draft.rig_folder.mkdir()
            shutil.copy(workspace.cameras_file, draft.cameras_file)
    if kept := draft.source():
        write_record(draft.source_file, source.but(looks_rig_hash=kept.looks_rig_hash))


def _keep_evidence(draft: Folder) -> Path | None:
    """Moves the draft out of the workspace, to the system's temporary folder if it has anything to show."""
    shown = [
        folder for folder in (draft.rig_folder, draft.rejected_folder) if {*folder.glob("*")} - {draft.cameras_file}
    ]
    evidence = Path(tempfile.mkdtemp(prefix="datafarm-refused-")) if shown else None
    remove(draft.source_file)
    if evidence:
        for folder in shown:
            shutil.move(folder, evidence)
    remove(draft.root)
    return evidence
