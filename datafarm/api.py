"""The commands, as functions. Options are the keys of `request.yaml`; errors are those of `datafarm.errors`.

The engine is imported on the first call, so that `import datafarm` and `--help` stay quick.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from datafarm.errors import InputError
from datafarm.progress import Progress, Step

if TYPE_CHECKING:
    from datafarm.comparison import Comparison
    from datafarm.delivery.export import Exported
    from datafarm.delivery.hub import Pushed
    from datafarm.doctor.findings import Diagnosis
    from datafarm.flows.commands import Goal
    from datafarm.reporting.summary import Summary
    from datafarm.reporting.tries import Tries
    from datafarm.reporting.verified import Verified

MAX_TRIES = 200


def ground(request: str | Path | None = None, *, progress: Progress | None = None, **options: Any) -> "Summary":
    """Ground the rig of the recording `calibration` in the workspace `out`."""
    return _reach("rig", request, options, progress)


def adapt(request: str | Path | None = None, *, progress: Progress | None = None, **options: Any) -> "Summary":
    """Ground, certify a recipe for `request`, a sentence or a YAML file, and pass a pilot."""
    return _reach("pilot", request, options, progress)


def run(request: str | Path | None = None, *, progress: Progress | None = None, **options: Any) -> "Summary":
    """Adapt, then farm."""
    return _reach("dataset", request, options, progress)


def farm(work: str | Path, *, add: int | None = None, progress: Progress | None = None, **options: Any) -> "Summary":
    """Bring the dataset in `work` to a total of `episodes`, or `add` to it. With neither, finish the last total."""
    if add is not None and (add < 1 or options.get("episodes") is not None):
        raise InputError("Give either --episodes, the total wanted, or --add with a number above 0.")
    _require_workspace(work, "adapt")
    return _reach("dataset", None, options | {"out": work}, progress, add)


def try_recipe(
    work: str | Path, request: str | None = None, *, seeds: int = 5, progress: Progress | None = None, **options: Any
) -> "Tries":
    """Run the recipe in `work`, or the folder `recipe`, on development seeds. Only pictures are kept."""
    if not 1 <= seeds <= MAX_TRIES:
        raise InputError(f"--seeds must be from 1 to {MAX_TRIES}.")
    _require_workspace(work, "ground")
    from datafarm.flows.commands import try_out
    from datafarm.request import given_options

    return try_out(given_options(request, options | {"out": work}), seeds, progress or (lambda step: None))


def diagnose(
    work: str | Path,
    *,
    recording: str | Path | None = None,
    episode: int | None = None,
    progress: Progress | None = None,
) -> "Diagnosis":
    """`datafarm doctor`: check the rig in `work` against its own recording, or against another."""
    if episode is not None and episode < 0:
        raise InputError("--episode counts from 0.")
    _require_workspace(work, "ground")
    from datafarm.doctor.visit import visit
    from datafarm.request import given_options
    from datafarm.workspace.workspace import Workspace

    tell, dataset = progress or (lambda step: None), given_options(None, {"calibration": recording}).get("calibration")
    with (workspace := Workspace(Path(work))).held():
        diagnosis = visit(workspace, dataset, episode, lambda note: tell(Step("Checking", note=note)))
    tell(Step("Checking", 1, 1))
    return diagnosis


def report(work: str | Path) -> "Summary":
    """Write the workspace's report and Data Docs again."""
    _require_workspace(work, "adapt")
    from datafarm.flows import upkeep

    return upkeep.report(Path(work))


def drop(work: str | Path, *indices: int) -> "Summary":
    """Take these episodes out of the dataset for good. The next `farm` makes others in their place."""
    _require_workspace(work, "adapt")
    from datafarm.flows import upkeep

    return upkeep.drop(Path(work), indices)


def verify(work: str | Path, index: int, *, videos: str | Path | None = None, **options: Any) -> "Verified":
    """Judge the dataset's episode `index` again, or the files `videos/<camera key>.mp4` in its place."""
    _require_workspace(work, "run")
    from datafarm.flows import verifying
    from datafarm.request import given_options

    folder = None if videos is None else Path(videos).expanduser()
    return verifying.verify(Path(work), index, folder, given_options(None, options))


def export(
    *works: str | Path,
    out: str | Path,
    mix: str | Path | None = None,
    real_share: float | None = None,
    format: Literal["v3.0", "v2.1"] = "v3.0",
    progress: Progress | None = None,
) -> "Exported":
    """Join the workspaces' datasets, and the real episodes of `mix`, in the new folder `out`."""
    if format not in ("v3.0", "v2.1"):
        raise InputError(f"The format is v3.0 or v2.1, not {format!r}.")
    for work in works:
        _require_workspace(work, "run")
    from datafarm.delivery import export
    from datafarm.expectations.gate import run_gate
    from datafarm.workspace.workspace import Workspace

    folders, target = [Workspace(Path(work)) for work in works], Path(out).expanduser().resolve()
    return export.export(
        folders, target, str(mix) if mix else None, real_share, format, run_gate, progress or (lambda step: None)
    )


def push(work: str | Path, repo_id: str, *, public: bool = False) -> "Pushed":
    """Send the workspace's dataset, and nothing else of it, to a repository on the Hub."""
    _require_workspace(work, "run")
    from datafarm.delivery import hub
    from datafarm.workspace.workspace import Workspace

    return hub.push(Workspace(Path(work)), repo_id, public)


def compare(first: str, second: str) -> "Comparison":
    """Of two results, each as successes/trials."""
    from datafarm.comparison import Comparison, Rate

    return Comparison.of(Rate.of(first), Rate.of(second))


def _require_workspace(work: str | Path, maker: str) -> None:
    if not (Path(work).expanduser() / "request.yaml").exists():
        raise InputError(f"{work} is not a workspace with a request.yaml. Make one with `datafarm {maker}`.")


def _reach(
    goal: "Goal", request: str | Path | None, options: dict[str, Any], progress: Progress | None, add: int | None = None
) -> "Summary":
    from datafarm.flows.commands import reach
    from datafarm.request import given_options
    from datafarm.workspace.additions import Addition

    return reach(goal, given_options(request, options), progress or (lambda step: None), Addition(add) if add else None)
