"""The sweep job: leave the dock, sweep until the floor is done or the battery is low, and ask to dock."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.random import Generator

from trundle.controller.gate import NO_COMMAND, Command
from trundle.controller.job import Progress, Senses
from trundle.controller.learning.settings import Use
from trundle.controller.orders import Order, Refused
from trundle.controller.reflex.headway import Probe
from trundle.controller.reflex.reflex import COMMAND_TTL_S, Reflex
from trundle.controller.store.policy import Policy
from trundle.controller.sweep.build import Build
from trundle.controller.sweep.chart import CELL_M, add_hazard
from trundle.controller.sweep.lcrs import drop_macro
from trundle.controller.sweep.locator import reckon
from trundle.controller.sweep.methods import JOB, new_sweeper
from trundle.controller.sweep.parts import DECIDING, DONE, RECALLING, Sweeper
from trundle.controller.sweep.passes import estimated_coverage, is_stuck
from trundle.controller.sweep.pose import steer
from trundle.controller.sweep.sweeper import JUMP_M, PAINT_M, is_wary, paint, sweep_tick
from trundle.controller.sweep.track import Track
from trundle.hal.interfaces import Drive, RobotReading

CONFIRM_S = 600.0
LOW_BATTERY = 0.15
HEMMED_IN_S = 60.0  # a robot that has felt something since is held by that, and not by its policy
LEAST_WORK_M = 1.0  # a robot that finds nothing left after less than this is shut in, not done
UNDOCK_M, UNDOCK_M_S, UNDOCK_LIMIT_S = 0.3, 0.1, 15.0
WHEEL_LIMITS = {"pull_rad_m": (-0.2, 0.2), "turn_scale": (0.8, 1.2)}  # of what is learned of the wheels


class Sweep:
    by_touch = True
    queued = 0

    def __init__(
        self,
        policy: Policy,
        site: dict[str, Any],
        build: Build,
        rng: Generator,
        use: Use = "online",
        baseline: str | None = None,
        passes: int | None = None,
    ) -> None:
        self._site, self._build, self._rng = site, build, rng
        self._use, self._baseline, self._passes = use, baseline, passes
        self._policy = policy.copy()
        self._reading: RobotReading | None = None
        self._command = NO_COMMAND
        self._under_way = False
        self._undocking_s: float | None = None
        self._reflex: Reflex | None = None
        self._touched_s = -math.inf
        self._earlier_updates = 0
        self.sweeper = self._new_sweeper()
        self.track = Track()

    def sense(self, senses: Senses) -> None:
        self._reflex = senses.reflex
        if senses.robot is None:
            return
        self._reading, sweeper = senses.robot, self.sweeper
        self._read_feelers(senses.robot)
        if self._under_way:  # in a pause too, since it may be pushed
            reckon(sweeper.locator, sweeper.build, sweeper.feel)

    def check(self, order: Order) -> None:
        reading = self._reading
        if order.verb != "start":
            raise Refused(f"The sweep job has no use for {order.verb}. Send start.")
        if reading and reading.wheels_m is None:
            raise Refused(
                "Sweeping needs wheel encoders. Set counts_per_m, or have the driver report wheels_m."
            )
        if reading and _battery_is_low(reading):
            raise Refused(f"The battery is below {LOW_BATTERY:.0%}. Charge it first.")

    def accept(self, order: Order) -> None:
        if self._under_way:
            return
        assert self._reading and self._reflex
        self._build.has_gyro = self._reading.gyro_rad is not None
        self._retire_sweeper(self._reflex)
        self._read_feelers(self._reading)
        self.track, self._under_way = Track(), True
        self._undocking_s = 0.0 if self._reading.docked else None

    def step(self, senses: Senses) -> Progress:
        if senses.robot is None:
            return Progress(self._command, wary=is_wary(self.sweeper))
        sweeper, reflex = self.sweeper, senses.reflex
        probe = reflex.headway.probe
        if self._undocking_s is not None:
            if not reflex.retreating:
                self._undock(self._undocking_s + reflex.feel.elapsed_s)
        elif probe and not (reflex.retreating or sweeper.contact.touched):
            self._probe(probe)
        else:
            sweep_tick(sweeper, reflex.touched, reflex.retreating, self._rng)
        self._touched_s = senses.now_s if reflex.touched else self._touched_s
        self.track.add(sweeper.locator.pose)
        if ending := self._ending(senses.robot, senses.now_s):
            self.abandon()
            return ending
        motion = sweeper.motion
        drive = Drive(float(motion.speed_m_s), float(motion.turn_rad_s), self._undocking_s is None)
        self._command = Command(drive, JOB, senses.now_s + COMMAND_TTL_S)
        return Progress(self._command, credit=reflex.feel.elapsed_s / CONFIRM_S, wary=is_wary(sweeper))

    def interrupt(self) -> None:
        self._command = NO_COMMAND
        drop_macro(self.sweeper.trees, self.sweeper.learner)

    def abandon(self) -> None:
        self.interrupt()
        self._under_way = False

    def adopt(self, policy: Policy) -> None:
        """The last floor's map stays on show until the next is begun."""
        self._site, self._earlier_updates = self.snapshot()[1], self.updates
        self._policy = policy.copy()
        self.sweeper.learner.memory.updates = 0
        self._under_way = False

    @property
    def updates(self) -> int:
        return self._earlier_updates + self.sweeper.learner.memory.updates

    def snapshot(self) -> tuple[Policy, dict[str, Any]]:
        updates = self._policy.updates + self.sweeper.learner.memory.updates
        return dataclasses.replace(self._policy.copy(), updates=updates), self._site | {
            "wheels": self._wheels()
        }

    def status(self) -> dict[str, Any]:
        sweeper = self.sweeper
        return {
            "job": JOB,
            "estimated_coverage": round(estimated_coverage(sweeper), 3),
            "swept_m2": round(max(sweeper.tally.swept_m2, sweeper.tally.largest_m2), 2),
            "passes": sweeper.tally.tries,
            "driven_m": round(float(sweeper.locator.belief.driven_m), 2),
        }

    def scene(self) -> dict[str, Any]:
        """Copies of what a picture of the job needs. The layers are indexed [x, y] from `corner_m`."""
        chart, pose = self.sweeper.chart, self.sweeper.locator.pose
        west, east = chart.extent.west - 6, chart.extent.east + 7
        south, north = chart.extent.south - 6, chart.extent.north + 7

        def cut(layer: Any, per_cell: int) -> Any:
            columns = layer.take(np.arange(west * per_cell, east * per_cell), 0, mode="wrap")
            return columns.take(np.arange(south * per_cell, north * per_cell), 1, mode="wrap")

        floor = {
            "corner_m": (west * CELL_M, south * CELL_M),
            "swept": cut(chart.swept, 2),
            "ground": cut(chart.ground, 1),
            "path_m": self.track.points_m.copy(),
            "pose": (float(pose.x_m), float(pose.y_m), float(pose.heading_rad)),
            "radius_m": self._build.radius_m,
        }
        return {"floor": floor}

    def _wheels(self) -> dict[str, float]:
        return {name: float(getattr(self.sweeper.locator.belief, name)) for name in WHEEL_LIMITS}

    def _read_feelers(self, reading: RobotReading) -> None:
        around = reading.around
        self.sweeper.feelers.signals[:] = (
            (around.light or 0.0) if self._build.lights else (around.ranges_m or math.inf)
        )

    def _probe(self, probe: Probe) -> None:
        """Nothing has shown for a while that the robot moves. The plan is taken up afresh afterwards."""
        sweeper, build = self.sweeper, self._build
        paint(sweeper, PAINT_M, JUMP_M)
        if sweeper.plan.mode != RECALLING:
            sweeper.plan.mode = DECIDING
        steer(sweeper.motion, build, 0.0 if probe.forward else math.pi, build.cruise_m_s)

    def _retire_sweeper(self, reflex: Reflex) -> None:
        self._site, self._earlier_updates = self._site | {"wheels": self._wheels()}, self.updates
        updates = self._policy.updates + self.sweeper.learner.memory.updates
        self._policy = dataclasses.replace(self._policy, updates=updates)
        reflex.contact.touched = False  # on the last map
        self.sweeper = self._new_sweeper()._replace(
            feel=reflex.feel, motion=reflex.motion, contact=reflex.contact, brink=reflex.brink
        )

    def _new_sweeper(self) -> Sweeper:
        sweeper = new_sweeper(self._policy, self._use, self._build, self._baseline, self._passes)
        wheels = self._site.get("wheels")
        for name, (low, high) in WHEEL_LIMITS.items():
            value = wheels.get(name) if isinstance(wheels, dict) and self._build.drifts else None
            if isinstance(value, float) and low <= value <= high:
                setattr(sweeper.locator.belief, name, value)
        return sweeper

    def _undock(self, for_s: float) -> None:
        """Back off the dock, turn round, and keep clear of it from then on."""
        sweeper, raw = self.sweeper, self.sweeper.locator.raw
        self._undocking_s = for_s
        if raw.x_m > -UNDOCK_M and for_s < 1.5 * UNDOCK_M / UNDOCK_M_S:
            sweeper.motion.speed_m_s, sweeper.motion.turn_rad_s = -UNDOCK_M_S, 0.0
        elif raw.heading_rad < math.pi - 0.1 and for_s < UNDOCK_LIMIT_S:
            steer(sweeper.motion, sweeper.build, math.pi - raw.heading_rad, 0.0)
        else:
            add_hazard(sweeper.chart, 0.0, 0.0, sweeper.build.radius_m)
            sweeper.stride.heading_rad, self._undocking_s = raw.heading_rad, None

    def _ending(self, reading: RobotReading, now_s: float) -> Progress | None:
        done = self.sweeper.plan.mode == DONE
        if done and self.sweeper.locator.belief.driven_m > LEAST_WORK_M:
            return Progress(NO_COMMAND, finished=True, dock=True)
        if _battery_is_low(reading):
            why = "The battery ran low before the floor was done. Start again when it has charged."
            return Progress(NO_COMMAND, finished=True, failure=why, dock=True)
        if done or is_stuck(self.sweeper):
            why = "The robot is trapped. Move it to open floor, and start again."
            return Progress(
                NO_COMMAND, finished=True, failure=why, blame=now_s - self._touched_s > HEMMED_IN_S
            )
        return None


def _battery_is_low(reading: RobotReading) -> bool:
    return reading.battery is not None and reading.battery < LOW_BATTERY
