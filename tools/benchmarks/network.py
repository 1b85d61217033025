"""Networks of cameras: simulated buildings, a new agent, and real processes over Zenoh on loopback."""

import contextlib
import math
import signal
import tempfile
import time
import timeit
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trundle.controller.core.controller import Inputs, Outputs
from trundle.controller.core.loop import TICK_S
from trundle.controller.core.orders import Order, Stop
from trundle.controller.missions.navigate.methods import JOB
from trundle.controller.missions.navigate.orders import Survey
from trundle.controller.missions.network.messages import ROBOT
from trundle.controller.missions.orders import Goto
from trundle.sim.motors import Motors
from trundle.sim.network.building import Building, Room
from trundle.sim.network.installation import Installation, Trip, summarise
from trundle.sim.wear import Wear
from trundle.tools.benchmarks import Figures, spread
from trundle.tools.errors import NoAnswer
from trundle.tools.labs.network import Lab
from trundle.tools.recording import checkpoint
from trundle.tools.running import channel
from trundle.tools.store.policies import factory_policy

BUILDINGS = {2: (10, 50), 8: (5, 70), 32: (2, 75)}  # by cameras: how many, and the trips in each
SPOILT = 0.2, 0.2  # the share lost, and the delay in seconds


class Outcome(NamedTuple):
    survey: Trip
    trips: list[Trip]
    messages_per_s: float  # sent and received by the busiest agent


def measure(quick: bool) -> Iterator[Figures]:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        yield buildings(pool, {2: (1, 3)} if quick else BUILDINGS)
        yield newcomers(pool, 1 if quick else 10, 1 if quick else 3)
    columns = "Cameras", "Tick, ms: median / p99", "Checkpoint, ms", "Mail, kB/s"
    yield Figures("The robot's node", columns, [_node_row(it) for it in ((3,) if quick else (3, 32, 256))])
    yield stopping(1 if quick else 5)


def buildings(pool: ProcessPoolExecutor, sizes: dict[int, tuple[int, int]]) -> Figures:
    rows = []
    for cameras, (count, trips) in sizes.items():
        outcomes = list(pool.map(_building, [cameras] * count, range(count), [trips] * count))
        report = summarise([trip for outcome in outcomes for trip in outcome.trips])
        rows.append(
            (
                cameras,
                f"{sum(not it.survey.failure for it in outcomes)} of {count}",
                f"{np.median([it.survey.seconds for it in outcomes]) / 60:.1f}",
                f"{round(report['success'] * report['trips'])} of {report['trips']}",
                report["collisions"] + sum(it.survey.collided for it in outcomes),
                f"{report['time_ratio']:.2f}",
                f"{max(it.messages_per_s for it in outcomes):.0f}",
            )
        )
    columns = (
        "Cameras",
        "Surveys",
        "Survey (min)",
        "Arrived",
        "Collisions",
        "Time ratio",
        "Busiest agent's messages/s",
    )
    return Figures("Trips between cameras", columns, rows)


def _building(cameras: int, seed: int, count: int) -> Outcome:
    rng = np.random.default_rng([cameras, seed])
    site = Installation(Building(cameras, rng), factory_policy(JOB), rng)
    survey = site.survey()
    trips = [site.go_anywhere_else()._replace(path=[]) for _ in range(count)]
    busiest = max(it.sent + it.received for name, it in site.sockets.items() if name != ROBOT)
    return Outcome(survey._replace(path=[]), trips, busiest / site.clock.now_s())


def newcomers(pool: ProcessPoolExecutor, seeds: int, trips: int) -> Figures:
    by_seed, rows = list(pool.map(newcomer, range(seeds), [trips] * seeds)), []
    for start in by_seed[0]:
        seconds = np.array(
            [[math.inf if it.failure else it.seconds for it in each[start]] for each in by_seed]
        )
        medians = np.median(seconds.cumsum(axis=1), axis=0)
        rows.append(
            (
                start,
                f"{np.isfinite(seconds).sum()} of {seconds.size}",
                f"{medians[0]:.1f}",
                f"{medians[-1]:.1f}",
            )
        )
    columns = "It begins with", "Arrived", "Seconds: the first trip", f"The first {trips}"
    return Figures(
        f"A new agent, and a robot with one wheel that gives half; medians of {seeds} seeds", columns, rows
    )


def newcomer(seed: int, count: int) -> dict[str, list[Trip]]:
    """The neighbour has driven this robot for six trips. Each kind of newcomer gets the same targets."""
    trips = {}
    for start, copies in (("what its neighbour knows", True), ("the factory policy", False)):
        rng = np.random.default_rng([seed, 1])
        site = Installation(Building(2, rng), factory_policy(JOB), rng)
        old, new = site.building.rooms
        targets = [_far_apart(site, room, number) for room, number in ((old, 6), (new, count))]
        del site.loops[new.name]
        site.simulator.motors = Motors(wear=Wear(seed % 2, share=0.5))
        start_m, end_m = old.doorways[0]
        for target in (*targets[0], (start_m + end_m) / 2 - 0.7j * (end_m - start_m) / abs(end_m - start_m)):
            site.go(old, target)
        site.add_agent(new, factory_policy(JOB), copies=copies)
        site.wait(5)
        site.go(new, site.at)  # commissions it
        trips[start] = [site.go(new, target)._replace(path=[]) for target in targets[1]]
    return trips


def _far_apart(site: Installation, room: Room, count: int) -> list[complex]:
    points = [sum(room.doorways[0]) / 2]
    while len(points) <= count:
        if abs((point := site.point_in(room)) - points[-1]) > 2.0:
            points.append(point)
    return points[1:]


def _node_row(cameras: int) -> tuple[object, ...]:
    """In the first half minute of a survey."""
    rng = np.random.default_rng([cameras, 0])
    site = Installation(Building(cameras, rng), factory_policy(JOB), rng)
    tick, costs_ms, mail_bytes = site.robot.tick, [], []

    def timed(inputs: Inputs) -> Outputs:
        began_s = time.thread_time()
        outputs = tick(inputs)
        costs_ms.append(1000 * (time.thread_time() - began_s))
        mail_bytes.append(sum(map(len, inputs.mail)))
        return outputs

    vars(site.robot)["tick"] = timed
    site.tick(Survey("the benchmark"))
    site.wait(30)
    del vars(site.robot)["tick"]
    copies_s = timeit.repeat(lambda: checkpoint.capture(site.robot), timer=time.thread_time, number=1)
    return (
        cameras,
        "{:.2f} / {:.2f}".format(*np.percentile(costs_ms, [50, 99])),
        f"{1000 * np.median(copies_s):.1f}",
        f"{np.mean(mail_bytes) / TICK_S / 1000:.0f}",
    )


def stopping(tries: int) -> Figures:
    rows = []
    for name, (loss, delay_s) in (("sound", (0.0, 0.0)), ("20% lost, 200 ms late", SPOILT)):
        with tempfile.TemporaryDirectory() as folder, Lab(Path(folder), ["hall"]).serving() as lab:
            lab.start(ROBOT, loss=loss, delay_s=delay_s)
            for number in (signal.SIGKILL, signal.SIGSTOP):
                times_ms = [1000 * _stop_s(lab, number, loss, delay_s) for _ in range(tries)]
                rows.append((name, number.name, tries, spread(times_ms, ".0f")))
    return Figures(
        "From the signal to the agent until the motors' power is cut",
        ("Network", "Signal", "Tries", "ms"),
        rows,
    )


def _stop_s(lab: Lab, number: signal.Signals, loss: float, delay_s: float) -> float:
    def order(it: Order) -> bool:
        with contextlib.suppress(NoAnswer):
            return channel.send(lab.config(ROBOT), it).refusal is None
        return False

    lab.start("hall", loss=loss, delay_s=delay_s)
    lab.until(lambda: lab.status("hall").get("connected") and "hall" in lab.status().get("seen_by", ()))
    x_px = 290.0 if lab.floor.truth()["position_px"][0] < 158 else 26.0
    lab.until(lambda: order(Goto("the benchmark", (x_px, 104.0), "hall")))
    lab.until(lambda: lab.floor.truth()["speed_m_s"] > 0.3, 0.005)
    agent = lab.processes["hall"]
    agent.send_signal(number)
    stop_s = lab.until(lambda: lab.board.pwm == (0, 0), 0.002)
    agent.kill()
    agent.wait()
    lab.until(lambda: order(Stop("the benchmark")))
    return stop_s
