"""A pull step for deployments. Prefect would store a block's value in a deployment that named it as a job variable."""

import os
from contextlib import suppress
from typing import Any

from prefect.blocks.system import Secret


async def load(blocks: dict[str, str]) -> dict[str, str]:
    """Put each Secret block that exists in this run's environment, under the variable's name."""
    for variable, block in blocks.items():
        with suppress(ValueError):  # there is no such block, and this run may not need it
            secret: Any = await Secret.aload(block)
            os.environ[variable] = str(secret.get())
    return {}
