"""What the author of a recipe works with, whether a person or a model."""
