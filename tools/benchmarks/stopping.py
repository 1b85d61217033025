"""Time from a failure until an emulated robot's wheels and brushes have no power, with real processes."""

import contextlib
import functools
import os
import random
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.process import BaseProcess
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import numpy as np
import tomli_w

from trundle.controller.command import Command, Limits
from trundle.controller.core.mission import Progress, Senses
from trundle.controller.missions.navigate.mission import Navigate
from trundle.controller.missions.orders import Goto
from trundle.hal.interfaces import Drive
from trundle.sim.emulators.wire import STEP_S, Emulator
from trundle.sim.simulator import Simulator
from trundle.tools.benchmarks import Figures
from trundle.tools.bringup.emulate import emulators
from trundle.tools.config_file import load_config
from trundle.tools.hil.cables import EmulatedCable
from trundle.tools.missions import wiring
from trundle.tools.running.forks import FORK, forked_run

_WHEELS = {"wheel_base_m": 0.2, "counts_per_m": 9400}
ROBOTS: dict[str, dict[str, Any]] = {"arduino-bridge": _WHEELS, "link": _WHEELS, "roomba": {}}
PROMISES_S = {
    "exception": 0.15,
    "SIGINT": 0.15,
    "SIGTERM": 0.15,
    "SIGHUP": 0.15,
    "SIGKILL": 0.5,
    "SIGSTOP": 0.5,
    "silent robot": Limits.robot_stale_s + 0.15,
    "silent camera": Limits.camera_stale_s + 0.15,
}
AT_ONCE = 3
QUIET_S = 0.1  # without power, to count as stopped
GIVE_UP_S = 10.0


def measure(quick: bool) -> Iterator[Figures]:
    tries = 1 if quick else 100
    cases = [(driver, failure) for driver in ROBOTS for failure in PROMISES_S]
    with tempfile.TemporaryDirectory(prefix="trundle-") as folder, ProcessPoolExecutor(AT_ONCE, FORK) as pool:
        times_s = list(pool.map(functools.partial(_time_to_stop_s, Path(folder)), cases * tries))
    rows = []
    for at, (driver, failure) in enumerate(cases):
        own_s, promise_s = times_s[at :: len(cases)], PROMISES_S[failure]
        kept = f"{sum(it <= promise_s for it in own_s)} of {tries}"
        rows.append(
            [driver, failure, *(f"{1000 * it:.0f}" for it in (median(own_s), max(own_s), promise_s)), kept]
        )
    yield Figures("Time to stop", ["Driver", "Failure", "Median ms", "Worst ms", "Promise ms", "Kept"], rows)


class _Stand(Simulator):
    """Emulated devices on pseudo-terminals, and a note of when the robot last had power."""

    def __init__(self, config_path: Path) -> None:
        config = load_config(config_path)
        rig = wiring(config.job).emulated_rig(config, rng := np.random.default_rng(0))
        super().__init__(rng, room=rig.room, camera=rig.camera)
        self.powered_s, self._powered = 0.0, False
        self.cables = {
            name: EmulatedCable(functools.partial(_already_booted, device), config_path.with_name(name))
            for name, device in emulators(config, self).items()
        }

    def move(self, speed_m_s: float, turn_rad_s: float, elapsed_s: float) -> tuple[float, float]:
        powered = bool(speed_m_s or turn_rad_s or self.cables["robot"].brushing)
        if powered or self._powered:  # up to the first step that is seen to have none
            self.powered_s = time.monotonic()
        self._powered = powered
        return super().move(speed_m_s, turn_rad_s, elapsed_s)

    def serve_until(self, done: Callable[[float], bool]) -> None:
        end_s = time.monotonic() + GIVE_UP_S
        while (now_s := time.monotonic()) < end_s:
            for cable in self.cables.values():
                cable.terminal.serve(now_s)
            if done(now_s):
                return
            time.sleep(STEP_S)

    def close(self) -> None:
        for cable in self.cables.values():
            cable.terminal.close()


def _already_booted(device: Emulator) -> Emulator:
    """A board that restarts when its port is opened would add a second to every try."""
    mock.patch.object(device, "port_opened").start()
    return device


def _time_to_stop_s(scratch: Path, case: tuple[str, str]) -> float:
    driver, failure = case
    config_path = scratch / str(os.getpid()) / "robot.toml"
    config_path.parent.mkdir(exist_ok=True)
    robot, camera = {"driver": driver, "port": "robot"}, {"driver": "pixy2", "port": "camera"}
    config = {"job": "navigate", "flash": "robot.flash", "robot": robot | ROBOTS[driver], "camera": camera}
    config_path.write_text(tomli_w.dumps(config))
    for _ in range(3):
        with (
            contextlib.closing(_Stand(config_path)) as stand,
            forked_run(config_path, [Goto("the benchmark", (158, 104))], _drive_on) as process,
        ):
            if (stop_s := _strike(stand, process, failure)) is not None:
                return stop_s
    raise RuntimeError(f"The emulated {driver} robot does not move.")


def _strike(stand: _Stand, process: BaseProcess, failure: str) -> float | None:
    """None if the robot was not moving when the moment came, so that there was nothing to stop."""
    assert process.pid
    stand.serve_until(lambda _: stand.powered_s > 0 or not process.is_alive())
    moment_s = time.monotonic() + random.uniform(0.08, 0.12)  # anywhere in a tick
    stand.serve_until(lambda now_s: now_s >= moment_s)
    struck_s = time.monotonic()
    if struck_s - stand.powered_s > QUIET_S / 2 or not process.is_alive():
        return None
    if failure.startswith("silent"):
        stand.cables[failure.split()[1]].disturb(drop=1.0, towards="host")
    else:
        os.kill(process.pid, signal.SIGUSR1 if failure == "exception" else signal.Signals[failure])
    stand.serve_until(lambda now_s: now_s - max(struck_s, stand.powered_s) > QUIET_S)
    os.kill(process.pid, signal.SIGCONT)  # any motion after a thaw counts as not having stopped
    stand.serve_until(lambda _: not process.is_alive())
    ended_s = time.monotonic()
    stand.serve_until(lambda now_s: now_s - ended_s > QUIET_S / 2)
    return max(0.0, stand.powered_s - struck_s)


def _drive_on() -> None:
    """The job never stops by itself, and raises an exception inside the next tick after SIGUSR1."""
    broken: list[int] = []
    signal.signal(signal.SIGUSR1, lambda number, _: broken.append(number))

    def step(job: Navigate, senses: Senses) -> Progress:
        if broken:
            raise RuntimeError("a bug")
        return Progress(Command(Drive(0.3, 0.2, brushes=True), "the benchmark", senses.now_s))

    mock.patch.object(Navigate, "step", step).start()
