"""Reading years of results through each front end, and what writing them costs the card."""

import logging
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w

from trundle.controller.core.work import DONE
from trundle.tools.benchmarks import Figures, cpu_s, processor_s
from trundle.tools.benchmarks.speed.shell import Shell, scratch_shell
from trundle.tools.client.client import link_to
from trundle.tools.labs.taped import CONFIGS, Taped
from trundle.tools.store.logbook import Logbook, Result, logbook_of, now
from trundle.tools.store.wear import DAY_S
from trundle.tools.sweep.history import Cleans, Record

TRIPS_A_DAY, REQUESTS = 100, 100


def measure(quick: bool) -> Iterator[Figures]:
    floor, rows = _swept_floor(500 if quick else 30_000), []
    for job, each_day in ("navigate", TRIPS_A_DAY), ("sweep", 1):
        for days in (2,) if quick else (1, 365, 3650):
            with scratch_shell() as shell:
                _live(job, shell.folder, floor, days * each_day, DAY_S / each_day)
                rows.append([job, days, *_read(job, shell)])
    columns = "Job", "Days", "Listed", "history, ms", "Client, ms", "HTTP, ms"
    yield Figures("Reading the history, in processor time", columns, rows)
    logging.disable(logging.WARNING)  # thousands of results are left out, on purpose
    rows, day_s = [], 60 if quick else DAY_S
    for job, every_s in ("navigate", DAY_S // TRIPS_A_DAY), ("navigate", 1), ("sweep", DAY_S), ("sweep", 10):
        with scratch_shell() as shell:
            before_bytes = _written_bytes()
            _live(job, shell.folder, floor, max(1, day_s // every_s), every_s, synced=True)
            rows.append([job, every_s, f"{(_written_bytes() - before_bytes) / 1e6:.2f}"])
    logging.disable(logging.NOTSET)
    yield Figures("Written in a virtual day", ("Job", "Seconds between results", "MB"), rows)


def _swept_floor(ticks: int) -> dict[str, Any]:
    with scratch_shell() as shell:
        taped = Taped(shell.folder, CONFIGS["sweep"] | {"sweep": {"home_m2": 60.0}})
        for _ in range(ticks):
            taped.step()
        taped.recorder.close()
    floor: dict[str, Any] = taped.controller.mission.scene()["floor"]
    return floor


def _live(
    job: str, folder: Path, floor: dict[str, Any], results: int, every_s: float, *, synced: bool = False
) -> None:
    """`synced` sends each write to the disk alone, which is the most that Linux could do."""
    logbook, cleans = Logbook(folder / "robot.flash"), Cleans(folder / "robot.flash")
    for number in range(results):
        if job == "sweep":
            cleans.add(Record(now(), DONE, None, 2400.0, 52.5, 0.97, 0, []), floor, number * every_s)
            logbook.add(Result(now(), "start", DONE, None, 2400.0, 0, []), number * every_s)
        else:
            logbook.add(Result(now(), "goto", DONE, None, 9.5, 1, [1.12]), number * every_s)
        if synced and not logbook.waiting:
            with logbook_of(folder / "robot.flash").open("ab") as file:
                os.fsync(file.fileno())


def _read(job: str, shell: Shell) -> list[object]:
    config = shell.folder / "robot.toml"
    config.write_text(tomli_w.dumps(CONFIGS[job] | {"flash": "robot.flash"}))
    command_s = processor_s(partial(shell.run, "history robot.toml"))
    client_s = processor_s(link_to(config).history)  # the first call, which reads the files
    with shell.start("run robot.toml --dashboard-port 0") as process:
        assert process.stderr
        link = link_to(next(filter(None, (re.match(r"Dashboard: (\S+)", it) for it in process.stderr)))[1])
        link.history()
        before_s = _children_s(process.pid)
        http_s = processor_s(lambda: [link.history() for _ in range(REQUESTS)])
        http_s = (http_s + _children_s(process.pid) - before_s) / REQUESTS
    return [len(link_to(config).history()[1]), *(f"{1e3 * it:.0f}" for it in (command_s, client_s, http_s))]


def _children_s(pid: int) -> float:
    """The dashboard's server is a child of the run."""
    return sum(cpu_s(int(it)) for it in Path(f"/proc/{pid}/task/{pid}/children").read_text().split())


def _written_bytes() -> int:
    """By Linux's count of what this process has sent to a disk."""
    return int(Path(f"/proc/{os.getpid()}/io").read_text().partition("\nwrite_bytes:")[2].split()[0])
