"""Recorded runs in virtual time."""

import tomllib

import numpy as np

from tests.bench import SIMULATED
from trundle.controller.core.loop import Loop
from trundle.controller.core.orders import Start
from trundle.controller.core.states import State
from trundle.controller.missions.navigate.orders import Goto
from trundle.sim.clock import VirtualClock
from trundle.tools.assembly import make_controller
from trundle.tools.config_file import parse_config
from trundle.tools.missions import wiring
from trundle.tools.recording.recorder import Recorder, Tape

CONFIGS = {"navigate": SIMULATED, "sweep": 'job = "sweep"\nflash = "robot.flash"\n[robot]\ndriver = "sim"\n'}
TARGETS = [(420.0, 240.0), (320.0, 380.0), (200.0, 240.0), (320.0, 120.0)]


class Taped:
    def __init__(self, folder, job="navigate", limit_bytes=10**9, site=None, data=None):
        data = data or tomllib.loads(CONFIGS[job])
        config = parse_config(tomllib.loads(CONFIGS[job]), folder / "robot.toml")
        policy, site = wiring(job).factory_policy(config), site or {}
        self.path, self.fault_path = folder / "run.mcap", folder / "robot.fault.mcap"
        self.controller = make_controller(config, policy, site, 7)
        self.job = self.controller.mission
        tape = Tape(self.path, limit_bytes)
        self.recorder = Recorder(self.controller, data, site, policy, 7, self.fault_path, tape)
        self.recorder.begin()
        devices = wiring(job).simulated_devices(config, np.random.default_rng(0))
        self.loop = Loop(self.controller, *devices, VirtualClock())
        self._job_name, self._trips = job, 0

    def work(self, ticks):
        for _ in range(ticks):
            orders = [self._next_order()] if self.controller.state is State.IDLE else []
            self.recorder.after_tick(*self.loop.step(orders))
            if self.loop.ticks % 50 == 0:
                self.recorder.catch_up()
        return self

    def fail(self, error):
        self.loop._errors.append(error)
        return self.work(1)

    def close(self):
        assert self.recorder.close() is None
        return self

    @property
    def table_sha256(self):
        return self.job.snapshot()[0].table_sha256()

    def _next_order(self):
        self._trips += 1
        if self._job_name == "sweep":
            return Start("the test")
        return Goto("the test", TARGETS[self._trips % len(TARGETS)])
