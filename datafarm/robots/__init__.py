"""Robots: one YAML file each, in `assets/robots` or the user's own."""
