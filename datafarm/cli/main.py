"""The commands and their options. Nothing heavy is imported until one runs."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from importlib import metadata, resources
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, CycloptsError, Parameter

import datafarm
from datafarm.cli.display import explain, progress_display, say
from datafarm.errors import DataFarmError, GateRefusal, InputError

app = App(
    name="datafarm",
    help="Turn one recording of your robot into a LeRobot dataset of demonstrations that look like its own cameras.",
    help_epilogue="Exit status: 0 done, 2 bad input, 3 a gate refused, 1 anything else.",
    version=lambda: metadata.version("datafarm"),
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
)


Json = Annotated[bool, Parameter(name="--json", help="Print one JSON object on stdout.")]
Episodes = Annotated[int | None, Parameter(help="The total wanted (10 at first). Running again resumes.")]
Recipe = Annotated[
    str | None, Parameter(help="A built-in recipe, a recipe's folder, or agent. By default, the one that fits.")
]
Sentence = Annotated[
    str | None,
    Parameter(help="The task as a sentence, or a YAML file of options. By default, the recording's own text."),
]


@Parameter(name="*")
@dataclass(kw_only=True)
class RigOptions:
    calibration: str | None = None
    """The recording: a LeRobot dataset's folder or Hub id."""
    out: str | None = None
    """The workspace: a new or empty folder, or one that DataFarm made."""
    episode: int | None = None
    """Which episode of the recording (0 by default)."""
    robot: str | None = None
    """so101, piper, panda, panda_robotiq, or a robot's YAML file. By default, the recording's robot_type."""
    units: str | None = None
    """The units of the recording's values, such as degrees. By default, grounding finds them."""
    rig: str | None = None
    """Another workspace of the same rig. Alone, its rig is taken whole; with --calibration, its cameras are."""


@Parameter(name="*")
@dataclass(kw_only=True)
class LookOptions:
    renderer: str | None = None
    """photo (the default), video (needs a GPU) or the plain baseline sim. A change sets earlier episodes aside."""
    checkpoint: str | None = None
    """The video renderer's Wan VACE model: a Hub id or a folder (the 1.3B one by default)."""
    appearance: Annotated[list[str] | None, Parameter(consume_multiple=False, json_list=False)] = None
    """A surface, a light or both, such as "blue felt, warm light", or a picture's file. Give the option once for each.
    They are saved for later runs, and `any` goes back to the built-in ones."""
    original_share: float | None = None
    """The share of episodes that keep the recording's look (0.2 by default). The others vary."""
    review: bool | None = None
    """Let the model look at each episode's videos, and reject it. With video and a model, it always does."""


@Parameter(name="*")
@dataclass(kw_only=True)
class FarmOptions:
    episodes: Episodes = None
    seed: int | None = None
    """The first seed to try (0 by default)."""
    workers: int | None = None
    """Worker processes. By default, one for each core."""
    cluster: str | None = None
    """The HOST:PORT of a Ray cluster that shares the workspace's folder, to make the episodes on."""


@Parameter(name="*")
@dataclass(kw_only=True)
class AgentOptions:
    model: str | None = None
    """The model that writes a recipe, translates an appearance and reviews, such as gpt-6-astra. It is sent frames."""
    budget: float | None = None
    """The most that this run may spend on the model, in dollars (25 by default)."""


@app.command(sort_key=0)
def demo(
    *,
    out: Annotated[str, Parameter(help="The workspace (outputs/demo by default).")] = "outputs/demo",
    episodes: Episodes = None,
    recipe: Recipe = None,
    robot: Annotated[str, Parameter(help="Whose demo recording to use: so101 (the default) or piper_dual.")] = "so101",
    as_json: Json = False,
) -> None:
    """Farm from a built-in recording, which a path-traced stand-in for a real rig made."""
    recordings = {folder.name: folder for folder in Path(str(resources.files("datafarm"))).glob("assets/demo/*/")}
    if robot not in recordings:
        raise InputError(f"There is no demo recording of {robot!r}. Choose --robot from {', '.join(recordings)}.")
    from datafarm.authoring.matching import BUILT_IN  # here, so that --help stays quick

    sentence = BUILT_IN[recipe][1] if recipe in BUILT_IN else None
    _perform(datafarm.run, sentence, as_json, calibration=recordings[robot], out=out, episodes=episodes, recipe=recipe)


@app.command(sort_key=1)
def run(
    request: Sentence = None,
    /,
    *,
    rig: RigOptions | None = None,
    recipe: Recipe = None,
    agent: AgentOptions | None = None,
    farming: FarmOptions | None = None,
    looks: LookOptions | None = None,
    as_json: Json = False,
) -> None:
    """Adapt, then farm: from a recording to a dataset."""
    _perform(datafarm.run, request, as_json, recipe=recipe, **_options(rig, agent, farming, looks))


@app.command(sort_key=2)
def ground(*, rig: RigOptions | None = None, as_json: Json = False) -> None:
    """Find the rig alone: the cameras, the surface and the things on it."""
    _perform(datafarm.ground, None, as_json, **_options(rig))


@app.command(sort_key=3)
def adapt(
    request: Sentence = None,
    /,
    *,
    rig: RigOptions | None = None,
    recipe: Recipe = None,
    agent: AgentOptions | None = None,
    looks: LookOptions | None = None,
    workers: Annotated[int | None, Parameter(help="Worker processes. By default, one for each core.")] = None,
    as_json: Json = False,
) -> None:
    """Ground the rig, certify a recipe on it, and pass a small pilot through every gate."""
    _perform(datafarm.adapt, request, as_json, recipe=recipe, workers=workers, **_options(rig, agent, looks))


@app.command(sort_key=4)
def farm(
    work: Annotated[str, Parameter(help="A workspace that has been adapted.")],
    /,
    *,
    add: Annotated[int | None, Parameter(help="How many episodes to add to the dataset.")] = None,
    farming: FarmOptions | None = None,
    looks: LookOptions | None = None,
    agent: AgentOptions | None = None,
    as_json: Json = False,
) -> None:
    """Make episodes in a workspace, and deliver them as its dataset."""
    _perform(datafarm.farm, work, as_json, add=add, **_options(farming, looks, agent))


@app.command(name="try", sort_key=5)
def try_recipe(
    work: Annotated[str, Parameter(help="A workspace that has been grounded.")],
    request: Annotated[str | None, Parameter(help="The task as a sentence. By default, the workspace's.")] = None,
    /,
    *,
    recipe: Annotated[str | None, Parameter(help="A recipe's folder. By default, WORK/recipe.")] = None,
    seeds: Annotated[int, Parameter(help="How many development seeds to run (5 by default).")] = 5,
    as_json: Json = False,
) -> None:
    """Run a recipe on development seeds, with pictures and the checks of its judge."""
    _perform(datafarm.try_recipe, work, as_json, request=request, recipe=recipe, seeds=seeds)


Work = Annotated[str, Parameter(help="A workspace.")]


@app.command(sort_key=6)
def doctor(
    work: Work,
    /,
    *,
    recording: Annotated[
        str | None, Parameter(help="A newer recording of the rig, to see whether it has moved.")
    ] = None,
    episode: Annotated[int | None, Parameter(help="Which of its episodes.")] = None,
    as_json: Json = False,
) -> None:
    """Tell why a policy might fail: check the calibration, the control and the assets, and replay the recording."""
    _perform(datafarm.diagnose, work, as_json, recording=recording, episode=episode)


@app.command(sort_key=6)
def verify(
    work: Work,
    index: Annotated[int, Parameter(help="Of an episode in the dataset.")],
    /,
    *,
    videos: Annotated[
        str | None, Parameter(help="A folder with a CAMERA_KEY.mp4 for each camera, to judge instead.")
    ] = None,
    appearance: Annotated[
        str | None, Parameter(help="The appearance that those videos have, if it is not the episode's.")
    ] = None,
    review: Annotated[bool | None, Parameter(help="Let the model look at them too.")] = None,
    agent: AgentOptions | None = None,
    as_json: Json = False,
) -> int:
    """Judge an episode's videos against its simulated states again, or videos of it that were rendered elsewhere."""
    verified = datafarm.verify(work, index, videos=videos, appearance=appearance, review=review, **_options(agent))
    _print(verified, as_json)
    return 0 if verified.passed else GateRefusal.exit_status


@app.command(sort_key=7)
def report(work: Work, /, *, as_json: Json = False) -> None:
    """Write the workspace's report again."""
    _print(datafarm.report(work), as_json)


@app.command(sort_key=8)
def drop(
    work: Work, /, *index: Annotated[int, Parameter(help="Of an episode in the dataset.")], as_json: Json = False
) -> None:
    """Take episodes that you dislike out of the dataset. The next farm makes others."""
    _print(datafarm.drop(work, *index), as_json)


@app.command(sort_key=9)
def export(
    *work: Work,
    out: Annotated[str, Parameter(help="A new folder for the dataset.")],
    mix: Annotated[str | None, Parameter(help="A dataset of real episodes to add: a folder or Hub id.")] = None,
    real_share: Annotated[float | None, Parameter(help="Their share of the episodes, such as 0.3.")] = None,
    format: Annotated[Literal["v3.0", "v2.1"], Parameter(help="v2.1 is for openpi and GR00T.")] = "v3.0",
    as_json: Json = False,
) -> None:
    """Join workspaces, and real episodes, into one dataset."""
    with progress_display() as progress:
        exported = datafarm.export(*work, out=out, mix=mix, real_share=real_share, format=format, progress=progress)
    _print(exported, as_json)


@app.command(sort_key=10)
def push(
    work: Work,
    repo_id: Annotated[str, Parameter(help="The Hub repository, as owner/name.")],
    /,
    *,
    public: Annotated[bool, Parameter(help="Let everyone see it. Its pictures show your room.")] = False,
    as_json: Json = False,
) -> None:
    """Send the dataset to the Hugging Face Hub, privately."""
    _print(datafarm.push(work, repo_id, public=public), as_json)


@app.command(sort_key=11)
def serve(
    work: Annotated[Path | None, Parameter(help="A workspace that has been adapted.")] = None,
    /,
    *,
    cron: Annotated[str | None, Parameter(help='When to farm, in local time, such as "0 22 * * *".')] = None,
    add: Annotated[int | None, Parameter(help="How many episodes each run adds.")] = None,
    until: Annotated[int | None, Parameter(help="The total at which to stop adding.")] = None,
    push: Annotated[str | None, Parameter(help="A Hub repository to push to after each run.")] = None,
    public: Annotated[bool, Parameter(help="Let everyone see that repository.")] = False,
    cluster: Annotated[str | None, Parameter(help="The HOST:PORT of a Ray cluster to farm on.")] = None,
    port: Annotated[int, Parameter(help="Of the UI, on 127.0.0.1 (4200 by default).")] = 4200,
    as_json: Json = False,
) -> None:
    """Start Prefect's server and UI, serve the flows, and farm on a schedule."""
    from datafarm.flows import serving

    nightly = {"add": add, "until": until, "push": push, "public": public or None, "cluster": cluster}
    with progress_display() as progress:
        serving.serve(work, cron, {key: value for key, value in nightly.items() if value is not None}, port, progress)
    if as_json:
        print(json.dumps({"stopped": True}))


@app.command(sort_key=12)
def compare(
    first: Annotated[str, Parameter(help="One policy's successes/trials, such as 93/100.")],
    second: Annotated[str, Parameter(help="The other's.")],
    /,
    *,
    as_json: Json = False,
) -> None:
    """Tell whether one policy succeeds more often than another, and how many trials that takes."""
    _print(datafarm.compare(first, second), as_json)


def _options(*groups: RigOptions | AgentOptions | FarmOptions | LookOptions | None) -> dict[str, Any]:
    options = {key: value for group in groups if group for key, value in asdict(group).items()}
    checkpoint = options.pop("checkpoint", None)
    return options if checkpoint is None else options | {"video": {"checkpoint": checkpoint}}


def _perform(command: Callable[..., Any], subject: str | None, as_json: bool, **options: Any) -> None:
    with progress_display() as progress:
        summary = command(subject, progress=progress, **options)
    _print(summary, as_json)


def _print(summary: Any, as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary.model_dump(mode="json")))
    else:
        say(summary.text(), sys.stdout)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Prefect would print a traceback for every refusal. Its server still gets the whole log.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    try:
        return int(app(arguments, exit_on_error=False, print_error=False) or 0)
    except CycloptsError as error:
        command = " ".join(["datafarm", *app.parse_commands(arguments)[0]])
        message, status = f"{str(error).strip()} See {command} --help.", InputError.exit_status
    except KeyboardInterrupt:
        message, status = "Stopped. Finished work is kept: run the same command to go on.", DataFarmError.exit_status
    except Exception as error:
        message, status = explain(error), getattr(error, "exit_status", DataFarmError.exit_status)
    say(f"Error: {message}", sys.stderr)
    if "--json" in arguments:
        print(json.dumps({"error": message, "exit_status": status}))
    return status
