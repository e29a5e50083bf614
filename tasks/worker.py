"""The worker process: it runs the calls that arrive on its connection, one at a time."""

import errno
import os
import pickle
import sys
import threading
import traceback
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from datafarm.errors import DataFarmError
from datafarm.tasks.children import end_with_parent
from datafarm.timing import with_times


def send(connection: Connection, *message: Any) -> None:
    # When `Connection.send` fails, its traceback holds a buffer that crashes Python 3.12's garbage collector.
    connection.send_bytes(pickle.dumps(message))


@dataclass
class Callback:
    """Stands for a function that stays in the coordinator, such as the gate."""

    connection: Connection
    lock: threading.Lock
    name: str

    def __call__(self, *args: Any) -> Any:
        with self.lock:
            send(self.connection, "callback", (self.name, args))
            return self.connection.recv()[0]


def serve(connection: Connection) -> None:
    lock = threading.Lock()
    while True:
        try:
            function, args, names = connection.recv()
            result = with_times(function, args, **{name: Callback(connection, lock, name) for name in names})
            send(connection, "result", result)
        except EOFError:
            return
        except DataFarmError as error:
            send(connection, "refusal", error)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):  # no retry would help
                send(connection, "refusal", OSError(error.errno, os.strerror(error.errno)))
                continue
            send(connection, "fault", (f"{type(error).__name__}: {error}", traceback.format_exc()))


if __name__ == "__main__":
    end_with_parent()
    serve(Connection(int(sys.argv[1])))
