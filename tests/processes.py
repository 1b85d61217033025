"""Real `trundle` processes. Limits are generous: these tests check behaviour, not speed."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

COMMAND = (
    [os.environ["TRUNDLE_UNDER_TEST"]]
    if "TRUNDLE_UNDER_TEST" in os.environ
    else [sys.executable, "-m", "trundle.tools"]
)
PATIENCE_S = 90
PATIENT_FREEZE_S = 2.0


def wait_for(condition, what, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


def finish(process):
    """The exit code, the JSON on stdout (or None), and stderr."""
    out, err = process.communicate(timeout=PATIENCE_S)
    return process.returncode, json.loads(out) if out else None, err


@contextlib.contextmanager
def frozen(process):
    """For long enough to be a fault."""
    process.send_signal(signal.SIGSTOP)
    thaws_s = time.monotonic() + PATIENT_FREEZE_S + 0.3
    yield
    time.sleep(max(0.0, thaws_s - time.monotonic()))
    process.send_signal(signal.SIGCONT)


def children_of(parent, named=b""):
    """The processes that it started, with that in their command lines."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has just ended
            if f"\nPPid:\t{parent}\n" in (folder / "status").read_text() and named in command_of(folder.name):
                found.append(int(folder.name))
    return found


def command_of(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes()


def is_alive(pid):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


class Processes:
    def __init__(self, folder):
        self._folder = folder
        self._started = []

    def start(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        self._started.append(
            subprocess.Popen([*COMMAND, *map(str, arguments)], cwd=self._folder, text=True, **pipes)
        )
        return self._started[-1]

    def run(self, *arguments):
        return finish(self.start(*arguments, "--json"))

    def end_all(self):
        for process in self._started:
            if process.returncode is None:
                process.kill()
                process.communicate()
