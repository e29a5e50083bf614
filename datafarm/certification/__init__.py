"""Evidence that a recipe works on a rig."""
