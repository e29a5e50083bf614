"""`--rig` without a recording: a new workspace starts from a copy of another's rig."""

import shutil
from pathlib import Path

from datafarm.errors import InputError
from datafarm.request import Options, overlaid, parse_request, read_options
from datafarm.workspace.files import remove, write_whole
from datafarm.workspace.workspace import Workspace

OF_THE_CAMERAS = ("robot", "units", "motor_calibration", "arm_spacing_m", "intrinsics")


def borrow_rig(workspace: Workspace, given: Options) -> Options:
    """The options that are left to follow. With a recording of its own, `rig` is a hint to grounding."""
    if not isinstance(given.get("rig"), str):
        return given
    other = Workspace(Path(given["rig"]))
    if (source := other.source()) is None or other.root == workspace.root:
        raise InputError(f"--rig must name another workspace that has been grounded, and {other.root} is not one.")
    own, rest = workspace.source(), {key: value for key, value in given.items() if key != "rig"}
    if "calibration" in given:
        inherited = source.hints.model_dump(include={*OF_THE_CAMERAS, "cameras"}, exclude_defaults=True)
        if clash := [key for key in OF_THE_CAMERAS if key in given and _dumped(given, key) != inherited.get(key)]:
            raise InputError(
                f"With --rig, {' and '.join(clash)} are those of {other.root}. Leave out one or the other."
            )
        return inherited | given
    if own and source.asks_as(own):
        return rest
    if own and own.hints.rig == str(other.root):
        return given
    if own:
        raise InputError(f"{workspace.root} has a rig of its own. Name a new folder with --out, or leave out --rig.")
    stored = read_options(workspace.request_file) if workspace.request_file.exists() else {}
    if "calibration" in stored:
        return borrow_rig(workspace, stored | given)
    recording = {"calibration": source.calibration, "episode": source.episode}
    options = overlaid(
        source.hints.model_dump(exclude_defaults=True), {k: v for k, v in stored.items() if k not in ("rig", "out")}
    )
    request = parse_request(options | recording)
    workspace.create()
    remove(workspace.draft.root)
    shutil.copytree(other.rig_folder, workspace.draft.rig_folder)
    write_whole(workspace.draft.request_file, request.to_yaml() + "out: .\n" * ("out" in stored))
    workspace.commit(set_aside=False)
    return rest


def _dumped(given: Options, key: str) -> object:
    return parse_request({"calibration": "any", key: given[key]}).model_dump(exclude_defaults=True).get(key)
