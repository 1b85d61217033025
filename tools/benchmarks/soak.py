"""A million ticks of each job through each real driver, on cables that keep failing, in virtual time."""

import random
import resource
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from trundle.controller.core.controller import Inputs, Outputs
from trundle.controller.core.loop import Loop
from trundle.controller.core.orders import Order, Reset, Start
from trundle.controller.core.states import State
from trundle.controller.missions.orders import Goto
from trundle.hal.interfaces import STOP
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.wire import WirePort
from trundle.tools.assembly import make_controller
from trundle.tools.benchmarks import Figures
from trundle.tools.bringup.emulate import emulators
from trundle.tools.config_file import parse_config
from trundle.tools.hil.catalogue import BUILT_IN, Backend
from trundle.tools.missions import wiring
from trundle.tools.recording.recorder import Recorder
from trundle.tools.running.devices import open_devices
from trundle.tools.running.forks import FORK

BENCHES = {
    backend.label: backend
    for backend in BUILT_IN
    if backend.label in ("arduino-pixy2", "link-navigate", "roomba", "link-sweep")
}
TROUBLE_EVERY_TICKS = 500  # on average, in a bad spell
SPELL_TICKS = 50_000  # bad and calm by turns, or no sweep would ever reach its end
ORDER_EVERY_TICKS = 25
STUCK_TICKS = 3000  # without motion, after which someone would put the robot back


def measure(quick: bool) -> Iterator[Figures]:
    rows = []
    for bench in BENCHES:
        with ProcessPoolExecutor(1, FORK) as pool:  # so that memory is its own
            rows.append(pool.submit(soak, bench, 10_000 if quick else 1_000_000).result())
    yield Figures("A long run on faulty cables", list(rows[0]), [list(row.values()) for row in rows])


def soak(bench: str, ticks: int) -> dict[str, Any]:
    """A crash is an exception out of here."""
    with tempfile.TemporaryDirectory(prefix="trundle-") as folder:
        run = _Run(BENCHES[bench], Path(folder))
        peaks_mb = []
        with open_devices(run.config, run.world_rng, lambda path, _: run.ports[Path(path).name]) as devices:
            loop = Loop(run.controller, *devices, run.clock)
            for tick in range(ticks):
                run.make_trouble(tick)
                run.check(tick, *loop.step(run.orders() if tick % ORDER_EVERY_TICKS == 0 else ()))
                if tick + 1 in (ticks // 10, ticks // 2, ticks):
                    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
                    peaks_mb.append(f"{peak / (1e6 if sys.platform == 'darwin' else 1e3):.1f}")
        run.recorder.close()
    return {
        "Job": run.config.job,
        "Drivers": ", ".join(keys.driver for keys in (run.config.robot, run.config.camera) if keys),
        "Ticks": ticks,
        **{
            name: run.counts[name]
            for name in ("Moving", "Troubles", "Faults", "Jobs done", "Outside the gate")
        },
        "Peak MB at 10%, 50%, 100%": ", ".join(peaks_mb),
    }


class _Run:
    def __init__(self, backend: Backend, folder: Path) -> None:
        assert isinstance(backend.config, dict)
        data = {"flash": "robot.flash", **backend.config}
        self.config = parse_config(data, folder / "robot.toml")
        job = self.config.job
        policy = wiring(job).factory_policy(self.config)
        self.controller = make_controller(self.config, policy, {}, 0)
        self.recorder = Recorder(self.controller, data, {}, policy, 0, folder / "robot.fault.mcap")
        self.clock, self.world_rng, self._rng = VirtualClock(), np.random.default_rng(0), random.Random(0)
        self._rig = wiring(job).emulated_rig(self.config, self.world_rng)
        self.ports = {
            name: WirePort(name, it, self.clock) for name, it in emulators(self.config, self._rig).items()
        }
        self.counts: Counter[str] = Counter()
        self._state = self.controller.state
        self._mend_at = self._moved_at = 0

    def orders(self) -> list[Order]:
        if self.controller.state is State.FAULT:
            return [Reset("the benchmark")]
        if self.controller.state is not State.IDLE:
            return []
        target_px = self._rng.uniform(30, 286), self._rng.uniform(30, 178)
        return [Goto("the benchmark", target_px) if self.config.camera else Start("the benchmark")]

    def make_trouble(self, tick: int) -> None:
        rng = self._rng
        if tick == self._mend_at:
            for port in self.ports.values():
                port.plug_in()
                port.wire.disturb()
                port.wire.disturb(drop=1e-4, flip=1e-4, towards="host")  # never quite sound
        if tick - self._moved_at > STUCK_TICKS:
            self._moved_at, self._rig = (
                tick,
                wiring(self.config.job).emulated_rig(self.config, self.world_rng),
            )
            for name, device in emulators(self.config, self._rig).items():
                self.ports[name].wire.reset(device)
        if tick // SPELL_TICKS % 2 == 0 and tick > self._mend_at and rng.random() < 1 / TROUBLE_EVERY_TICKS:
            self._mend_at = tick + rng.randint(1, 50)
            self.counts["Troubles"] += 1
            port = rng.choice(list(self.ports.values()))
            rng.choice(
                [
                    lambda: port.wire.disturb(drop=0.02),
                    lambda: port.wire.disturb(flip=0.02),
                    lambda: port.wire.disturb(drop=1.0),
                    lambda: port.wire.disturb(late_s=rng.uniform(0.02, 0.4)),
                    lambda: port.wire.stray(),
                    lambda: port.wire.stray(rng.randbytes(100)),
                    lambda: port.wire.reset(emulators(self.config, self._rig)[port.name]),
                    port.unplug,
                ]
            )()

    def check(self, tick: int, inputs: Inputs, outputs: Outputs) -> None:
        self.recorder.after_tick(inputs, outputs)
        if tick % ORDER_EVERY_TICKS == 0:
            self.recorder.catch_up()
        drive, state, limits = outputs.drive, self.controller.state, self.config.limits
        if drive != STOP:
            within = abs(drive.speed_m_s) <= limits.speed_m_s and abs(drive.turn_rad_s) <= limits.turn_rad_s
            self.counts["Outside the gate"] += not (within and state in (State.RUNNING, State.DOCKING))
        if drive.speed_m_s or drive.turn_rad_s or drive.dock:
            self._moved_at = tick
            self.counts["Moving"] += 1
        self.counts["Faults"] += state is State.FAULT and self._state is not State.FAULT
        self.counts["Jobs done"] += outputs.progress.finished and not outputs.progress.failure
        self._state = state
