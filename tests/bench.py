"""Real drivers against emulators, in virtual time."""

import contextlib
import tomllib
from pathlib import Path

import numpy as np

from trundle.controller.core import Controller
from trundle.controller.loop import TICK_S, Loop
from trundle.controller.orders import Order
from trundle.controller.states import State
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.wire import WirePort
from trundle.tools.bringup.emulate import emulators
from trundle.tools.config import parse_config
from trundle.tools.jobs import kit
from trundle.tools.running.devices import open_devices
from trundle.tools.store.policies import factory_policy

NAVIGATE = """\
job = "navigate"
flash = "robot.flash"

[robot]
driver = "arduino-bridge"
port = "robot"
wheel_base_m = 0.20
counts_per_m = 9400

[camera]
driver = "pixy2"
port = "camera"
marker = "12"
"""
SIMULATED = NAVIGATE.replace('"arduino-bridge"', '"sim"').replace('"pixy2"', '"sim"')


class Bench:
    """A whole controller, wired from a config whose ports are named "robot" and "camera"."""

    def __init__(self, text=NAVIGATE, seed=0):
        config = parse_config(tomllib.loads(text), Path("robot.toml"))
        job_kit, rng = kit(config.job), np.random.default_rng(seed)
        self.clock = VirtualClock()
        self.rig = job_kit.emulated_rig(config, rng)
        self.devices = emulators(config, self.rig)
        self.ports = {name: WirePort(name, device, self.clock) for name, device in self.devices.items()}
        self.stack = contextlib.ExitStack()
        robot, camera = self.stack.enter_context(
            open_devices(config, rng, lambda path, baud: self.ports[Path(path).name])
        )
        self.job = job_kit.make_job(config, factory_policy(job_kit.factory_name(config)), {}, rng)
        self.controller = Controller(self.job, config.limits, has_camera=camera is not None)
        self.loop = Loop(self.controller, robot, camera, self.clock)

    def order(self, verb, point_px=None):
        """Returns the refusal, if any."""
        return self.loop.step([Order(verb, "the test", point_px)])[1].refusals[-1]

    def run(self, seconds):
        for _ in range(round(seconds / TICK_S)):
            self.loop.step()

    def until(self, condition, limit_s=60):
        """Returns the seconds that it took."""
        began_s = self.clock.now_s()
        while not condition():
            assert self.clock.now_s() - began_s < limit_s, self.controller.status()
            self.loop.step()
        return self.clock.now_s() - began_s

    def until_state(self, *states, limit_s=60):
        return self.until(lambda: self.controller.state in states, limit_s)

    def boot(self):
        self.until_state(State.IDLE)
        return self
