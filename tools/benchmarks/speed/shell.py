"""Starts `trundle` as a user would, in a scratch folder."""

import contextlib
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from trundle.hal.errors import Unfinished
from trundle.tools.benchmarks import caching_environment


class Ran(NamedTuple):
    seconds: float
    processor_s: float
    out: str


class Shell(NamedTuple):
    folder: Path

    @contextlib.contextmanager
    def start(self, command: str, cores: int = 0, **environment: str) -> Iterator["subprocess.Popen[str]"]:
        """On the way out, the process is ended if it still runs."""
        chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
        pinned = ["taskset", "-c", chosen] if cores else []
        with subprocess.Popen(
            [*pinned, sys.executable, "-m", "trundle.tools", *command.split()],
            cwd=self.folder,
            env=caching_environment() | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.terminate()

    def run(self, command: str, cores: int = 0, **environment: str) -> Ran:
        began_s, before_s = time.perf_counter(), _children_s()
        with self.start(command, cores, **environment) as process:
            out = finish(process)
        return Ran(time.perf_counter() - began_s, _children_s() - before_s, out)


@contextlib.contextmanager
def scratch_shell() -> Iterator[Shell]:
    with tempfile.TemporaryDirectory(prefix="trundle-") as folder:
        yield Shell(Path(folder))


def await_line(process: "subprocess.Popen[str]", pattern: str) -> re.Match[str]:
    line = ""
    for line in process.stderr or ():
        if found := re.search(pattern, line):
            return found
    raise Unfinished(f"A command of the benchmark did not start. {line.strip()}")


def _children_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def finish(process: "subprocess.Popen[str]") -> str:
    """What it printed. A command that failed has no figure."""
    out, log = process.communicate()
    if process.returncode:
        cause = log.strip().rpartition("\n")[2]
        raise Unfinished(f"A command of the benchmark failed. {cause}")
    return out
