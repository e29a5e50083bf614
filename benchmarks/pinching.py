"""python -m benchmarks.pinching WORK..."""

from itertools import product
from pathlib import Path
from unittest.mock import patch

import cyclopts

from datafarm.authoring.attempt import roll_out
from datafarm.authoring.recipe import load_recipe
from datafarm.rig import Rig
from datafarm.simulation import cloths, planner
from datafarm.simulation.skills import Skills

GAPS_M, PRESSED_M, FRICTIONS, TURNS = (0.018, 0.045), (0.0008, -0.001), (0.9, 1.5), (0, 1.57)


def main(*works: Path, seeds: int = 2) -> None:
    """Fold a towel by friction alone, with the tie off: at each opening, depth, friction and line of the fingers."""
    recipe = load_recipe("fold_towel")
    for work in works:
        rig, folded, tried = Rig.load(work / "rig"), 0, 0
        for gap_m, pressed_m, friction, turn, seed in product(GAPS_M, PRESSED_M, FRICTIONS, TURNS, range(seeds)):
            edits = {
                "scene.py": ("* width, 0.9)", f"* width, {friction})"),
                "expert.py": ("column, edge)", f"column, edge + {turn})"),
            }
            assert all(old in recipe.sources[file] for file, (old, _) in edits.items())
            sources = recipe.sources | {file: recipe.sources[file].replace(*edit) for file, edit in edits.items()}
            with (
                patch.object(cloths, "CLOSED_M", 0),
                patch.object(Skills, "_grips", lambda _: True),
                patch.multiple(planner, PINCH_GAP_M=gap_m, PRESSED_M=pressed_m),
            ):
                attempt = roll_out(rig, recipe.but(sources=sources), "fold the towel", seed)
            folded, tried = folded + attempt.judged, tried + (not attempt.failure)
        print(f"{work}: {folded} folded, of {tried} rollouts that ran to their end")


if __name__ == "__main__":
    cyclopts.run(main)
