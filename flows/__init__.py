"""Prefect flows: the order of the stages, and the server that they run on."""

import datafarm.tasks  # noqa: F401  turns telemetry off before Prefect is imported
