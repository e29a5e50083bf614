"""Turn one recording of a robot into a dataset of simulated demonstrations."""

from datafarm.api import adapt, compare, diagnose, drop, export, farm, ground, push, report, run, try_recipe, verify

__all__ = [
    "adapt",
    "compare",
    "diagnose",
    "drop",
    "export",
    "farm",
    "ground",
    "push",
    "report",
    "run",
    "try_recipe",
    "verify",
]
