"""The embedded Prefect server's process. It serves on the socket that its parent opened."""

import os
import shutil
import socket
import sys
from functools import partial

from datafarm.tasks.children import end_with_parent


def serve(listener: socket.socket, lasting: bool) -> None:
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=not lasting, final=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="on")).run(sockets=[listener])


if __name__ == "__main__":
    lasting = os.environ["PREFECT_SERVER_UI_ENABLED"] == "true"
    end_with_parent(
        (lambda: None) if lasting else partial(shutil.rmtree, os.environ["PREFECT_HOME"], ignore_errors=True)
    )
    serve(socket.socket(fileno=int(sys.argv[1])), lasting)
