"""The folder that holds a rig, a recipe, their episodes and the dataset. Every change to it is one rename."""
