"""Recipes: what they may call, the sandbox that runs them, and which one a request means."""
