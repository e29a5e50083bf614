"""The coding agent: models in four roles turn a sentence into a certified recipe."""
