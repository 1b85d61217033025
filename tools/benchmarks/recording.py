"""What recording costs, and how fast a recording opens and replays, on the simulated HAL in virtual time."""

import gc
import os
import shutil
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Any

from mcap.reader import make_reader

from trundle.controller.core.loop import TICK_S
from trundle.controller.core.states import MOVING
from trundle.tools.benchmarks import Figures, peak_mib, processor_s
from trundle.tools.benchmarks.speed.shell import Shell
from trundle.tools.labs.taped import CONFIGS, Taped, team_of
from trundle.tools.recording.file import Reader
from trundle.tools.recording.recorder import CHECKPOINT_EVERY_TICKS

HOME = {"sweep": {"home_m2": 60.0}}
RUNS = {  # each with its lengths in minutes
    "navigate": (CONFIGS["navigate"], (1, 60, 600)),
    "sweep": (CONFIGS["sweep"] | HOME, (1, 60)),
    "lidar": (CONFIGS["lidar"] | HOME, (1, 60)),
    "2 robots": (team_of(2), (1, 60)),
    "8 robots": (team_of(8), (6,)),
}
Row = dict[str, Any]


def measure(quick: bool) -> Iterator[Figures]:
    runs = [(name, it) for name, (_, lengths) in RUNS.items() for it in ([0.25] if quick else lengths)]
    tables = zip(*(_rows(*it) for it in runs), strict=True)
    for title, rows in zip(("Recording", "Replaying", "Opening, in seconds"), tables, strict=True):
        yield Figures(title, list(rows[0]), [list(row.values()) for row in rows])


def _rows(name: str, minutes: float) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="trundle-") as folder:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # so that its memory is its own
            recorded = pool.submit(_record, RUNS[name][0], minutes, Path(folder)).result()
        rows = recorded, _replay(Shell(Path(folder))), _open(Shell(Path(folder)), 60 * minutes - 10)
    return [{"Run": name, "Minutes": minutes} | it for it in rows]


def _record(data: dict[str, Any], minutes: float, folder: Path) -> Row:
    taped = Taped(folder, data)
    gc.freeze()  # as a run does
    ticks, peaks_mib, worst_s, moving = round(minutes * 60 / TICK_S), [], 0.0, 0
    costs_s: deque[float] = deque(maxlen=10 * CHECKPOINT_EVERY_TICKS)
    for tick in range(1, ticks + 1):
        ticked = taped.step()
        began_s = time.thread_time()
        taped.recorder.after_tick(*ticked)
        costs_s.append(time.thread_time() - began_s)
        worst_s, moving = max(worst_s, costs_s[-1]), moving + (taped.controller.state in MOVING)
        if tick == ticks // 10:
            peaks_mib.append(peak_mib(os.getpid()))
    taped.recorder.close()
    return {
        "At work": f"{moving / ticks:.0%}",
        "File MB": f"{taped.path.stat().st_size / 1e6:.1f}",
        "Tick µs": f"{1e6 * fmean(costs_s):.0f}",
        "Worst ms": f"{1e3 * worst_s:.1f}",
        "Run MiB": f"{peaks_mib[0]}, {peak_mib(os.getpid())}",
    }


def _replay(shell: Shell) -> Row:
    """A replay that is not identical fails, and so has no figure."""
    began_s = time.perf_counter()
    spent_s = processor_s(partial(shell.run, "replay run.mcap"))
    return {"Processor s": f"{spent_s:.1f}", "Elapsed s": f"{time.perf_counter() - began_s:.1f}"}


def _open(shell: Shell, at_s: float) -> Row:
    path, cut = shell.folder / "run.mcap", shell.folder / "cut.mcap"
    shutil.copy(path, cut)
    os.truncate(cut, Reader(path).chunks()[-1].offset + 100)

    def by_the_library() -> None:
        with path.open("rb") as file:
            next(make_reader(file).iter_messages(["/tick"], round(at_s * 1e9)))

    ways: dict[str, Callable[[], object]] = {
        "inspect": partial(shell.run, "inspect run.mcap"),
        "--at": partial(shell.run, f"inspect run.mcap --at {at_s}"),
        "--at, cut short": partial(shell.run, f"inspect cut.mcap --at {at_s}"),
        "Reader": lambda: next(iter(Reader(path, since_s=at_s))),
        "mcap": by_the_library,
    }
    return {name: f"{processor_s(way):.2f}" for name, way in ways.items()}
