"""Several sweepers through their real drivers, against the emulators, in virtual time."""

import contextlib
import math
from pathlib import Path

import numpy as np
import pytest

from trundle.controller.core.loop import TeamLoop
from trundle.controller.core.orders import Reset, ShutDown, Start
from trundle.controller.core.states import BUSY, State
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.wire import WirePort
from trundle.tools.assembly import make_controller
from trundle.tools.bringup.emulate import team_emulators
from trundle.tools.config_file import parse_config
from trundle.tools.labs.wired import RANGER, ROBOTS
from trundle.tools.missions import wiring
from trundle.tools.running.devices import open_team
from trundle.tools.store.policies import factory_policy

ME, ROOMBA = "the test", ROBOTS["roomba"]


class WiredHall:
    """The Roomba ada, and bo, under a Pixy2."""

    def __init__(self, bo, room_m, seed=0):
        robots = [
            keys | {"name": name, "marker": marker, "port": f"robot-{name}"}
            for keys, name, marker in [(ROOMBA, "ada", "12"), (bo, "bo", "13")]
        ]
        data = {"job": "sweep", "flash": "hall.flash", "robot": robots, "sweep": {"room_m": room_m}}
        data["camera"] = {"driver": "pixy2", "port": "camera"}
        self._config, self._rng = parse_config(data, Path("hall.toml")), np.random.default_rng(seed)
        self.hall, self._clock = wiring("sweep").team_rig(self._config, self._rng), VirtualClock()
        self.devices = team_emulators(self._config, self.hall)
        self.ports = {name: WirePort(name, it, self._clock) for name, it in self.devices.items()}
        self.nearest_m, self.events, self._stack = np.inf, [], contextlib.ExitStack()
        self._launch({})

    def _launch(self, site):
        self.team = make_controller(self._config, factory_policy("sweep-roomba"), site, 0)
        opening = open_team(self._config, self._rng, lambda name, baud: self.ports[Path(name).name])
        self._loop = TeamLoop(self.team, *self._stack.enter_context(opening), self._clock)
        self.run(10, until=lambda: self.team.state is State.IDLE)

    def restart(self):
        self.step(ShutDown(ME))
        self._stack.close()
        self._launch(self.team.mission.snapshot()[1])

    def step(self, *orders):
        outputs = self._loop.step(orders)[1]
        self.events += outputs.events
        self.nearest_m = min(self.nearest_m, self.hall.nearest_m())
        return outputs.refusals

    def run(self, limit_s, until=None):
        until, end_s = until or (lambda: self.team.state not in BUSY), self._clock.now_s() + limit_s
        while not until() and self._clock.now_s() < end_s:
            self.step()

    def wait(self, for_s):
        self.run(for_s, until=lambda: False)

    def assert_swept(self):
        assert (self.team.state, self.team.fault, self.team.failure) == (State.IDLE, None, None)
        assert self.nearest_m > 0.36 and self.hall.coverage > 0.9
        assert self.team.mission.status().estimated_coverage == pytest.approx(self.hall.coverage, abs=0.06)


def test_a_wider_sweeper_does_the_walls_again_and_makes_way_for_a_roomba_to_dock():
    wired = WiredHall(RANGER, 2.4, seed=7)  # bo finishes right by ada's dock
    assert wired.step(Start(ME)) == [None]
    wired.run(400, until=lambda: wired.team.mission.members["bo"].clean.tally.done)
    bo, dock = wired.hall.worlds["13"].body, wired.hall.worlds["12"].dock
    assert math.dist((bo.x_m, bo.y_m), (dock.x_m, dock.y_m)) < 0.4
    wired.run(100)
    wired.assert_swept()
    assert wired.devices["robot-ada"].body.docked and wired.hall.coverage > 0.95


def test_two_roombas_finish_after_a_restart_a_lost_cable_and_a_charge():
    wired = WiredHall(ROOMBA, 2.6)
    wired.step(Start(ME))
    wired.run(10)
    wired.restart()
    wired.step(Start(ME))
    wired.run(25)

    wired.ports["robot-bo"].unplug()
    wired.wait(0.5)
    assert [it.state for it in wired.team.controllers.values()] == [State.RUNNING, State.FAULT]
    wired.ports["robot-bo"].plug_in()
    wired.wait(4)
    wired.step(Reset(ME))
    wired.wait(3)
    assert wired.step(Start(ME, robot="bo")) == [None]

    ada, body = wired.team.controllers["ada"], wired.devices["robot-ada"].body
    body.charge_mah = 0.15 * body.capacity_mah
    wired.run(120, until=lambda: ada.state is State.CHARGING)
    assert body.docked
    body.charge_mah = 0.9 * body.capacity_mah
    wired.run(400)
    wired.assert_swept()
    assert [it.outcome for it in wired.events] == ["stopped", "done"] and wired.team.status().docked
