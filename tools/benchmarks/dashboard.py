"""What the dashboard costs a simulated robot's controller, and how soon it confirms a stop.

Run as a module, it is that controller.
"""

import contextlib
import copy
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
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from trundle.controller.locate.wall_map import MAX_TRACK
from trundle.controller.missions.sweep.mission import Sweep
from trundle.controller.world.floor_grid import cell_of
from trundle.sim.network.building import Building
from trundle.sim.network.installation import Installation
from trundle.tools.benchmarks import Figures, cpu_s, spread
from trundle.tools.config_file import parse_config
from trundle.tools.dashboard.floor import describe_floor
from trundle.tools.dashboard.latest import MAX_TRAIL_POINTS, Latest
from trundle.tools.dashboard.launch import reserve
from trundle.tools.dashboard.messages import News, Setup
from trundle.tools.labs.wired import order_of
from trundle.tools.running import channel
from trundle.tools.running.run import run
from trundle.tools.running.runner import Watched
from trundle.tools.store.policies import factory_policy
from trundle.tools.sweep.wiring import Wiring

CONFIG = 'job = "sweep"\nflash = "robot.flash"\n[robot]\ndriver = "sim"\n[sweep]\nroom_m = 6.0\n'
POLLS_S = {
    "/api/status": 0.1,
    "/api/floor": 0.4,
    "/api/history": 0.5,
    "/api/learning": 1.5,
}  # the page's pauses
LARGEST_MAP_M = 48
STOPS = 20


class Case(NamedTuple):
    name: str
    viewers: int | None  # None: no dashboard
    map_m: int = 0  # 0: the robot's own map


CASES = (
    Case("no dashboard", None),
    Case("nobody looks", 0),
    Case("4 viewers", 4),
    Case("40 viewers", 40),
    Case("4 viewers of the largest map", 4, LARGEST_MAP_M),
    Case("40 viewers of the largest map", 40, LARGEST_MAP_M),
)


def measure(quick: bool) -> Iterator[Figures]:
    seconds = 2 if quick else 15
    rows = [[case.name, *_watch(case, seconds)] for case in (CASES[-1:] if quick else CASES)]
    columns = ["Controller CPU", "Server CPU", "Late ticks", "Answers a second", "Stop confirmed, ms"]
    yield Figures(f"Sweeping for {seconds} s", ["Case", *columns], rows)
    rows = [*map(_map_row, (5, LARGEST_MAP_M)), *map(_network_row, (3,) if quick else (3, 32, 256))]
    yield Figures("Large scenes", ["Scene", "Copy on the tick, ms", "In the server, ms", "Answer, kB"], rows)


def _mapped(side_m: int) -> Sweep:
    """A job with the longest path, and a speckled map, which is the hardest to compress."""
    rng, config = np.random.default_rng(0), parse_config(tomllib.loads(CONFIG), Path("robot.toml"))
    sweep = Wiring(config.job)
    job = sweep.make_mission(config, sweep.factory_policy(config), {}, rng)
    grid = job.sweeper.grid
    grid.extent.east = grid.extent.north = cell_of(side_m)
    grid.swept[:] = rng.random(grid.swept.shape) < 0.9
    job.clean = job.memory.begin(job.sweeper, (), docked=None, pose=None)
    localiser, path_m = job.clean.chart.localiser, rng.uniform(0, side_m, 2 * MAX_TRACK).view(complex)
    localiser.map.track.add(localiser.filter.poses, 0, path_m, 0 * path_m, 0, 0.0)
    return job


def _map_row(side_m: int) -> list[str]:
    job = _mapped(side_m)
    floor = job.scene()["floor"]
    return _scene_row(f"a map {side_m} m square", job.scene, lambda: describe_floor(floor, {}))


def _network_row(cameras: int) -> list[str]:
    """Each camera has watched the robot for long enough to fill its trail."""
    rng = np.random.default_rng(0)
    job = Installation(Building(cameras, rng), factory_policy("navigate"), rng).dispatcher
    latest, scenes = Latest(Setup(Path(), Path(), "navigate", "", lan=False)), job.scene()["cameras"]
    for name in scenes:
        for x_px, y_px in rng.uniform(0, 1000, (MAX_TRAIL_POINTS, 2)).tolist():
            latest.take(News(0.0, {}, {}, {"cameras": {name: {"sighting": {"x_px": x_px, "y_px": y_px}}}}))

    def serve() -> object:
        latest.take(News(0.0, {}, {}, {"cameras": scenes}))
        return latest.cameras

    return _scene_row(f"{cameras} cameras", job.scene, serve)


def _scene_row(name: str, take_copy: Callable[[], object], serve: Callable[[], object]) -> list[str]:
    def answer() -> bytes:
        return channel.to_json(serve())

    times_s = [
        timeit.repeat(work, timer=time.thread_time, repeat=9, number=1) for work in (take_copy, answer)
    ]
    return [name, *(f"{1000 * median(it):.2f}" for it in times_s), f"{len(answer()) / 1000:.0f}"]


def _watch(case: Case, seconds: float) -> list[str]:
    with (
        _controller(case) as (config, pids, address),
        ThreadPoolExecutor(len(POLLS_S) * (case.viewers or 1)) as pool,
    ):
        before, before_s = _order(config, "start"), np.array([cpu_s(pid) for pid in pids])
        done, began_s = threading.Event(), time.monotonic()
        polls = [pool.submit(_poll, address, path, done) for path in [*POLLS_S] * (case.viewers or 0)]
        try:
            time.sleep(seconds)
            after, after_s = _order(config, "status"), np.array([cpu_s(pid) for pid in pids])
            stops_ms = [_stop_ms(config, address) for _ in range(STOPS)] if address else []
        finally:
            done.set()
        rate_hz = sum(it.result() for it in polls) / (time.monotonic() - began_s)
    shares = [*(f"{it:.1%}" for it in (after_s - before_s) / seconds), "-"]
    late = "{} of {}".format(*(after[key] - before[key] for key in ("overruns", "ticks")))
    return [*shares[:2], late, f"{rate_hz:.0f}", spread(stops_ms, ".0f") if stops_ms else "-"]


@contextlib.contextmanager
def _controller(case: Case) -> Iterator[tuple[Path, list[int], tuple[str, ...]]]:
    """Its config, its process and the server's, and the server's host and token."""
    with tempfile.TemporaryDirectory(prefix="trundle-") as folder:
        config = Path(folder, "robot.toml")
        config.write_text(CONFIG)
        plain = case.viewers is None
        module = ["trundle.tools", "run", str(config)] if plain else [__name__, str(config), str(case.map_m)]
        environment = {key: value for key, value in os.environ.items() if key != "TRUNDLE_TOKEN"}
        with subprocess.Popen(
            [sys.executable, "-m", *module],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            env=environment,
        ) as process:
            try:
                assert process.stderr
                found = re.search(r"//(.+)/#token=(\w+)", process.stderr.readline())
                time.sleep(3)  # for the server to load
                children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
                yield config, [process.pid, *map(int, children)], found.groups() if found else ()
            finally:
                process.terminate()


def _run_with_dashboard(config: Path, map_m: int) -> None:
    """A large map takes hours to sweep, so the dashboard is shown another job's while this one sweeps."""
    with reserve(False, 0) as dashboard:

        def onlooker(watched: Watched) -> Any:
            if map_m:
                watched = watched._replace(controller=copy.copy(watched.controller))
                watched.controller.mission = _mapped(map_m)
            return dashboard(watched)

        run(config, [], onlookers=[onlooker])


def _order(config: Path, verb: Any) -> dict[str, Any]:
    return channel.send(config, order_of(verb)).status


def _connect(address: tuple[str, ...]) -> "contextlib.closing[http.client.HTTPConnection]":
    return contextlib.closing(http.client.HTTPConnection(address[0], timeout=60))


def _request(connection: http.client.HTTPConnection, token: str, path: str, body: str | None = None) -> None:
    connection.request("POST" if body else "GET", path, body, {"Authorization": f"Bearer {token}"})
    response = connection.getresponse()
    answer = response.read()
    assert response.status == 200, answer


def _poll(address: tuple[str, ...], path: str, done: threading.Event) -> int:
    count = 0
    with _connect(address) as connection:
        while not done.wait(POLLS_S[path]):
            _request(connection, address[1], path)
            count += 1
    return count


def _stop_ms(config: Path, address: tuple[str, ...]) -> float:
    _order(config, "start")
    time.sleep(0.11)
    began_s = time.monotonic()
    with _connect(address) as connection:
        _request(connection, address[1], "/api/orders", json.dumps({"verb": "stop"}))
    return 1000 * (time.monotonic() - began_s)


if __name__ == "__main__":
    _run_with_dashboard(Path(sys.argv[1]), int(sys.argv[2]))
