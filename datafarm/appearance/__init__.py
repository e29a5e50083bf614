"""What an episode looks like: the surface and the light. It never changes the motion."""
