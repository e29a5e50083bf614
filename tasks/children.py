"""Child processes that end with their parent, however it ends."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping

LOG_TAIL_BYTES = 2000


class Child:
    """Runs a module, which is told the number of the one descriptor that it inherits.

    Unlike `multiprocessing`, this does not import the user's script again, and the child has its own environment.
    """

    def __init__(self, module: str, descriptor: int, environment: Mapping[str, str]) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(descriptor)],
            env=environment,
            pass_fds=[descriptor],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,  # Ctrl-C reaches only the parent, which ends its children
        )

    def last_output(self) -> str:
        start = max(os.fstat(self._log.fileno()).st_size - LOG_TAIL_BYTES, 0)
        return os.pread(self._log.fileno(), LOG_TAIL_BYTES, start).decode(errors="replace").strip()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        """Let go of it, as a parent that dies does, and wait until it has ended."""
        self.process.communicate()
        self._log.close()


def end_with_parent(clean_up: Callable[[], None] = lambda: None) -> None:
    """Call this in the child. Its input stays open exactly as long as the parent lives."""

    def watch() -> None:
        os.read(0, 1)
        clean_up()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
