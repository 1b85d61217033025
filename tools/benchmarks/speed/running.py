"""`trundle run` in real time, through its serial drivers: its start, its memory and its tick rate."""

import contextlib
import http.client
import itertools
import json
import os
import select
import shutil
import subprocess
import time
import tty
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import tomli_w

from trundle.controller.core.loop import TICK_S
from trundle.tools.benchmarks import Figures, cpu_s
from trundle.tools.benchmarks.peers.asking import DONKEYCAR, MUSHROOM_RL, QUICK_SHARE, TICKS, ask
from trundle.tools.benchmarks.peers.theirs import drift_ms, memory_mb
from trundle.tools.benchmarks.speed.homes import IMAGE, LARGE_M2, PLAN, USUAL_M2, move_in
from trundle.tools.benchmarks.speed.shell import Shell, await_line, finish, scratch_shell
from trundle.tools.missions import wiring
from trundle.tools.recording.file import Reader
from trundle.tools.recording.messages import Tick

LOOK_EVERY_S = 0.1  # as the dashboard's page does
SAVE_EVERY_S = 1.0  # the shortest that a config allows
FILLED_S = 25.0  # by then the ticks that a run keeps for a fault have reached their most
STARTS = 21
OLDER_VARIABLE = "TRUNDLE_OLDER_SRC"  # the folder src of another release's checkout, to start beside this one


class Case(NamedTuple):
    work: str
    keys: dict[str, Any]
    target_mb: int


_HOME = {"sweep": {"map": PLAN}}  # and it is in flash too, as large as a home can be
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
    rows = [_tick_rate(job, ticks, quick) for job in CASES]
    name, figures = ask(DONKEYCAR, quick)
    if figures:
        rows.append((f"{name}, bare", figures["ticks"], f"{figures['drift_ms']:.1f}", "-", "-"))
    title = f"Tick rate at {1 / TICK_S:.0f} Hz, with saves, a recording and a viewer of the dashboard"
    yield Figures(title, ("Loop", "Ticks", "Drift (ms)", "Overruns", "Peak memory (MB)"), rows)


def _start_and_memory(quick: bool) -> Figures:
    rows: list[tuple[str, ...]] = []
    for job, case in CASES.items():
        with scratch_shell() as shell:
            _furnish(shell, job, quick)
            firsts_s = _first_bytes_s(shell, job, 1 if quick else STARTS)
            with _emulated_run(shell, job, f"--for {1 if quick else FILLED_S}") as run:
                _, peak_mb, load, guardian_mb = _watch(run)
        memory = f"{peak_mb:.1f}", str(case.target_mb), f"{guardian_mb:.1f}"
        rows.append((job, *firsts_s, f"{load:.1%}", *memory))
    for peer in (DONKEYCAR, MUSHROOM_RL):
        name, figures = ask(peer, quick)
        rows.append((name, "-", "-", "-", f"{figures['peak_mb']:.1f}" if figures else "-", "-", "-"))
    columns = "First byte (s)", "The older release's", "Of a core", "Peak memory (MB)", "Target"
    return Figures("`run` on serial ports", ("Program", *columns, "The guardian adds (MB)"), rows)


def _furnish(shell: Shell, job: str, quick: bool) -> None:
    if "sweep" in CASES[job].keys:
        move_in(shell, USUAL_M2 if quick else LARGE_M2)
        shutil.copy(shell.folder / IMAGE, shell.folder / "robot.emulated.flash")


def _first_bytes_s(shell: Shell, job: str, starts: int) -> tuple[str, str]:
    """This release and an older one, by turns. That has no map, and no lidar."""
    older, ours_s, theirs_s = os.environ.get(OLDER_VARIABLE), [], []
    for _ in range(starts):
        ours_s.append(_first_byte_s(shell, job, CASES[job].keys))
        if older and "lidar" not in CASES[job].keys:
            theirs_s.append(_first_byte_s(shell, job, {"flash": "older.flash"}, PYTHONPATH=older))
    return f"{median(ours_s):.3f}", f"{median(theirs_s):.3f}" if theirs_s else "-"


def _tick_rate(job: str, ticks: int, quick: bool) -> tuple[str, int, str, object, str]:
    options = f"--for {ticks * TICK_S} --record run.mcap --dashboard-port 0"
    with scratch_shell() as shell:
        _furnish(shell, job, quick)
        with _emulated_run(shell, job, options) as run:
            host, token = await_line(run, r"//(.+)/#token=(\w+)").groups()
            report, peak_mb, *_ = _watch(run, lambda: _view(host, token))
        ticks_s = [it.inputs.now_s for it in Reader(shell.folder / "run.mcap") if isinstance(it, Tick)]
    return job, len(ticks_s), f"{drift_ms(ticks_s, TICK_S):.1f}", report["overruns"], f"{peak_mb:.1f}"


def _write_config(shell: Shell, job: str, keys: dict[str, Any], port: Callable[[], str]) -> None:
    common: dict[str, Any] = {"flash": IMAGE, "learning": {"save_every_s": SAVE_EVERY_S}}
    config = wiring(job.split()[0]).emulated_example | common | keys
    for section in config.keys() & {"robot", "camera", "lidar"}:
        config[section] = config[section] | {"port": port()}
    (shell.folder / "robot.toml").write_text(tomli_w.dumps(config))


def _first_byte_s(shell: Shell, job: str, keys: dict[str, Any], **environment: str) -> float:
    masters = []
    with contextlib.ExitStack() as stack:

        def port() -> str:
            master, slave = os.openpty()
            for descriptor in (master, slave):
                stack.callback(os.close, descriptor)
            tty.setraw(slave)
            masters.append(master)
            return os.ttyname(slave)

        _write_config(shell, job, keys, port)
        began_s = time.perf_counter()
        with shell.start("run robot.toml", 0, **environment) as run:
            while not select.select(masters, [], [], 1.0)[0] and run.poll() is None:
                continue
            if run.poll():
                finish(run)
            return time.perf_counter() - began_s


@contextlib.contextmanager
def _emulated_run(shell: Shell, job: str, options: str) -> Iterator["subprocess.Popen[str]"]:
    numbers = itertools.count()
    _write_config(shell, job, CASES[job].keys, lambda: f"never-opened-{next(numbers)}")
    with shell.start("emulate robot.toml") as emulator:
        await_line(emulator, "Ready")
        with shell.start(f"run robot.emulated.toml {CASES[job].work} {options} --json") as run:
            yield run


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
    just_ended = ConnectionError, http.client.IncompleteRead
    with contextlib.closing(connection), contextlib.suppress(*just_ended):
        connection.request("GET", "/api/status", headers={"Authorization": f"Bearer {token}"})
        connection.getresponse().read()
