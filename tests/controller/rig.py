"""A controller tick by tick, on the readings that a test makes up, with a job that always wants to drive."""

import math

from trundle.controller.behaviours.dock import Docking
from trundle.controller.command import Command, Limits
from trundle.controller.core.controller import Controller, Inputs
from trundle.controller.core.loop import TICK_S
from trundle.controller.core.mission import Mission, Progress
from trundle.controller.missions.navigate.orders import ORDERS
from trundle.controller.missions.orders import Dock
from trundle.hal.interfaces import Drive, Frame, RobotReading
from trundle.tools.labs.wired import order_of

FULL_AHEAD = Drive(0.4, 0.0, brushes=True)


class Eager(Mission):
    name, orders = "eager", ORDERS

    def __init__(self):
        self.docking, self.wish, self.senses = None, FULL_AHEAD, None

    def sense(self, senses):
        self.senses = senses

    def accept(self, order):
        self.docking = Docking() if isinstance(order, Dock) else None

    def step(self, senses):
        return self.docking.step(senses) if self.docking else Progress(Command(self.wish, "it", math.inf))


class Rig:
    def __init__(self, **limits):
        self.controller = Controller(Eager(), Limits(**limits), has_camera=True)
        self.now_s = 0.0

    def tick(
        self,
        *verbs,
        robot=True,
        camera=True,
        errors=(),
        docked=False,
        elapsed_s=TICK_S,
        sighting=None,
        **fields,
    ):
        self.now_s += elapsed_s
        reading = RobotReading(self.now_s, docked=docked, **fields) if robot else None
        frame = Frame(self.now_s, 640, 480, sighting) if camera else None
        orders = [order_of(verb, (1.0, 1.0) if verb == "goto" else None) for verb in verbs]
        return self.controller.tick(Inputs(self.now_s, orders, reading, frame, errors))
