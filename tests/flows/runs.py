"""Running the real command, and checking what it leaves."""

import json
import os
import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent


def start(*arguments, **environment):
    command = [BIN / "datafarm", *map(str, arguments), "--json"]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_API")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=inherited | environment, **pipes)


def datafarm(*arguments, status=0, **environment):
    """Its JSON, and its progress."""
    with start(*arguments, **environment) as process:
        out, err = process.communicate()
    assert process.returncode == status and "Traceback" not in err, err
    return json.loads(out), err


def stamps(folder):
    """Tells whether any file was written again."""
    return {path: (path.stat().st_mtime_ns, path.stat().st_ino) for path in folder.rglob("[!.]*") if path.is_file()}


def passes(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout + done.stderr
