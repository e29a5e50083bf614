"""Prefect tasks, and the worker processes that they hand their work to."""

import os

# Prefect reads these as it is imported. Workers and the embedded server inherit them.
os.environ.update(
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
)
