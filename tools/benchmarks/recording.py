"""What recording costs, and how fast a recording replays, on the simulated HAL in virtual time."""

import gc
import os
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from trundle.controller.core.loop import TICK_S, Loop
from trundle.controller.core.orders import Start
from trundle.controller.core.states import State
from trundle.controller.missions.orders import Goto
from trundle.sim.clock import VirtualClock
from trundle.tools.assembly import make_controller
from trundle.tools.benchmarks import Figures, peak_mib
from trundle.tools.config_file import parse_config
from trundle.tools.missions import MISSIONS, wiring
from trundle.tools.recording.file import Reader
from trundle.tools.recording.recorder import CHECKPOINT_EVERY_TICKS, WRITE_EVERY_TICKS, Recorder, Tape
from trundle.tools.recording.replay import replay

MINUTES = 20, 480


def measure(quick: bool) -> Iterator[Figures]:
    rows = []
    for job in MISSIONS:
        for minutes in [1] if quick else MINUTES:
            with tempfile.TemporaryDirectory(prefix="trundle-") as folder:
                path = Path(folder, "run.mcap")
                rows.append(_afresh(_record, job, minutes, path) | _afresh(_read, minutes, path))
    yield Figures("Recording and replay", list(rows[0]), [list(row.values()) for row in rows])


def _afresh(work: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    """In a new process, so that its memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _record(job: str, minutes: int, path: Path) -> dict[str, Any]:
    data: dict[str, Any] = {"job": job, "flash": "robot.flash", "robot": {"driver": "sim"}}
    if "camera" in wiring(job).emulated_example:
        data["camera"] = {"driver": "sim"}
    config, rng = parse_config(data, path), np.random.default_rng(0)
    policy = wiring(job).factory_policy(config)
    controller = make_controller(config, policy, {}, 0)
    recorder = Recorder(controller, data, {}, policy, 0, path.with_stem("fault"), Tape(path, 10**12))
    recorder.begin()
    loop = Loop(controller, *wiring(job).simulated_devices(config, rng), VirtualClock())
    gc.freeze()  # as a run does
    ticks, peaks_mib, worst_s = round(minutes * 60 / TICK_S), [], 0.0
    costs_s: deque[float] = deque(maxlen=10 * CHECKPOINT_EVERY_TICKS)
    while loop.ticks < ticks:
        point_px = (rng.uniform(100, 540), rng.uniform(20, 460)) if config.camera else None
        work = Goto("the benchmark", point_px) if point_px else Start("the benchmark")
        ticked = loop.step([work] if controller.state is State.IDLE else [])
        began_s = time.thread_time()
        recorder.after_tick(*ticked)
        costs_s.append(time.thread_time() - began_s)
        if loop.ticks % WRITE_EVERY_TICKS == 0:
            recorder.catch_up()
        if loop.ticks % CHECKPOINT_EVERY_TICKS == 0:
            worst_s = max(worst_s, costs_s[-1])
        if loop.ticks in (ticks // 10, ticks):
            peaks_mib.append(peak_mib(os.getpid()))
    recorder.close()
    return {
        "Job": job,
        "Minutes": minutes,
        "File MB": f"{path.stat().st_size / 1e6:.1f}",
        "Tick µs": f"{1e6 * median(costs_s):.0f}",
        "Checkpoint ms": f"{1e3 * worst_s:.1f}",
        "Run MiB": "{}, {}".format(*peaks_mib),
    }


def _read(minutes: int, path: Path) -> dict[str, Any]:
    began_s = time.process_time()
    replayed = replay(path)
    replayed_s = time.process_time()
    next(iter(Reader(path, since_s=60 * minutes - 10)))
    return {
        "Replay s": f"{replayed_s - began_s:.1f}",
        "Replay MiB": peak_mib(os.getpid()),
        "Identical": "no" if replayed.problem else "yes",
        "Seek s": f"{time.process_time() - replayed_s:.2f}",
    }
