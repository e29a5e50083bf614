"""The `datafarm` command."""
