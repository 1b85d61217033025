"""Driving to points in the home, one after another, with the brushes off."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from trundle.controller.behaviours.steer import steer
from trundle.controller.failure import Code, Failure
from trundle.controller.geometry import wrap
from trundle.controller.locate.pose import bearing_to
from trundle.controller.missions.orders import Goto
from trundle.controller.missions.sweep.clean import Clean
from trundle.controller.missions.sweep.modes import Cue, Mode, fire
from trundle.controller.raster import Patch, cells_of, grown
from trundle.controller.reflex.feel import halt
from trundle.controller.world.floor_grid import CELL_M, FENCE_M
from trundle.controller.world.home import Home
from trundle.controller.world.room_names import chosen_rooms, room_middle_m
from trundle.hal.errors import BadInput

MOST_TARGETS = 64
THERE_M, NEAR_M, FACING_RAD, CREEP_M_S = 0.03, 0.2, 0.03, 0.1
LAST_STRETCH_S, FINDING_S = 12.0, 180.0
NO_ROUTE = Failure(Code.UNREACHABLE, "There is no way to the target. Clear the way, or pick another.")
NOT_FOUND = Failure(Code.LOST, "The robot cannot find itself on its map. Carry it to its dock.")


class Target(NamedTuple):
    at_m: complex
    heading_rad: float | None


def target_of(order: Goto, home: Home | None, fences: list[Patch], radius_m: float) -> Target:
    """Raises BadInput."""
    if home is None:
        raise BadInput("The robot has no map to drive by. Clean the whole home once, or import a floor plan.")
    if order.point:
        at_m, name = complex(*order.point), "{:g},{:g}".format(*order.point)
    else:
        (name,) = chosen_rooms(home, [order.place or ""])
        at_m = room_middle_m(home, home.room_names()[name])
    cell = cells_of(np.array(at_m), CELL_M)
    if not Patch(*home.floor[:2], grown(home.floor.cells > 0)).at(cell):
        raise BadInput(f"{name} is not on the map's floor. Give metres from the dock, with x out of it.")
    if any(it.at(cell) > FENCE_M - radius_m for it in fences):
        raise BadInput(f"{name} is in a no-go zone, or too near to one. Pick another target.")
    return Target(at_m, None if order.heading_deg is None else math.radians(order.heading_deg))


class Errands:
    def __init__(self, clean: Clean, first: Target) -> None:
        self.targets, self._clean = deque([first]), clean
        self._lost_s = self._arriving_s = 0.0
        self._there = False
        clean.head_for(first.at_m)

    def step(self, elapsed_s: float) -> tuple[Failure | None] | None:
        """After the sweeper's tick. When a target ends, returns why it was not reached, if it was not."""
        clean, plan = self._clean, self._clean.sweeper.plan
        self._lost_s = self._lost_s + elapsed_s if clean.chart.adrift else 0.0
        if self._lost_s > FINDING_S:
            return self._next(NOT_FOUND)
        if clean.must_stand:
            return None
        if plan.mode == Mode.FEELING_HOME and not clean.chart.adrift:
            return self._next(NO_ROUTE)
        if plan.mode == Mode.IN_LANE:  # off the dock
            fire(plan, Cue.LEG_ENDED)
        return self._arrive(elapsed_s) if plan.mode == Mode.ARRIVED else None

    def drop(self, which: int) -> None:
        if which:
            del self.targets[which]
        else:
            self._next(None)

    def _arrive(self, elapsed_s: float) -> tuple[Failure | None] | None:
        sweeper, (at_m, heading_rad) = self._clean.sweeper, self.targets[0]
        pose, motion = sweeper.locator.pose, sweeper.reflex.motion
        away_m, self._arriving_s = abs(at_m - complex(pose.x_m, pose.y_m)), self._arriving_s + elapsed_s
        self._there |= away_m < THERE_M or sweeper.reflex.contact.touched or self._arriving_s > LAST_STRETCH_S
        off_rad = 0.0 if heading_rad is None else wrap(heading_rad - pose.heading_rad)
        if not self._there:
            steer(motion, sweeper.spec, bearing_to(pose, at_m.real, at_m.imag), CREEP_M_S)
        elif abs(off_rad) > FACING_RAD and self._arriving_s < 2 * LAST_STRETCH_S:
            steer(motion, sweeper.spec, off_rad, 0.0)
        else:
            return self._next(
                None
                if away_m + self._clean.chart.localiser.local_doubt_m < NEAR_M and abs(off_rad) <= FACING_RAD
                else NO_ROUTE
            )
        return None

    def _next(self, failure: Failure | None) -> tuple[Failure | None]:
        halt(self._clean.sweeper.reflex.motion)
        self.targets.popleft()
        self._arriving_s, self._there, self._clean.sweeper.reflex.contact.touched = 0.0, False, False
        if self.targets:
            self._clean.head_for(self.targets[0].at_m)
        return (failure,)
