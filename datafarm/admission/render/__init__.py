"""Measures an episode's video files against its simulated states, for the render gate.

It shares only geometry with the renderers, so it can judge videos from any source.
"""
