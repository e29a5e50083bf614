"""Turn one recording of a robot into a dataset of simulated demonstrations."""

from datafarm.api import adapt, farm, ground, run

__all__ = ["adapt", "farm", "ground", "run"]
