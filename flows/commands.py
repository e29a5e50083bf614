"""A command from start to end: cheap checks, then the lock, the server and the workers around the flows."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Literal

from datafarm.admission.recording import measure_recording
from datafarm.appearance.mix import Mix
from datafarm.authoring.recipe import Recipe, load_recipe
from datafarm.errors import GateRefusal, InputError
from datafarm.flows.machinery import machinery
from datafarm.grounding.values import readings_by_arm
from datafarm.progress import Progress, Step
from datafarm.recording.cameras import with_live_cameras
from datafarm.recording.episode import Recording
from datafarm.rendering.video.hardware import devices
from datafarm.reporting.costs import forecast
from datafarm.reporting.summary import Summary, summarize
from datafarm.reporting.tries import Tries
from datafarm.request import AGENT, Options, Request, parse_request
from datafarm.robots.catalogue import choose_robot
from datafarm.robots.robot import load_robot
from datafarm.tasks import work
from datafarm.tasks.pool import cores
from datafarm.tasks.session import session
from datafarm.workspace.additions import Addition, end_keyless_addition
from datafarm.workspace.agent_jobs import drop_if_unpaid, hand_over, open_job
from datafarm.workspace.appearances import Wardrobe
from datafarm.workspace.borrowing import borrow_rig
from datafarm.workspace.drafting import displaces, drafting
from datafarm.workspace.effort import Efforts, book
from datafarm.workspace.files import write_record
from datafarm.workspace.folder import Folder, Plan, Source
from datafarm.workspace.generations import delivered
from datafarm.workspace.job import Job
from datafarm.workspace.planning import cast_for, check_overrides, find_source, make_plan, merged_request, save_request
from datafarm.workspace.store import Store
from datafarm.workspace.workspace import Workspace

type Goal = Literal["rig", "pilot", "dataset"]


def reach(goal: Goal, given: Options, progress: Progress, add: Addition | None = None) -> Summary:
    """Do whatever the workspace `given["out"]` still lacks for this goal."""
    if not isinstance(given.get("out"), str) or not given["out"]:
        raise InputError("No workspace is named. Give a folder for the results with --out.")
    workspace = Workspace(Path(given["out"]))
    with workspace.held(), ExitStack() as stack:
        given = borrow_rig(workspace, given)
        request = merged_request(workspace, given)
        command = Command(workspace, request, progress, stack, goal)
        source, recording = find_source(workspace, request, reread="calibration" in given)
        check_overrides(workspace, source, given)
        set_aside = command.ground(source, recording) if goal == "rig" else command.adapt(source, recording)
        request = command.request
        if add is not None:
            request = parse_request(request.model_dump(exclude_unset=True) | {"episodes": add.total(workspace)})
        save_request(workspace, request, workspace)
        if goal == "dataset":
            if command.started:
                progress(summarize(workspace).guesses_text())
            command.farm(request)
            end_keyless_addition(workspace)
        elif goal == "pilot" and command.started:
            command.say_what_to_expect(request)
        return summarize(workspace, set_aside)


def try_out(given: Options, seeds: int, progress: Progress) -> Tries:
    workspace = Workspace(Path(given["out"]))
    with workspace.held(), ExitStack() as stack:
        return Command(workspace, merged_request(workspace, given), progress, stack, "rig").try_recipe(seeds)


class Command:
    """Flows are imported only once they must run: Prefect and Great Expectations take seconds to load."""

    def __init__(
        self, workspace: Workspace, request: Request, progress: Progress, stack: ExitStack, goal: Goal
    ) -> None:
        self.workspace, self.request, self.progress = workspace, request, progress
        self._stack, self._goal = stack, goal
        self.started = False
        self._wardrobe = Wardrobe(workspace, request) if goal != "rig" else None

    @cached_property
    def _gpus(self) -> list[str] | None:
        """What rendering needs is checked before any work that leads to it."""
        request = self.request
        if self._wardrobe and (request.reviewed or self._wardrobe.needs_model):
            import_module("datafarm.agent.model").require_endpoint()
        if not (self._wardrobe and request.renderer == "video"):
            return None
        return [] if request.cluster else devices(request.video.checkpoint)

    def _mix(self) -> Mix:
        """A pilot that no farm follows yet keeps the original look, and leaves the rest to what is then asked for."""
        assert self._wardrobe
        mix = self._wardrobe.mix(session().asker.translate)
        return Mix(original_share=1) if self._goal == "pilot" and not mix.named else mix

    def ground(self, source: Source, recording: Recording | None) -> Path | None:
        workspace = self.workspace
        if source.asks_as(workspace.source()):
            self._note_place(source)
            return None
        self._check(recording)
        self._start(work.load_grounding)
        from datafarm.flows.adapt import ground

        with drafting(workspace, source) as draft:
            draft.certificate_file.unlink(missing_ok=True)
            ground(workspace.root, self.request, source)
        if plan := workspace.plan():
            write_record(draft.plan_file, plan.but(hashes=None))
        if workspace.recipe_folder.is_dir():  # it may hold the user's edits
            shutil.copytree(workspace.recipe_folder, draft.recipe_folder)
        save_request(workspace, self.request, draft)
        return self._commit(voids=workspace.rig_folder.exists())

    def adapt(self, source: Source, recording: Recording | None) -> Path | None:
        workspace, request = self.workspace, self.request
        grounded = source.grounds_as(workspace.source())
        if recording and not grounded:
            choose_robot(request.robot, recording.robot_type)  # an unknown robot is the first thing to hear of
        own_task = recording.task if recording else workspace.rig().task
        plan, recipe = make_plan(workspace, request, own_task, source.things_key)
        if recipe is None:
            import_module("datafarm.agent.model").require_endpoint()
        elif grounded and self._is_adapted(plan, recipe):
            self._note_place(source)
            return None
        if not grounded:
            self._check(recording)
        self._start(work.load_simulation if grounded else work.load_grounding)
        from datafarm.flows.adapt import adapt

        written = None
        if recipe is None:
            written = self._author(plan.instruction, source)
            source, recipe = source.but(hints=self.request.hints), load_recipe(written.recipe_folder)
            plan = plan.but(reviewed_on=source.things_key)
        with drafting(workspace, source) as draft:
            if written:
                hand_over(written, draft)
            write_record(draft.plan_file, plan)
            if workspace.recipe_folder.is_dir():  # with any notes that the user keeps there
                shutil.copytree(workspace.recipe_folder, draft.recipe_folder)
            recipe.save(draft.recipe_folder)
            adapt(workspace.root, self.request, source, self._mix())
        save_request(workspace, self.request, draft)
        return self._commit(voids=displaces(draft, workspace))

    def farm(self, request: Request) -> None:
        workspace = self.workspace
        origin, seeds = delivered(workspace), tuple(Store(workspace).admitted_seeds()[: request.episodes])
        if origin and origin.seeds == seeds and len(seeds) == request.episodes and workspace.report_file.exists():
            if request.appearance and not self.started:
                self.progress("No episode is missing, and finished ones keep their appearance. --add makes more.")
            return
        self._start(work.load_simulation)
        from datafarm.flows.farm import farm

        self.say_what_to_expect(request)
        farm(workspace.root, request, self._mix())

    def say_what_to_expect(self, request: Request) -> None:
        missing, workers = request.episodes - len(Store(self.workspace).admitted_seeds()), session().farmers.size
        at_once = workers if request.cluster else min(workers, cores())
        if text := forecast(self.workspace, request.rates, missing, at_once, session().painters.size):
            self.progress(text)

    def try_recipe(self, seeds: int) -> Tries:
        workspace, request, source = self.workspace, self.request, self.workspace.source()
        if source is None or source.hints != request.hints:
            raise InputError(f"{workspace.root} has no rig for its request.yaml. Run `datafarm ground` first.")
        if not source.whole:
            raise InputError(workspace.rig().guesses[-1].finding)
        if not (request.recipe or workspace.recipe_folder.is_dir()):
            raise InputError(f"There is no recipe in {workspace.recipe_folder}. Write one there, or give --recipe.")
        earlier, rig = workspace.plan(), workspace.rig()
        if request.recipe in (None, AGENT):
            instruction, recipe = request.instruction or rig.task, load_recipe(workspace.recipe_folder)
            plan = Plan(
                instruction=instruction, recipe_origin=earlier.recipe_origin if earlier else "", recipe_origin_hash=""
            )
        else:
            plan, named = make_plan(workspace, request, rig.task)
            assert named is not None
            recipe = named
        rig = cast_for(plan, recipe, rig, request.hints)
        self._start(work.load_simulation)
        from datafarm.flows.trying import try_recipe

        return try_recipe(workspace.root, request, source, rig, recipe, plan.instruction, seeds)

    def _author(self, instruction: str, source: Source) -> Folder:
        """The request takes on the hints that the scene's author gave."""
        from datafarm.flows.author import author

        self.workspace.create()
        job = open_job(self.workspace, instruction, self.request, source)
        try:
            hints = author(self.workspace.root, job.root.name, instruction, self.request, source)
        except (InputError, GateRefusal):
            drop_if_unpaid(self.workspace)
            raise
        self.request = self.request.with_hints(hints)
        return job

    def _is_adapted(self, plan: Plan, recipe: Recipe) -> bool:
        workspace, earlier = self.workspace, self.workspace.plan()
        cast_for(plan, recipe, workspace.rig(), self.request.hints)
        job = Job.resume(workspace, self.request) if earlier and earlier.instruction == plan.instruction else None
        if job is None or job.recipe.hash != recipe.hash or not job.contract.planted:
            return False
        if job.renderer != "sim" and not workspace.tabletop_file.exists():
            return False
        if (piloted := plan.but(hashes=job.hashes)) != job.plan:
            write_record(workspace.plan_file, piloted)
        return True

    def _note_place(self, source: Source) -> None:
        """The same recording may now be kept somewhere else."""
        if (kept := self.workspace.source()) and kept != (
            moved := source.but(looks_rig_hash=kept.looks_rig_hash, whole=kept.whole)
        ):
            write_record(self.workspace.source_file, moved)

    def _check(self, recording: Recording | None) -> None:
        assert recording is not None, "a source that is new has been read"
        self.progress(Step("Checking the recording"))
        robot = load_robot(choose_robot(self.request.robot, recording.robot_type))
        recording = with_live_cameras(recording, self.request.cameras)
        measurements = measure_recording(recording, robot.description)
        # This refuses values that fit none of the robot's units.
        readings_by_arm(robot, recording, self.request.units, self.request.motor_calibration)
        from datafarm.expectations.gate import Gates

        Gates(self.workspace.expectations_file)("recording", measurements).require()
        self.progress(Step("Checking the recording", 1, 1))

    def _start(self, load_stage: Callable[[], None]) -> None:
        if not self.started:
            self.started, gpus = True, self._gpus
            self._stack.enter_context(machinery(self.workspace, self.request, self.progress, load_stage, gpus))

    def _commit(self, voids: bool) -> Path | None:
        episodes, kept = len(Store(self.workspace).admitted_seeds()), Efforts.of(self.workspace)
        book(self.workspace.draft, session().meter.take(), adapting=True)
        if not (voids and kept.episodes.admitted):
            kept.add_to(self.workspace.draft)
        if set_aside := self.workspace.commit(set_aside=voids):
            self.progress(
                "The rig, recipe, instruction or renderer changed. What was made before, "
                f"with its {episodes} episodes, was set aside in {set_aside}. `datafarm farm` makes new ones."
            )
        return set_aside
