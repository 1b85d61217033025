"""The sweep job: leave the dock, sweep until the floor is done or the battery is low, and ask to dock."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.random import Generator

from trundle.controller.gate import NO_COMMAND, Command
from trundle.controller.geometry import clip
from trundle.controller.job import Progress, Senses
from trundle.controller.learning.settings import Use
from trundle.controller.orders import Order, Refused
from trundle.controller.store.policy import Policy
from trundle.controller.sweep.build import Build
from trundle.controller.sweep.chart import CELL_M, add_hazard
from trundle.controller.sweep.lcrs import drop_macro
from trundle.controller.sweep.locator import reckon
from trundle.controller.sweep.methods import JOB, new_sweeper
from trundle.controller.sweep.parts import DONE, Sweeper
from trundle.controller.sweep.passes import estimated_coverage, is_stuck
from trundle.controller.sweep.pose import halt, steer
from trundle.controller.sweep.reflex import can_back_off, coast, forget_floor
from trundle.controller.sweep.sweeper import safe_speed_m_s, sweep_tick
from trundle.controller.sweep.track import Track
from trundle.hal.interfaces import Drive, RobotReading

COMMAND_TTL_S = 0.1  # 3 cm at cruising speed: less than from a cliff sensor to a wheel
CONFIRM_S = 600.0
LOW_BATTERY = 0.15
STALLED_S = 5.0
LEAST_WORK_M = 1.0  # a robot that finds nothing left after less than this is shut in, not done
BRAKING_S, NUDGE_M = 1.0, 0.01  # wheels that roll this far after that long were pushed
UNDOCK_M, UNDOCK_M_S, UNDOCK_LIMIT_S = 0.3, 0.1, 15.0
WHEEL_LIMITS = {"pull_rad_m": (-0.2, 0.2), "turn_scale": (0.8, 1.2)}  # of what is learned of the wheels


class Sweep:
    _rested_s: float | None = None  # since the work was interrupted
    _nudged_m = 0.0

    def __init__(
        self,
        policy: Policy,
        site: dict[str, Any],
        build: Build,
        wheel_base_m: float,
        rng: Generator,
        use: Use = "online",
        baseline: str | None = None,
        passes: int | None = None,
    ) -> None:
        self._site, self._build, self._wheel_base_m, self._rng = site, build, wheel_base_m, rng
        self._use, self._baseline, self._passes = use, baseline, passes
        self._policy = policy.copy()
        self._reading: RobotReading | None = None
        self._command = NO_COMMAND
        self._under_way = False
        self._undocking_s: float | None = None
        self._stalled_s = 0.0
        self._earlier_updates = 0
        self.sweeper = self._new_sweeper()
        self.track = Track()

    def sense(self, senses: Senses) -> None:
        reading, feel = senses.robot, self.sweeper.feel
        if reading is None:
            return
        before, self._reading = self._reading or reading, reading
        feel.elapsed_s = clip(reading.at_s - before.at_s, 0.0, COMMAND_TTL_S)
        if reading.wheels_m and before.wheels_m:
            left_m, right_m = (
                reading.wheels_m[0] - before.wheels_m[0],
                reading.wheels_m[1] - before.wheels_m[1],
            )
            feel.forward_m += 0.5 * (left_m + right_m)
            if reading.gyro_rad is not None and before.gyro_rad is not None:
                feel.turned_rad += reading.gyro_rad - before.gyro_rad
            else:
                feel.turned_rad += (right_m - left_m) / self._wheel_base_m
        around = reading.around
        feel.bump_left, feel.bump_right = around.bumps
        feel.cliffs = sum(cliff << at for at, cliff in enumerate(around.cliffs or ()))
        feel.virtual_wall, feel.stalled = around.virtual_wall, reading.stalled
        self.sweeper.feelers.signals[:] = (
            (around.light or 0.0) if self._build.lights else (around.ranges_m or math.inf)
        )
        if self._rested_s is not None:
            unseen_s = reading.at_s - before.at_s
            self._rest(self._rested_s + unseen_s, reading.lifted or unseen_s > BRAKING_S)

    def check(self, order: Order) -> None:
        reading = self._reading
        if order.verb != "start":
            raise Refused(f"The sweep job has no use for {order.verb}. Send start.")
        if reading and reading.wheels_m is None:
            raise Refused("Sweeping needs wheel encoders. Set counts_per_m in [robot].")
        if reading and _battery_is_low(reading):
            raise Refused(f"The battery is below {LOW_BATTERY:.0%}. Charge it first.")
        over_cliff = self.sweeper.feel.cliffs != 0 and not (reading and reading.docked)
        if over_cliff and not can_back_off(self.sweeper.reflex):
            raise Refused("A cliff sensor sees no floor. Move the robot away from the edge, or wipe it.")

    def accept(self, order: Order) -> None:
        self._rested_s = None
        if self._under_way:
            return
        assert self._reading
        self._build.has_gyro = self._reading.gyro_rad is not None
        self._retire_sweeper()
        self.track = Track()
        self._under_way, self._stalled_s = True, 0.0
        self._undocking_s = 0.0 if self._reading.docked else None
        self.sense(Senses(self._reading.at_s, Drive(), self._reading, None))

    def step(self, senses: Senses) -> Progress:
        if senses.robot is None:
            return Progress(self._command)
        sweeper, feel = self.sweeper, self.sweeper.feel
        if self._undocking_s is None:
            sweep_tick(sweeper, self._rng)
        else:
            self._undock(self._undocking_s + feel.elapsed_s)
        feel.forward_m = feel.turned_rad = 0.0
        self.track.add(sweeper.locator.pose)
        self._stalled_s = self._stalled_s + feel.elapsed_s if feel.stalled else 0.0
        if ending := self._ending(senses.robot):
            self.abandon()
            return ending
        drive = Drive(
            float(safe_speed_m_s(sweeper)), float(sweeper.motion.turn_rad_s), self._undocking_s is None
        )
        self._command = Command(drive, JOB, senses.now_s + COMMAND_TTL_S)
        return Progress(self._command, credit=feel.elapsed_s / CONFIRM_S)

    def interrupt(self) -> None:
        self._command = NO_COMMAND
        halt(self.sweeper.motion)
        drop_macro(self.sweeper.trees, self.sweeper.learner)
        if self._rested_s is None:
            self._rested_s, self._nudged_m = 0.0, 0.0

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

    def _rest(self, for_s: float, maybe_lifted: bool) -> None:
        """Beside a cliff, the floor behind may be its only way out. It is trusted until someone moves it."""
        sweeper, feel = self.sweeper, self.sweeper.feel
        self._rested_s = for_s
        if for_s > BRAKING_S:
            self._nudged_m += abs(feel.forward_m) + abs(feel.turned_rad) * self._wheel_base_m / 2
        if self._under_way:
            reckon(sweeper.locator, sweeper.build, feel)
        coast(sweeper.reflex, sweeper.brink, feel)
        if maybe_lifted or self._nudged_m > NUDGE_M or not self._build.lights:  # only a Roomba feels a lift
            forget_floor(sweeper.reflex, sweeper.brink)
        feel.forward_m = feel.turned_rad = 0.0

    def _retire_sweeper(self) -> None:
        self._site, self._earlier_updates = self._site | {"wheels": self._wheels()}, self.updates
        updates = self._policy.updates + self.sweeper.learner.memory.updates
        self._policy = dataclasses.replace(self._policy, updates=updates)
        # The map begins afresh, but the robot stands where it stood.
        reflex = dataclasses.replace(self.sweeper.reflex, touched=False, cornered=False, retreat_s=0.0)
        self.sweeper = self._new_sweeper()._replace(reflex=reflex, brink=self.sweeper.brink)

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
        reckon(sweeper.locator, sweeper.build, sweeper.feel)
        self._undocking_s = for_s
        if raw.x_m > -UNDOCK_M and for_s < 1.5 * UNDOCK_M / UNDOCK_M_S:
            sweeper.motion.speed_m_s, sweeper.motion.turn_rad_s = -UNDOCK_M_S, 0.0
        elif raw.heading_rad < math.pi - 0.1 and for_s < UNDOCK_LIMIT_S:
            steer(sweeper.motion, sweeper.build, math.pi - raw.heading_rad, 0.0)
        else:
            add_hazard(sweeper.chart, 0.0, 0.0, sweeper.build.radius_m)
            sweeper.stride.heading_rad, self._undocking_s = raw.heading_rad, None

    def _ending(self, reading: RobotReading) -> Progress | None:
        done = self.sweeper.plan.mode == DONE
        if done and self.sweeper.locator.belief.driven_m > LEAST_WORK_M:
            return Progress(NO_COMMAND, finished=True, dock=True)
        if _battery_is_low(reading):
            why = "The battery ran low before the floor was done. Start again when it has charged."
            return Progress(NO_COMMAND, finished=True, failure=why, dock=True)
        if self._stalled_s > STALLED_S:
            why = f"A wheel has been stalled for {STALLED_S:.0f} s. Free the robot, and start again."
            return Progress(NO_COMMAND, finished=True, failure=why)
        if done or is_stuck(self.sweeper):
            why = "The robot is trapped. Move it to open floor, and start again."
            return Progress(NO_COMMAND, finished=True, failure=why, blame=True)
        return None


def _battery_is_low(reading: RobotReading) -> bool:
    return reading.battery is not None and reading.battery < LOW_BATTERY
