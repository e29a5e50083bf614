"""The scene author's tools. Their docstrings are written to the model."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from datafarm.agent.bench import Bench, Note
from datafarm.agent.briefing import Code, Words, rig_facts
from datafarm.agent.tools import Result
from datafarm.errors import GateRefusal, InputError
from datafarm.grounding.hints import Hints, PropHint, ThingHint
from datafarm.records import Vector2
from datafarm.request import overlaid
from datafarm.workbench.measuring import Frame, Sighting, viewer
from datafarm.workbench.scenes import scene_pictures, survey_scene

type Sightings = Annotated[list[Sighting], Field(min_length=1, max_length=6)]


class SceneAuthor:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.tools = (self.watch, self.look, self.locate, self.ground, self.try_scene, self.submit, self.give_up)

    def opening(self) -> str:
        return f"The request: {self._bench.instruction!r}\n\n{self._view('facts')}\n\n{self._grounding()}"

    def watch(self) -> Result:
        """The recording at four moments, in every camera."""
        return Result("The recording.", self._view("overview"))

    def look(
        self,
        camera: str,
        frame: Frame = 0,
        region: tuple[float, float, float, float] | None = None,
        outlines: bool = True,
    ) -> Result:
        """One real frame, or its region [left, top, right, bottom], enlarged and ruled in the recording's own pixels.

        With `outlines` the rig is drawn over it: the object in cyan, the goal in magenta, props in yellow, other things
        in orange and the usable surface in white. A thing is not drawn while it is being moved. Frame -1 is the last.
        """
        return Result("", [self._view("look", camera, frame, region, outlines)])

    def locate(
        self, points: Annotated[dict[str, Sightings], Field(max_length=30)], height_m: float | None = None
    ) -> Result:
        """Measure named points in the base frame, each from the pixels at which it is seen.

        Two cameras, or two frames of the wrist camera, fix a point that stands still. A single sighting is taken to lie
        on the surface, and with `height_m` all are taken to lie at that z.
        """
        return Result("\n".join(f"{name}: {self._view('locate', seen, height_m)}" for name, seen in points.items()))

    def ground(
        self,
        things: tuple[PropHint, ...] = (),
        object: ThingHint | None = None,
        goal: ThingHint | None = None,
        surface_height_m: float | None = None,
        surface_outline: Annotated[tuple[Vector2, ...], Field(min_length=3, max_length=64)] | None = None,
    ) -> Result:
        """Ground the rig's things again, with these hints in place of your earlier ones. It is slow.

        `object` and `goal` correct or rename what the gripper carried and what it was set on. `things` are further real
        things that the task moves: point `at` one in frame 0 to have it measured, or describe it by shape, size_m,
        position [x, y] and yaw. A part of a described thing has a `mount` instead of a position: its `centre` and
        `angles` (yaw, pitch, roll) in the parent's frame at joint value 0, the joint's `pivot`, `axis` and `limits`,
        its `value` in the first frame, and its `last_value` in the last if the robot moved it. Set `carried` on a
        described thing that the gripper picks up, and make that the part that is gripped. `surface_outline` is a
        polygon of [x, y] in which the surface is bare, apart from the rig's things. Give a `colour` to the described
        parts of a thing of one colour, such as a fruit, since the real pixels would not fit their rough shapes.
        """
        bench = self._bench
        given = {
            "object": object,
            "goal": goal,
            "surface_height_m": surface_height_m,
            "surface_outline": surface_outline,
        }
        mine = Hints.model_validate({key: value for key, value in given.items() if value is not None})
        users = bench.users_hints.model_dump(exclude_defaults=True)
        named = {thing.name for thing in bench.users_hints.things}
        things = (*bench.users_hints.things, *(thing for thing in things if thing.name not in named))
        try:
            hints = Hints.model_validate(overlaid(mine.model_dump(exclude_defaults=True), users) | {"things": things})
        except ValidationError as error:
            raise InputError(error.errors()[0]["msg"]) from None
        ground_bench(bench, hints)
        kept = f"The request's own hints stand, and yours are added to them: {users}\n" * bool(users)
        return Result(kept + self._grounding())

    def try_scene(self, code: Code) -> Result:
        """Check a scene.py on 100 layouts, and see some, rendered beside the real first frame, with its states."""
        bench, (text, _) = self._bench, self._survey(code)
        bench.need_looks()
        recipe = bench.recipe(scene=code)
        return Result(
            text, bench.host.run(scene_pictures, bench.folder.rig_folder, bench.rig(), recipe, bench.instruction)
        )

    def submit(self, conditions: Words, code: Code) -> Result:
        """Hand the task's conditions and scene.py to the authors of the judge and the expert."""
        bench, (text, sound) = self._bench, self._survey(code)
        if not sound:
            return Result(f"Not accepted.\n{text}")
        state, notes = bench.state, []
        said = f"The conditions for success:\n{conditions}\n\n{rig_facts(bench.rig())}"
        if conditions != state.conditions:
            notes.append(Note(to="judge", text=said))
        if (conditions, code) != (state.conditions, state.sources.get("scene.py")):
            notes.append(Note(to="expert", text=f"{said}\n\nscene.py is now:\n```python\n{code}\n```"))
        bench.pass_on("judge", *notes, conditions=conditions, sources=bench.with_source("scene", code))
        return Result("Accepted. You will hear again if anything needs you.")

    def give_up(self, reason: Words) -> Result:
        """End the run, because the request cannot be done honestly on this rig. The user reads the reason."""
        self._bench.update(given_up=reason)
        return Result("The run has ended.")

    def _survey(self, code: str) -> tuple[str, bool]:
        bench = self._bench
        if bench.state.refusal:
            raise InputError(f"There is no rig yet. Call ground() until it passes. {bench.state.refusal}")
        survey = bench.host.run(survey_scene, bench.rig(), bench.recipe(scene=code), bench.instruction)
        verdict = [f"FAULT: {fault}" for fault in survey.faults] or ["All layouts were built, with no fault."]
        return "\n".join([*verdict, *survey.notes]), not survey.faults

    def _grounding(self) -> str:
        if refusal := self._bench.state.refusal:
            surface = f"The surface is guessed to be at z = {self._view('surface'):.3f}, to 2 cm."
            return f"The cameras are fitted, but there is no rig until ground() passes. {surface}\n{refusal}"
        return rig_facts(self._bench.rig())

    def _view(self, method: str, *args: object) -> Any:
        return self._bench.host.run(_view, *self._bench.recording, self._bench.folder.rig_folder, method, args)


def ground_bench(bench: Bench, hints: Hints) -> None:
    """A refusal of the things is for the scene author to mend. One of the cameras ends the run."""
    try:
        bench.host.ground(hints)
    except (InputError, GateRefusal) as refusal:
        if not bench.folder.cameras_file.exists():
            raise
        bench.update(hints=hints, refusal=str(refusal))
    else:
        bench.update(hints=hints, refusal="")


def _view(calibration: str, episode: int, folder: Path, method: str, args: tuple[object, ...]) -> Any:
    seen = viewer(calibration, episode, folder)
    return seen.surface_m if method == "surface" else getattr(seen, method)(*args)
