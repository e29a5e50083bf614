"""Poses, cameras, shapes and the rasterizer: shared by grounding, rendering and admission."""
