"""What recording costs, and how fast a recording replays, on the simulated HAL in virtual time."""

import gc
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from trundle.controller.loop import TICK_S, Loop
from trundle.controller.orders import Order
from trundle.controller.states import State
from trundle.sim.clock import VirtualClock
from trundle.tools.benchmarks import Table
from trundle.tools.config import parse_config
from trundle.tools.jobs import JOBS, kit
from trundle.tools.recording.recorder import CHECKPOINT_EVERY_TICKS, WRITE_EVERY_TICKS, Recorder, Tape
from trundle.tools.recording.replay import replay
from trundle.tools.running.wiring import make_controller
from trundle.tools.store.policies import factory_policy


def measure(quick: bool) -> Iterator[Table]:
    rows = []
    for job in JOBS:
        for minutes in [1] if quick else [2, 20]:
            with tempfile.TemporaryDirectory(prefix="trundle-") as folder:
                rows.append(_row(job, minutes, Path(folder, "run.mcap")))
    yield Table("Recording and replay", list(rows[0]), [list(row.values()) for row in rows])


def _row(job: str, minutes: int, path: Path) -> dict[str, Any]:
    data: dict[str, Any] = {"job": job, "flash": "robot.flash", "robot": {"driver": "sim"}}
    if "camera" in kit(job).EMULATED_EXAMPLE:
        data["camera"] = {"driver": "sim"}
    config, rng = parse_config(data, path), np.random.default_rng(0)
    policy = factory_policy(kit(job).factory_name(config))
    controller = make_controller(config, policy, {}, 0)
    recorder = Recorder(controller, data, {}, policy, 0, path.with_stem("fault"), Tape(path, 10**12))
    recorder.begin()
    loop = Loop(controller, *kit(job).simulated_devices(config, rng), VirtualClock())
    gc.freeze()  # as a run does
    costs_s = []
    while loop.ticks < minutes * 60 / TICK_S:
        point_px = (rng.uniform(100, 540), rng.uniform(20, 460)) if config.camera else None
        work = Order("goto" if point_px else "start", "the benchmark", point_px)
        ticked = loop.step([work] if controller.state is State.IDLE else [])
        began_s = time.thread_time()
        recorder.after_tick(*ticked)
        costs_s.append(time.thread_time() - began_s)
        if loop.ticks % WRITE_EVERY_TICKS == 0:
            recorder.catch_up()
    recorder.close()
    checkpoints_s = costs_s[CHECKPOINT_EVERY_TICKS - 1 :: CHECKPOINT_EVERY_TICKS]
    began_s = time.process_time()
    replayed = replay(path)
    return {
        "Job": job,
        "Minutes": minutes,
        "MB": f"{path.stat().st_size / 1e6:.1f}",
        "Tick, median µs": f"{1e6 * median(costs_s):.0f}",
        "Checkpoint, worst ms": f"{1e3 * max(checkpoints_s):.1f}",
        "Replay s": f"{time.process_time() - began_s:.1f}",
        "Identical": "no" if replayed.problem else "yes",
    }
