"""A whole controller through its real drivers, against the emulators, in virtual time."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from trundle.controller.core.loop import TICK_S, Loop
from trundle.controller.core.orders import Order
from trundle.controller.core.states import State
from trundle.controller.store.policy import Policy
from trundle.hal.interfaces import Clock
from trundle.hal.port import Port
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.wire import WirePort
from trundle.tools.assembly import make_controller
from trundle.tools.bringup.emulate import emulators
from trundle.tools.config_file import parse_config
from trundle.tools.missions import order_kinds, wiring
from trundle.tools.running.devices import open_devices

BRIDGE = {"driver": "arduino-bridge", "port": "robot", "wheel_base_m": 0.2}
ROBOTS: dict[str, dict[str, Any]] = {
    "arduino-bridge": BRIDGE | {"counts_per_m": 9400},
    "arduino-bridge, open loop": BRIDGE,
    "link": BRIDGE | {"driver": "link", "counts_per_m": 9400},
    "roomba": {"driver": "roomba", "port": "robot"},
}
RANGER = ROBOTS["arduino-bridge"] | {"bump_pins": [4, 7], "range_pins": [14, 15, 16], "range_inset_m": 0.1}
CAMERAS = ("pixy2", "link")


def order_of(verb: str, point_px: tuple[float, float] | None = None) -> Order:
    kind: Any = order_kinds()[verb]
    order: Order = kind("the test", point_px) if point_px else kind("the test")
    return order


class Wired:
    """The config's ports are named "robot" and "camera"."""

    def __init__(self, data: dict[str, Any], seed: int = 0, clock: Clock | None = None) -> None:
        self.config = config = parse_config({"flash": "robot.flash"} | data, Path("robot.toml"))
        self.clock, self._rng = clock or VirtualClock(), np.random.default_rng(seed)
        self.rig: Any = wiring(config.job).emulated_rig(config, self._rng)
        self._plug_in(seed)
        self.stack = contextlib.ExitStack()
        self.launch(wiring(config.job).factory_policy(config), {})

    def _plug_in(self, seed: int) -> None:
        self.devices: dict[str, Any] = emulators(self.config, self.rig)
        self.ports = {name: WirePort(name, it, self.clock, seed) for name, it in self.devices.items()}

    def make_port(self, name: str, baud: int) -> Port:
        return self.ports[Path(name).name]

    def launch(self, policy: Policy, site: dict[str, Any]) -> None:
        """As a new process does. The devices and their world go on."""
        self.stack.close()
        devices = open_devices(self.config, self._rng, self.make_port)
        self.controller = make_controller(self.config, policy, site, int(self._rng.integers(2**63)))
        self.job: Any = self.controller.mission
        self.loop = Loop(self.controller, *self.stack.enter_context(devices), self.clock)

    def step(self, *orders: Order) -> list[str | None]:
        """Returns their refusals."""
        return self.loop.step(orders)[1].refusals

    def order(self, verb: str, point_px: tuple[float, float] | None = None) -> str | None:
        return self.step(order_of(verb, point_px))[-1]

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / TICK_S)):
            self.step()

    def leave(self, state: State, limit_s: float) -> None:
        """Tick for as long as it is in that state, and does not wait for a person."""
        end_s = self.clock.now_s() + limit_s
        while self.controller.state is state and self.clock.now_s() < end_s and not self.asks:
            self.step()

    def go(self, target_px: tuple[float, float]) -> str | None:
        """Returns why it did not get there, if it did not."""
        if refusal := self.order("goto", target_px):
            return refusal
        self.leave(State.RUNNING, 300)
        return self.controller.fault or self.controller.failure or self.controller.waiting

    @property
    def asks(self) -> bool:
        return "confirm" in (self.controller.waiting or "")
