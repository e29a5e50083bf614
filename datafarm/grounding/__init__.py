"""From a recording to a rig: cameras, joint zeros, the surface and the things on it."""
