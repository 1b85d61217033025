"""What the dashboard costs a simulated robot's controller, and how soon it confirms a stop."""

import contextlib
import functools
import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import timeit
import tomllib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from trundle.controller.orders import Order
from trundle.controller.sweep.chart import cell_of
from trundle.controller.sweep.pose import Pose
from trundle.controller.sweep.track import MAX_POINTS
from trundle.tools.benchmarks import Table, spread
from trundle.tools.config import parse_config
from trundle.tools.running import channel
from trundle.tools.store.policies import factory_policy
from trundle.tools.sweep import kit

CONFIG = 'job = "sweep"\nflash = "robot.flash"\n[robot]\ndriver = "sim"\n[sweep]\nroom_m = 6.0\n'
CASES = {"no dashboard": None, "nobody looks": 0, "8 clients that never pause": 8}
STOPS = 20


def measure(quick: bool) -> Iterator[Table]:
    seconds = 3 if quick else 20
    rows = [[name, *_run(clients, seconds)] for name, clients in CASES.items()]
    columns = [
        "Case",
        "Controller CPU",
        "Late ticks",
        "Requests a second",
        "Stop confirmed, ms: median (range)",
    ]
    yield Table(f"Sweeping for {seconds} s", columns, rows)
    columns = ["Side, m", "Copy on the tick, ms", "Drawing in the server, ms"]
    yield Table("A map with the longest path: CPU time", columns, [_map_row(side_m) for side_m in (5, 48)])


def _map_row(side_m: int) -> list[object]:
    from trundle.tools.dashboard.floor import describe_floor

    rng, config = np.random.default_rng(0), parse_config(tomllib.loads(CONFIG), Path("robot.toml"))
    job = kit.make_job(config, factory_policy(kit.factory_name(config)), {}, rng)
    chart = job.sweeper.chart
    chart.extent.east = chart.extent.north = cell_of(side_m)
    chart.swept[:] = rng.random(chart.swept.shape) < 0.9
    for x_m, y_m in rng.uniform(0, side_m, (MAX_POINTS - 1, 2)):
        job.track.add(Pose(x_m, y_m))
    works = job.scene, functools.partial(describe_floor, job.scene()["floor"])
    times_s = [timeit.repeat(work, timer=time.thread_time, repeat=9, number=1) for work in works]
    return [side_m, *(f"{1000 * median(it):.2f}" for it in times_s)]


def _run(clients: int | None, seconds: float) -> list[str]:
    with _controller(clients is not None) as (config, pid, address), ThreadPoolExecutor(8) as pool:
        before, cpu_s = _order(config, "start"), _cpu_s(pid)
        done, began_s = threading.Event(), time.monotonic()
        asking = [pool.submit(_ask_until, address, done) for _ in range(clients or 0)]
        try:
            time.sleep(seconds)
            after, cpu_s = _order(config, "status"), _cpu_s(pid) - cpu_s
            stops_ms = [_stop_ms(config, address) for _ in range(STOPS)] if address else []
        finally:
            done.set()
        rate_hz = sum(it.result() for it in asking) / (time.monotonic() - began_s)
    late = "{} of {}".format(*(after[key] - before[key] for key in ("overruns", "ticks")))
    return [f"{cpu_s / seconds:.1%}", late, f"{rate_hz:.0f}", spread(stops_ms, ".0f") if stops_ms else "-"]


@contextlib.contextmanager
def _controller(dashboard: bool) -> Iterator[tuple[Path, int, tuple[str, ...]]]:
    with tempfile.TemporaryDirectory(prefix="trundle-") as folder:
        config = Path(folder, "robot.toml")
        config.write_text(CONFIG)
        command = [sys.executable, "-m", "trundle.tools", "run", str(config)]
        command += ["--dashboard-port", "0"] * dashboard
        environment = {key: value for key, value in os.environ.items() if key != "TRUNDLE_TOKEN"}
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=environment
        ) as process:
            try:
                assert process.stderr
                found = re.search(r"//(.+)/#token=(\w+)", process.stderr.readline())
                address = found.groups() if found else ()
                time.sleep(3)  # for the server to load
                yield config, process.pid, address
            finally:
                process.terminate()


def _order(config: Path, verb: Any) -> dict[str, Any]:
    return channel.send(config, Order(verb, "the benchmark")).status


def _request(address: tuple[str, ...], path: str, body: str | None = None) -> None:
    host, token = address
    with contextlib.closing(http.client.HTTPConnection(host, timeout=30)) as connection:
        connection.request("POST" if body else "GET", path, body, {"Authorization": f"Bearer {token}"})
        response = connection.getresponse()
        answer = response.read()
    assert response.status == 200, answer


def _ask_until(address: tuple[str, ...], done: threading.Event) -> int:
    count = 0
    while not done.is_set():
        _request(address, ("/api/status", "/api/floor", "/api/learning")[count % 3])
        count += 1
    return count


def _stop_ms(config: Path, address: tuple[str, ...]) -> float:
    _order(config, "start")
    time.sleep(0.11)
    began_s = time.monotonic()
    _request(address, "/api/orders", json.dumps({"verb": "stop"}))
    return 1000 * (time.monotonic() - began_s)


def _cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
