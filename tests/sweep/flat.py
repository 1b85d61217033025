"""A flat of two rooms, with a Roomba on its dock in the first, on the runtime in virtual time."""

import cmath
import json
import math

import numpy as np
from PIL import Image

from trundle.controller.command import Limits
from trundle.controller.core.controller import Controller
from trundle.controller.core.loop import TICK_S, Loop
from trundle.controller.core.orders import ShutDown, Start
from trundle.controller.core.states import BUSY, State
from trundle.controller.missions.sweep.mission import Sweep
from trundle.controller.robot_spec import new_spec
from trundle.controller.world.home import HOME_KEY
from trundle.sim.body import place
from trundle.sim.clock import VirtualClock
from trundle.sim.hal import SimCamera, SimRobot
from trundle.sim.room.floor import BORDER, CELL_M, OPEN, SOLID, SWEPT, UNSWEPT, new_floor
from trundle.sim.room.world import new_world
from trundle.sim.sweep.outlook import Outlook
from trundle.sim.sweep.true_home import home_of
from trundle.tools.store.policies import factory_policy

DOCK_M = 0.27 + 1.0j  # from the flat's corner; the dock faces east, so the home's frame is not turned
CORNER_M = BORDER * CELL_M * (1 + 1j)
DOCKED = (CORNER_M + DOCK_M).real, (CORNER_M + DOCK_M).imag, math.pi
DOOR = slice(88, 92), slice(20, 52)


def two_rooms():
    """2.2 by 2.2 m with a cupboard, and 1.9 by 2.2 m with another."""
    kinds = np.zeros((168, 88), np.uint8)
    kinds[88:92], kinds[30:60, 70:], kinds[148:, :24] = SOLID, SOLID, SOLID
    kinds[DOOR] = OPEN
    return kinds


def planned():
    return {HOME_KEY: home_of(new_floor(two_rooms()), DOCKED, 0.175).store()}


def write_plan(folder):
    Image.fromarray(np.pad(254 * (two_rooms() == 0), 4).T[::-1].astype(np.uint8)).save(folder / "flat.pgm")
    (folder / "flat.yaml").write_text("image: flat.pgm\nresolution: 0.025\norigin: [0, 0, 0]\n")
    return folder / "flat.yaml"


def site_of(world):
    """Of a robot that has its world's plan, and stands on its dock."""
    body = world.body
    return {HOME_KEY: home_of(world.floor, (body.x_m, body.y_m, body.heading_rad), 0.175).store()}


class Flat:
    def __init__(self, site=None, kinds=None, odometry="gyro", zones=(), docked=DOCKED):
        self._rng, self._odometry, self._zones = np.random.default_rng(0), odometry, zones
        floor = new_floor(two_rooms() if kinds is None else kinds)
        self.world = new_world(floor, new_spec("roomba", odometry), docked, self._rng)
        self.world.dock.fitted = True
        self.outlook = Outlook(self.world, self._rng, troubled=odometry == "camera")
        self.simulator, self._clock = self.outlook.simulator(self.world, self._rng), VirtualClock()
        self.launch(site or {})

    def launch(self, site):
        spec, policy = new_spec("roomba", self._odometry), factory_policy("sweep-roomba")
        self.job = Sweep(policy, json.loads(json.dumps(site)), spec, self._rng, zones=self._zones)
        self.controller = Controller(self.job, Limits(), has_camera=spec.has_camera)
        camera = SimCamera(self.simulator) if spec.has_camera else None
        self.loop = Loop(self.controller, SimRobot(self.simulator), camera, self._clock)
        while self.controller.state is State.BOOTING:
            self.loop.step()

    def restart(self):
        self.loop.step([ShutDown("the test")])
        self.launch(self.site)

    @property
    def site(self):
        return self.job.snapshot()[1]

    @property
    def at_m(self):
        """In the home's frame."""
        return complex(self.world.body.x_m, self.world.body.y_m) - CORNER_M - DOCK_M

    def start(self, *rooms):
        return self.loop.step([Start("the test", rooms)])[1].refusals[0]

    def ticks(self, limit_s=1500):
        for _ in range(round(limit_s / TICK_S)):
            if self.controller.state not in BUSY:
                return
            yield self.loop.step()[1]

    def finish(self, limit_s=1500):
        for _ in self.ticks(limit_s):
            pass
        return self

    def carry(self, to_m, heading_rad):
        self.simulator.lifted = True
        self.loop.step()
        point_m = CORNER_M + DOCK_M + to_m
        place(self.world.body, point_m.real, point_m.imag, cmath.phase(cmath.rect(1, heading_rad)))
        self.world.score.painted_x_m, self.world.score.painted_y_m = point_m.real, point_m.imag
        self.simulator.lifted = False
        self.loop.step()

    def coverage(self, columns=slice(None)):
        dust = self.world.dust[BORDER:-BORDER][columns]
        return (dust == SWEPT).sum() / np.isin(dust, (SWEPT, UNSWEPT)).sum()

    @property
    def ended_well(self):
        status = self.controller.status()
        return (status.state, status.failure, status.docked) == ("idle", None, True)
