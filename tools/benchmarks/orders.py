"""The front ends against a real run of a simulated robot: that `wait` is true, and how soon an order acts.

The run is in this process, so that its ticks can be watched. Another thread gives the orders.
"""

import contextlib
import json
import math
import os
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from trundle.controller.core.controller import Inputs, Outputs
from trundle.controller.core.orders import ShutDown
from trundle.tools.api import Client, connect
from trundle.tools.benchmarks import Figures, spread
from trundle.tools.client import TOKEN_VARIABLE
from trundle.tools.client.web import WebLink
from trundle.tools.config_file import load_config
from trundle.tools.dashboard.launch import reserve
from trundle.tools.labs.broker import MOSQUITTO, PASSWORD, USER, Listener, Mosquitto
from trundle.tools.labs.ports import free_port
from trundle.tools.missions import Watcher
from trundle.tools.mqtt.launch import PASSWORD_VARIABLE, prepare
from trundle.tools.running import channel
from trundle.tools.running.run import run
from trundle.tools.running.runner import Onlooker, Watched

DEVICE = 'driver = "sim"\nstale_s = 2\n'
CONFIG = f'job = "navigate"\nflash = "robot.flash"\n[robot]\n{DEVICE}[camera]\n{DEVICE}'
POINTS_PX = ((220, 160), (250, 130), (200, 120))


class _Watch:
    def __init__(self) -> None:
        self.ticks: list[tuple[float, bool, bool]] = []  # its start, an order in it, and the wheels driven
        self.ended: dict[int, tuple[int, Any]] = {}  # each piece of work's last tick, and the robot's pixel
        self.started = Future[None]()

    @contextlib.contextmanager
    def __call__(self, watched: Watched) -> Iterator[Watcher]:
        def watch(inputs: Inputs, outputs: Outputs) -> None:
            self.ticks.append((inputs.now_s, bool(inputs.orders), any(outputs.drive[:2])))
            for event in outputs.events:
                self.ended[event.work] = len(self.ticks), watched.status()["position_px"]

        self.started.set_result(None)
        yield watch


def measure(quick: bool) -> Iterator[Figures]:
    count, tries = (12, 2) if quick else (1000, 30)
    columns = ["Client", "Orders", "Returned early", "Furthest from its target, px"]
    yield Figures("Waiting", columns, _beside_a_run(lambda *given: _waits(count, *given), virtual_time=True))
    columns = ["Front end", "Order", "Taken in tick", "At the wheels in tick", "At the wheels, ms"]
    rows = _beside_a_run(lambda *given: _latencies(tries, *given), virtual_time=False)
    yield Figures(f"From the call to the wheels, {tries} times each", columns, rows)


def _waits(count: int, watch: _Watch, path: Path, url: str, port: int | None) -> Iterator[list[object]]:
    """In batches of 1 to 20, so that many pieces of work end before they are waited for."""
    rng = np.random.default_rng(0)
    for name, robot in (("by config", connect(path)), ("by address", connect(url))):
        waited: list[tuple[int, int, tuple[int, int]]] = []
        while (given := len(waited)) < count:
            points = [POINTS_PX[at % 3] for at in range(given, min(count, given + rng.choice([1, 1, 3, 20])))]
            for point, work in [(it, robot.goto(*it)) for it in points]:
                waited.append((work.wait(60).work, len(watch.ticks) + 1, point))  # with the tick under way
        robot.status()  # by when the last tick has been watched
        early = sum(work not in watch.ended or watch.ended[work][0] > tick for work, tick, _ in waited)
        off_px = max(math.dist(watch.ended[work][1], point) for work, _, point in waited)
        yield [name, count, early, f"{off_px:.1f}"]


def _latencies(tries: int, watch: _Watch, path: Path, url: str, port: int | None) -> Iterator[list[object]]:
    robot, web, rng = connect(path), WebLink(url), np.random.default_rng(0)
    fronts: dict[str, Callable[[str], object]] = {
        "client, by config": robot.order,
        "client, by address": connect(url).order,
        "the page's request": lambda verb: web.fetch(
            "POST", "/api/orders", json.dumps({"verb": verb}).encode()
        ),
    }
    with contextlib.ExitStack() as stack:
        if port:
            home = stack.enter_context(contextlib.closing(Listener(port)))
            fronts["MQTT"] = lambda verb: home.publish("trundle/bench/set/command", verb)
        robot.goto(*POINTS_PX[0]).wait(120)  # which learns the camera
        robot.patrol((420, 120), (200, 120))
        for name, give in fronts.items():
            timed = [
                _timed(watch, robot, give, verb, rng.uniform(0.4, 0.42))
                for verb in ("pause", "start") * tries
            ]
            for first, verb in enumerate(("pause", "start")):
                yield [name, verb, *(spread(it, ".0f") for it in zip(*timed[first::2], strict=True))]


def _timed(
    watch: _Watch, robot: Client, give: Callable[[str], object], verb: str, rest_s: float
) -> list[float]:
    """The first tick to begin after the call counts as 1."""
    time.sleep(rest_s)
    while verb == "pause" and not watch.ticks[-1][2]:
        time.sleep(rest_s)
    given_s = time.monotonic()
    give(verb)

    def since() -> list[tuple[float, bool, bool]]:
        return [it for it in watch.ticks[-500:] if it[0] >= given_s]

    while not (any(it[1] for it in since()) and since()[-1][2] == (verb == "start")):
        time.sleep(0.1)
    while verb == "pause" and not robot.status().stopped:
        time.sleep(0.1)
    ticks = since()
    taken = next(at for at, it in enumerate(ticks) if it[1])
    acted = next(at for at, it in enumerate(ticks) if at >= taken and it[2] == (verb == "start"))
    return [taken + 1, acted + 1, 1000 * (ticks[acted][0] - given_s)]


def _beside_a_run(script: Callable[..., Iterator[list[object]]], *, virtual_time: bool) -> list[list[object]]:
    watch, port, token, broker_port = _Watch(), free_port(), secrets.token_hex(12), None
    with contextlib.ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trundle-")), "robot.toml")
        path.write_text(CONFIG)
        stack.enter_context(mock.patch.dict(os.environ, {TOKEN_VARIABLE: token, PASSWORD_VARIABLE: PASSWORD}))
        onlookers: list[Onlooker] = [stack.enter_context(reserve(False, port)), watch]
        if MOSQUITTO and not virtual_time:
            broker_port = stack.enter_context(contextlib.closing(Mosquitto(path.parent))).port
            table = f'[mqtt]\nurl = "mqtt://127.0.0.1:{broker_port}"\nusername = "{USER}"\nname = "bench"\n'
            path.write_text(CONFIG + table)
        if keys := load_config(path).mqtt:
            onlookers.append(prepare(keys, path))

        def give_orders() -> list[list[object]]:
            watch.started.result(60)
            try:
                return list(script(watch, path, f"http://127.0.0.1:{port}", broker_port))
            finally:
                channel.send(path, ShutDown("the benchmark"))

        rows = stack.enter_context(ThreadPoolExecutor(1)).submit(give_orders)
        run(path, [], onlookers=onlookers, virtual_time=virtual_time)
        return rows.result()
