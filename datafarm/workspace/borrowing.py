"""`--rig` without a recording: a new workspace starts from a copy of another's rig."""

import shutil
from pathlib import Path

from datafarm.errors import InputError
from datafarm.request import Options, parse_request
from datafarm.workspace.files import remove, write_whole
from datafarm.workspace.workspace import Workspace


def borrow_rig(workspace: Workspace, given: Options) -> Options:
    """The options that are left to follow. With a recording of its own, `rig` is a hint to grounding."""
    if not isinstance(given.get("rig"), str):
        return given
    other = Workspace(Path(given["rig"]))
    if (source := other.source()) is None or other.root == workspace.root:
        raise InputError(f"--rig must name another workspace that has been grounded, and {other.root} is not one.")
    if "calibration" in given or ((own := workspace.source()) and own.hints.rig):
        return given
    rest = {key: value for key, value in given.items() if key != "rig"}
    if own and not source.asks_as(own):
        raise InputError(f"{workspace.root} has a rig of its own. Name a new folder with --out, or leave out --rig.")
    if own is None:
        if workspace.request_file.exists():
            raise InputError(f"--rig writes {workspace.request_file}, which exists. Give it as the REQUEST instead.")
        recording = {"calibration": source.calibration, "episode": source.episode}
        request = parse_request(recording | source.hints.model_dump(exclude_defaults=True))
        workspace.create()
        remove(workspace.draft.root)
        shutil.copytree(other.rig_folder, workspace.draft.rig_folder)
        write_whole(workspace.draft.request_file, request.to_yaml())
        workspace.commit(set_aside=False)
    return rest
