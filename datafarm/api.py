"""The commands, as functions. Options are the keys of `request.yaml`; errors are those of `datafarm.errors`.

The engine is imported on the first call, so that `import datafarm` and `--help` stay quick.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from datafarm.errors import InputError
from datafarm.progress import Progress

if TYPE_CHECKING:
    from datafarm.flows.commands import Goal
    from datafarm.reporting.summary import Summary
    from datafarm.reporting.tries import Tries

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


def _require_workspace(work: str | Path, maker: str) -> None:
    if not (Path(work).expanduser() / "request.yaml").exists():
        raise InputError(f"{work} is not a workspace with a request.yaml. Make one with `datafarm {maker}`.")


def _reach(
    goal: "Goal", request: str | Path | None, options: dict[str, Any], progress: Progress | None, add: int | None = None
) -> "Summary":
    from datafarm.flows.commands import reach
    from datafarm.request import given_options

    return reach(goal, given_options(request, options), progress or (lambda step: None), add)
