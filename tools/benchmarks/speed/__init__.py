"""Speed and memory, each beside its target and its peer. This is `trundle bench` with no name."""

import importlib.util
import os
import platform
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from trundle.tools.benchmarks import Figures, peers
from trundle.tools.benchmarks.speed import commands, gym, homes, running, ticks, tracking, virtual_time


def measure(quick: bool) -> Iterator[Figures]:
    yield _machine()
    yield from peers.measure(quick)
    if importlib.util.find_spec("gymnasium"):
        yield from gym.measure(quick)
    for part in (commands, virtual_time, ticks, homes, running):
        yield from part.measure(quick)
    if importlib.util.find_spec("cv2"):
        yield from tracking.measure(quick)


def _machine() -> Figures:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    row = {
        "Processor": model[1] if model else platform.machine(),
        "Cores": len(os.sched_getaffinity(0)),
        "Load before": f"{os.getloadavg()[0]:.1f}",
        "Python": platform.python_version(),
        "NumPy": version("numpy"),
        "Numba": version("numba") if importlib.util.find_spec("numba") else "none",
    }
    return Figures("The machine", list(row), [list(row.values())])
