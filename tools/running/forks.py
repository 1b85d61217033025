"""Real `trundle run` processes by the thousand, for benchmarks. Forking skips only the imports."""

import contextlib
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.process import BaseProcess
from pathlib import Path

from trundle.controller.core.orders import Order
from trundle.tools.running.run import run

FORK = multiprocessing.get_context("fork")


@contextlib.contextmanager
def forked_run(config_path: Path, work: Sequence[Order], rig: Callable[[], None]) -> Iterator[BaseProcess]:
    """`rig` is called in the new process first. On the way out that process is killed, if it still runs."""

    def main() -> None:
        with open(os.devnull, "w") as sys.stderr:
            rig()
            sys.exit(1 if run(config_path, work).problem else 0)

    process = FORK.Process(target=main)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()
