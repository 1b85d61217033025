"""`trundle run` in real time, through its serial drivers: its start, its memory and its tick rate."""

import contextlib
import http.client
import itertools
import json
import os
import re
import select
import subprocess
import time
import tty
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import tomli_w

from trundle.controller.core.loop import TICK_S
from trundle.hal.errors import Unfinished
from trundle.tools.benchmarks import Figures, cpu_s
from trundle.tools.benchmarks.peers.asking import DONKEYCAR, MUSHROOM_RL, QUICK_SHARE, TICKS, ask
from trundle.tools.benchmarks.peers.theirs import drift_ms, memory_mb
from trundle.tools.benchmarks.speed.shell import Shell, finish, scratch_shell
from trundle.tools.missions import wiring
from trundle.tools.recording.file import Reader
from trundle.tools.recording.messages import Tick

LOOK_EVERY_S = 0.1  # as the dashboard's page does
SAVE_EVERY_S = 1.0  # the shortest that a config allows
FILLED_S = 25.0  # by then the ticks that a run keeps for a fault have reached their most
FIRST_BYTE_TARGET_S = 0.4


class Case(NamedTuple):
    work: str
    keys: dict[str, Any]
    target_mb: int


_HOME = {"sweep": {"home_m2": 100.0}}
CASES = {
    "navigate": Case("--goto 220,150 --goto 100,60 " * 4, {}, 50),
    "sweep": Case("--start", _HOME, 80),
    "sweep with a lidar": Case("--start", _HOME | {"lidar": {"driver": "ld06"}}, 110),
}


class Watched(NamedTuple):
    report: dict[str, Any]
    peak_mb: float
    load: float  # the share of a core, over the second half of the run
    children_mb: float  # what they share with no other process


def measure(quick: bool) -> Iterator[Figures]:
    yield _start_and_memory(quick)
    ticks = round(TICKS * (QUICK_SHARE if quick else 1))
    rows = [_tick_rate(job, ticks) for job in CASES]
    name, figures = ask(DONKEYCAR, quick)
    if figures:
        rows.append((f"{name}, bare", figures["ticks"], f"{figures['drift_ms']:.1f}", "-", "-"))
    title = f"Tick rate at {1 / TICK_S:.0f} Hz, with saves, a recording and a viewer of the dashboard"
    yield Figures(title, ("Loop", "Ticks", "Drift (ms)", "Overruns", "Peak memory (MB)"), rows)


def _start_and_memory(quick: bool) -> Figures:
    rows, peaks_mb = [], []
    for job, case in CASES.items():
        with scratch_shell() as shell:
            first_s = median(_first_byte_s(shell, job) for _ in range(1 if quick else 3))
            with _emulated_run(shell, job, f"--for {1 if quick else FILLED_S}") as run:
                _, peak_mb, load, guardian_mb = _watch(run)
        peaks_mb.append(peak_mb)
        target = f"{FIRST_BYTE_TARGET_S} s, {case.target_mb} MB"
        rows.append(
            (job, f"{first_s:.2f}", f"{load:.1%}", f"{peak_mb:.1f}", f"{guardian_mb:.1f}", "-", target)
        )
    for peer in (DONKEYCAR, MUSHROOM_RL):
        name, figures = ask(peer, quick)
        peak_mb = figures.get("peak_mb", 0.0)
        peak, ratio = (f"{peak_mb:.1f}", f"{peak_mb / peaks_mb[0]:.2f}x") if figures else ("-", "-")
        rows.append((name, "-", "-", peak, "-", ratio, "-"))
    columns = (
        "First byte (s)",
        "Of a core",
        "Peak memory (MB)",
        "The guardian adds (MB)",
        "Against navigate",
        "Target",
    )
    return Figures("`run` on serial ports", ("Program", *columns), rows)


def _tick_rate(job: str, ticks: int) -> tuple[str, int, str, object, str]:
    options = f"--for {ticks * TICK_S} --record run.mcap --dashboard-port 0"
    with scratch_shell() as shell:
        with _emulated_run(shell, job, options) as run:
            host, token = _await_line(run, r"//(.+)/#token=(\w+)").groups()
            report, peak_mb, *_ = _watch(run, lambda: _view(host, token))
        ticks_s = [it.inputs.now_s for it in Reader(shell.folder / "run.mcap") if isinstance(it, Tick)]
    return job, len(ticks_s), f"{drift_ms(ticks_s, TICK_S):.1f}", report["overruns"], f"{peak_mb:.1f}"


def _write_config(shell: Shell, job: str, port: Callable[[], str]) -> None:
    config = wiring(job.split()[0]).emulated_example | CASES[job].keys
    config |= {"flash": "robot.flash", "learning": {"save_every_s": SAVE_EVERY_S}}
    for section in config.keys() & {"robot", "camera", "lidar"}:
        config[section] = config[section] | {"port": port()}
    (shell.folder / "robot.toml").write_text(tomli_w.dumps(config))


def _first_byte_s(shell: Shell, job: str) -> float:
    masters = []
    with contextlib.ExitStack() as stack:

        def port() -> str:
            master, slave = os.openpty()
            for descriptor in (master, slave):
                stack.callback(os.close, descriptor)
            tty.setraw(slave)
            masters.append(master)
            return os.ttyname(slave)

        _write_config(shell, job, port)
        began_s = time.perf_counter()
        with shell.start("run robot.toml") as run:
            while not select.select(masters, [], [], 1.0)[0] and run.poll() is None:
                continue
            if run.poll():
                finish(run)
            return time.perf_counter() - began_s


@contextlib.contextmanager
def _emulated_run(shell: Shell, job: str, options: str) -> Iterator["subprocess.Popen[str]"]:
    numbers = itertools.count()
    _write_config(shell, job, lambda: f"never-opened-{next(numbers)}")
    with shell.start("emulate robot.toml") as emulator:
        _await_line(emulator, "Ready")
        with shell.start(f"run robot.emulated.toml {CASES[job].work} {options} --json") as run:
            yield run


def _await_line(process: "subprocess.Popen[str]", pattern: str) -> re.Match[str]:
    line = ""
    for line in process.stderr or ():
        if found := re.search(pattern, line):
            return found
    raise Unfinished(f"A command of the benchmark did not start. {line.strip()}")


def _watch(run: "subprocess.Popen[str]", look: Callable[[], None] = lambda: None) -> Watched:
    """Until it ends. The peak that the kernel reports afterwards would be that of this, its parent."""
    peak_mb = children_mb = 0.0
    spent_s = []
    while run.poll() is None:
        with contextlib.suppress(OSError):  # it is just ending
            peak_mb = max(peak_mb, memory_mb(f"/proc/{run.pid}/status", "VmHWM"))
            spent_s.append((time.monotonic(), cpu_s(run.pid)))
            lists = Path(f"/proc/{run.pid}/task").glob("*/children")
            files = [f"/proc/{pid}/smaps_rollup" for it in lists for pid in it.read_text().split()]
            children_mb = sum(memory_mb(it, "Private_Clean", "Private_Dirty") for it in files) or children_mb
        look()
        time.sleep(LOOK_EVERY_S)
    (from_s, before_s), (to_s, after_s) = spent_s[len(spent_s) // 2], spent_s[len(spent_s) * 9 // 10]
    return Watched(
        json.loads(finish(run)), peak_mb, (after_s - before_s) / max(to_s - from_s, 1e-9), children_mb
    )


def _view(host: str, token: str) -> None:
    connection = http.client.HTTPConnection(host, timeout=10)
    with contextlib.closing(connection), contextlib.suppress(ConnectionError):  # the run has just ended
        connection.request("GET", "/api/status", headers={"Authorization": f"Bearer {token}"})
        connection.getresponse().read()
