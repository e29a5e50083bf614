"""Turn one recording of a robot into a dataset of simulated demonstrations."""

from datafarm.api import adapt, farm, ground, run, try_recipe

__all__ = ["adapt", "farm", "ground", "run", "try_recipe"]
