"""What a command comes to in a workspace. These are the cheap checks: nothing here writes."""

import hashlib
import os
from pathlib import Path

from datafarm.authoring.matching import cast, check_recipe, fitting_recipe, match_recipe, split_count
from datafarm.authoring.recipe import Recipe, built_in_recipes, load_recipe
from datafarm.errors import InputError
from datafarm.grounding.hints import Hints
from datafarm.recording.digest import recording_hash
from datafarm.recording.episode import Recording
from datafarm.recording.reader import read_recording
from datafarm.request import AGENT, Options, Request, overlaid, parse_request, read_options
from datafarm.rig import Rig
from datafarm.robots.catalogue import is_robot_file, reference
from datafarm.robots.motors import MOST_BYTES
from datafarm.workspace.files import write_whole
from datafarm.workspace.folder import Folder, Plan, Source

OWN = "workspace"
"""The origin of a recipe that the user wrote straight into `recipe/`."""
OF_ONE_RUN = ("workers", "cluster", "model", "budget", "prices", "review")
OF_ONE_RECORDING = ("object", "goal", "things", "surface_height_m", "surface_outline", "more_episodes", "rig")


def merged_request(workspace: Folder, given: Options) -> Request:
    """What was given, on top of the workspace's `request.yaml`."""
    stored = _stored(workspace)
    elsewhere = "calibration" in stored and given.get("calibration", stored["calibration"]) != stored["calibration"]
    if elsewhere and stored.get("episode") and not _was_moved(workspace, str(given["calibration"])):
        del stored["episode"]
    if (plan := workspace.plan()) and split_count(str(given.get("instruction", plan.instruction)))[
        0
    ] != plan.instruction:
        stored.pop("recipe", None)  # it was named for the old sentence
    named = {"model": model} if (model := os.environ.get("DATAFARM_MODEL")) else {}
    request = parse_request({key: value for key, value in overlaid(named | stored, given).items() if key != "out"})
    if request.instruction is None:
        return request
    instruction, episodes = split_count(request.instruction)
    counted = {} if episodes is None or "episodes" in given else {"episodes": episodes}
    return parse_request(request.model_dump(exclude_unset=True) | {"instruction": instruction} | counted)


def save_request(workspace: Folder, request: Request, into: Folder) -> None:
    """Leaves the user's own file, with its comments, if it says the same. Some options are this run's alone."""
    stored = _stored(workspace)
    here = "out: .\n" * (stored.pop("out", None) is not None)
    lasting = parse_request(
        request.model_dump(exclude_unset=True, exclude={*OF_ONE_RUN})
        | {key: stored[key] for key in OF_ONE_RUN if key in stored}
    )
    try:
        unchanged = parse_request(stored) == lasting
    except InputError:
        unchanged = False
    if not unchanged:
        write_whole(into.request_file, lasting.to_yaml() + here)


def find_source(workspace: Folder, request: Request, reread: bool) -> tuple[Source, Recording | None]:
    """The recording is read only if asked or needed, so that a workspace can farm on a machine that lacks it."""
    kept = workspace.source()
    asked = {"calibration": request.calibration, "episode": request.episode, "hints": request.hints}
    asked["files_hash"] = _files_hash(request) or (kept and kept.hints == request.hints and kept.files_hash) or None
    if kept and not reread and kept == kept.but(**asked) and workspace.has_looks():
        return kept, None
    recording = read_recording(request.calibration, request.episode)
    return Source.model_validate(asked | {"recording_hash": recording_hash(recording)}), recording


def check_overrides(workspace: Folder, source: Source, given: Options) -> None:
    """A name or a pixel that was given for one recording would mislabel another."""
    kept = workspace.source()
    if kept is None or kept.recording_hash == source.recording_hash:
        return
    old, new = (each.hints.model_dump(exclude_defaults=True) for each in (kept, source))
    if stale := [key for key in OF_ONE_RECORDING if key in old and old[key] == new.get(key) and key not in given]:
        raise InputError(
            f"{workspace.request_file} sets {' and '.join(stale)} for another recording. Remove that, or use another "
            "--out. If it holds for this recording too, give that file as the command's REQUEST."
        )


def make_plan(workspace: Folder, request: Request, own_task: str, things_key: str = "") -> tuple[Plan, Recipe | None]:
    """The workspace's own `recipe/`, with any edits, stays until another is named or its origin changes.

    There is no recipe yet if the agent is to write one.
    """
    instruction = request.instruction or split_count(own_task)[0]
    if not any(character.isalnum() for character in instruction):
        raise InputError('The recording has no task text. Give the task as a sentence: datafarm run "put the ..."')
    earlier, kept = workspace.plan(), workspace.recipe_folder.is_dir()
    if earlier and kept and earlier.recipe_origin == AGENT and request.recipe in (None, AGENT):
        if (earlier.instruction, earlier.reviewed_on) == (instruction, things_key):
            return earlier.but(hashes=None), load_recipe(workspace.recipe_folder)
        if earlier.instruction == instruction and not request.model:
            raise InputError(
                "The agent's recipe was reviewed with another recording, or other things pointed at. Name a --model to "
                f"write it again, or vouch for it yourself with --recipe {workspace.recipe_folder}"
            )
    elif (
        kept
        and not request.recipe
        and (earlier is None or (earlier.recipe_origin, earlier.instruction) == (OWN, instruction))
    ):
        recipe = load_recipe(workspace.recipe_folder)
        check_recipe(recipe, instruction, own_task)
        return Plan(instruction=instruction, recipe_origin=OWN, recipe_origin_hash=""), recipe
    origin = request.recipe or (
        AGENT if request.model and not fitting_recipe(instruction) else match_recipe(instruction)
    )
    if origin == AGENT:
        if not request.model:
            raise InputError("The agent needs a model. Name one with --model or DATAFARM_MODEL.")
        return Plan(instruction=instruction, recipe_origin=AGENT, recipe_origin_hash=""), None
    if earlier and kept and earlier.recipe_origin == origin and not _has_changed(workspace, earlier):
        plan, recipe = earlier.but(instruction=instruction, hashes=None), load_recipe(workspace.recipe_folder)
    else:
        recipe = load_recipe(origin)
        plan = Plan(instruction=instruction, recipe_origin=origin, recipe_origin_hash=recipe.hash)
    check_recipe(recipe, instruction, own_task)
    return plan, recipe


def cast_for(plan: Plan, recipe: Recipe, rig: Rig, hints: Hints) -> Rig:
    """The agent's recipes name their props, and a reviewer has held them to the sentence."""
    return rig if plan.recipe_origin == AGENT else cast(rig, plan.instruction, hints, recipe.sources["scene.py"])


def _files_hash(request: Request) -> str:
    """Of the user's robot and motor calibration. A machine that only farms may lack the second."""
    robot, motors = reference(request.robot) if is_robot_file(request.robot) else "", request.motor_calibration
    if motors and Path(motors).is_file():
        with Path(motors).open("rb") as file:
            return robot + hashlib.sha256(file.read(MOST_BYTES)).hexdigest()
    return "" if motors else robot


def _has_changed(workspace: Folder, plan: Plan) -> bool:
    is_folder = plan.recipe_origin not in built_in_recipes() and (workspace.root / plan.recipe_origin).is_dir()
    return is_folder and load_recipe(plan.recipe_origin).hash != plan.recipe_origin_hash


def _was_moved(workspace: Folder, calibration: str) -> bool:
    """Whether the episode that was grounded lies in this dataset."""
    kept = workspace.source()
    try:
        return kept is not None and recording_hash(read_recording(calibration, kept.episode)) == kept.recording_hash
    except InputError:
        return False


def _stored(workspace: Folder) -> Options:
    return read_options(workspace.request_file) if workspace.request_file.exists() else {}
