"""The `video` renderer: a video model, steered by the simulator's edges and by `photo`'s frames."""
