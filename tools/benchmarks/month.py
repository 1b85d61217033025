"""The memory of one `trundle run` over a month's work, in virtual time.

Each day's work is done in full. The hours between are not: they would be 130 million ticks. So after the
last day the run is left idle for some hours, and what that adds is given apart.
"""

import cmath
import math
import threading
import time
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from trundle.controller.core.loop import TICK_S
from trundle.tools.benchmarks import Figures
from trundle.tools.benchmarks.peers.theirs import memory_mb
from trundle.tools.benchmarks.speed.shell import await_line, scratch_shell
from trundle.tools.client.client import Client, connect
from trundle.tools.errors import WorkFailed

DAYS, TRIPS, HOME_M2, IDLE_S = 30, 20, 16, 3 * 3600
_SWEEP = f'job = "sweep"\n[sweep]\nhome_m2 = {HOME_M2}\n'
RUNS = {
    f"{TRIPS} trips": 'job = "navigate"\n[camera]\ndriver = "sim"\n',
    f"A clean of {HOME_M2} m²": _SWEEP,
    "The same with a lidar": f'{_SWEEP}[lidar]\ndriver = "ld06"\n',
}


def measure(quick: bool) -> Iterator[Figures]:
    days, idle_s = (2, 60) if quick else (DAYS, IDLE_S)
    shown = sorted({1, 1 + days // 6, days // 2, days})
    rows = []
    for name, keys in RUNS.items():
        (*by_day_mb, idle_mb), failed = _live(keys, days, idle_s)
        rows.append([name, *(f"{by_day_mb[it - 1]:.1f}" for it in shown), f"{idle_mb:.1f}", failed])
    columns = ["Each day", *(f"Day {it}" for it in shown), f"{idle_s / 3600:.2g} idle hours on", "Failed"]
    yield Figures("Resident memory after each day (MB), with the simulator's", columns, rows)


def _live(keys: str, days: int, idle_s: float) -> tuple[list[float], int]:
    rng, memory, failed = np.random.default_rng(0), [], 0
    with scratch_shell() as shell:
        config = shell.folder / "robot.toml"
        config.write_text(f'flash = "robot.flash"\n{keys}[robot]\ndriver = "sim"\n')
        with shell.start("run robot.toml --virtual-time") as run:
            await_line(run, "idle")
            assert run.stderr
            threading.Thread(target=run.stderr.read, daemon=True).start()  # or its log would pile up
            with connect(config) as robot:
                for _ in range(days):
                    failed += _work_a_day(robot, rng)
                    memory.append(memory_mb(f"/proc/{run.pid}/status", "VmRSS"))
                until = robot.status().fields["ticks"] + idle_s / TICK_S
                while robot.status().fields["ticks"] < until:
                    time.sleep(0.2)
                memory.append(memory_mb(f"/proc/{run.pid}/status", "VmRSS"))
    return memory, failed


def _work_a_day(robot: Client, rng: Generator) -> int:
    """Returns how many pieces of work failed."""
    navigates, failed = robot.status().fields["job"] == "navigate", 0
    for _ in range(TRIPS if navigates else 1):
        point_px = 320 + 240j + cmath.rect(rng.uniform(60, 190), rng.uniform(0, math.tau))
        try:
            (robot.goto(point_px.real, point_px.imag) if navigates else robot.start()).wait()
        except WorkFailed:
            failed += 1
    return failed
