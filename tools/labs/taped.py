"""A simulated robot that is kept at work and recorded, in virtual time."""

import cmath
import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np

from trundle.controller.core.controller import Inputs, Outputs
from trundle.controller.core.loop import Loop, TeamLoop
from trundle.controller.core.orders import Order, Start
from trundle.controller.core.states import State
from trundle.controller.missions.orders import Goto
from trundle.sim.clock import VirtualClock
from trundle.sim.hal import SimRobot
from trundle.tools.assembly import make_controller
from trundle.tools.config_file import parse_config
from trundle.tools.missions import wiring
from trundle.tools.recording.recorder import WRITE_EVERY_TICKS, Recorder, Tape
from trundle.tools.team.example import NAMES

SIM = {"driver": "sim"}
SEED = 7
MIDDLE_PX, RING_PX = 320 + 240j, 140.0  # the targets lie on this circle
TURN_RAD = math.pi * (3 - math.sqrt(5))  # from one to the next, which never comes back to the same


def team_of(count: int) -> dict[str, Any]:
    robots = [SIM | {"name": name, "marker": name} for name in NAMES[:count]]
    return {"job": "navigate", "robot": robots, "camera": SIM}


CONFIGS: dict[str, dict[str, Any]] = {
    "navigate": {"job": "navigate", "robot": SIM, "camera": SIM},
    "sweep": {"job": "sweep", "robot": SIM},
    "lidar": {"job": "sweep", "robot": SIM, "lidar": {"driver": "ld06", "port": "unused"}},
    "team": team_of(2),
    "sweepers": team_of(2) | {"job": "sweep", "sweep": {"room_m": 3.0}},
}


class Taped:
    def __init__(
        self,
        folder: Path,
        data: dict[str, Any],
        limit_bytes: int = 10**12,
        site: dict[str, Any] | None = None,
        recorded: dict[str, Any] | None = None,
    ) -> None:
        """`data` is a config without its flash. The recorder is told that it is `recorded`, if given."""
        data, site, rng = data | {"flash": "robot.flash"}, site or {}, np.random.default_rng(0)
        config = parse_config(data, folder / "robot.toml")
        policy = wiring(config.job).factory_policy(config)
        self.path, self.fault_path = folder / "run.mcap", folder / "robot.fault.mcap"
        self.controller = make_controller(config, policy, site, SEED)
        tape = Tape(self.path, limit_bytes)
        self.recorder = Recorder(self.controller, recorded or data, site, policy, SEED, self.fault_path, tape)
        self.recorder.begin()
        if config.robots:
            arena = wiring(config.job).team_rig(config, rng)
            robots = {str(it.name): SimRobot(arena.simulators[str(it.marker)]) for it in config.robots}
            self.loop: Loop = TeamLoop(self.controller, robots, arena, VirtualClock())
        else:
            self.loop = Loop(
                self.controller, *wiring(config.job).simulated_devices(config, rng), VirtualClock()
            )
        self._names = [it.name for it in config.robots] or [None]
        self._sweeps, self._trips = config.job == "sweep", itertools.count()

    def step(self) -> tuple[Inputs, Outputs]:
        """One tick, which is left for the caller to record."""
        if self.loop.ticks % WRITE_EVERY_TICKS == 0:
            self.recorder.catch_up()
        idle = [it for it in self._names if self.controller.named(it).state is State.IDLE]
        return self.loop.step([*map(self._work_for, idle)])

    def _work_for(self, robot: str | None) -> Order:
        if self._sweeps:
            return Start("the lab")
        target_px = MIDDLE_PX + cmath.rect(RING_PX, TURN_RAD * next(self._trips))
        return Goto("the lab", (target_px.real, target_px.imag), robot=robot)
