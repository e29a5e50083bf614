"""Robots: one YAML file each, in `assets/robots`."""
