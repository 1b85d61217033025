"""The sweep mission: leave the dock, sweep until the floor is done or the battery is low, and dock."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.random import Generator

from trundle.controller.behaviours.dock import Docking
from trundle.controller.behaviours.steer import steer
from trundle.controller.behaviours.undock import undock
from trundle.controller.command import NO_COMMAND, Command
from trundle.controller.core.capabilities import Capability, capabilities
from trundle.controller.core.mission import Mission, Progress, Senses
from trundle.controller.core.orders import Order, Refused
from trundle.controller.core.status import MissionStatus
from trundle.controller.failure import Code, Failure
from trundle.controller.learning.lcrs import drop_macro
from trundle.controller.learning.settings import Use
from trundle.controller.locate.locator import reckon
from trundle.controller.missions.orders import Dock
from trundle.controller.missions.sweep.methods import JOB, new_sweeper
from trundle.controller.missions.sweep.modes import Cue, Mode, fire
from trundle.controller.missions.sweep.orders import ORDERS
from trundle.controller.missions.sweep.passes import estimated_coverage
from trundle.controller.missions.sweep.sweeper import Sweeper
from trundle.controller.missions.sweep.tick import credit_sweeping, is_stuck, is_wary, sweep_tick
from trundle.controller.reflex.contact import ReflexState
from trundle.controller.reflex.headway import Probe
from trundle.controller.reflex.reflex import COMMAND_TTL_S, Reflex
from trundle.controller.robot_spec import RobotSpec
from trundle.controller.store.policy import Policy
from trundle.controller.world.coverage import JUMP_M, PAINT_M
from trundle.controller.world.floor_grid import CELL_M, add_hazard
from trundle.controller.world.path import DrivenPath
from trundle.hal.interfaces import Drive, RobotReading

CONFIRM_S = 600.0
LOW_BATTERY = 0.15
HEMMED_IN_S = 60.0  # a robot that has felt something since is held by that, and not by its policy
LEAST_WORK_M = 1.0  # a robot that finds nothing left after less than this is shut in, not done
WHEEL_LIMITS = {"pull_rad_m": (-0.2, 0.2), "turn_scale": (0.8, 1.2)}  # of what is learned of the wheels


class SweepStatus(MissionStatus, frozen=True):
    estimated_coverage: float
    swept_m2: float
    passes: int
    driven_m: float


class Sweep(Mission):
    name, orders, by_touch = JOB, ORDERS, True

    def __init__(
        self,
        policy: Policy,
        site: dict[str, Any],
        spec: RobotSpec,
        rng: Generator,
        use: Use = "online",
        baseline: str | None = None,
        passes: int | None = None,
    ) -> None:
        super().__init__(policy.copy(), site)
        self._spec, self._rng = spec, rng
        self._use, self._baseline, self._passes = use, baseline, passes
        self._docking: Docking | None = None
        self._reading: RobotReading | None = None
        self._command = NO_COMMAND
        self._under_way = False
        self._undocking_s: float | None = None
        self._reflex: Reflex | None = None
        self._touched_s = -math.inf
        self._earlier_updates = 0
        self.sweeper = self._new_sweeper()
        self.path = DrivenPath()

    def sense(self, senses: Senses) -> None:
        self._reflex = senses.reflex
        if senses.robot is None:
            return
        self._reading, sweeper = senses.robot, self.sweeper
        self._read_sensors(senses.robot)
        if self._under_way:  # in a pause too, since it may be pushed
            reckon(sweeper.locator, sweeper.spec, sweeper.reflex.feel)

    def check(self, order: Order) -> None:
        reading = self._reading
        if isinstance(order, Dock):
            return
        if reading and reading.wheels_m is None:
            raise Refused(
                "Sweeping needs wheel encoders. Set counts_per_m, or have the driver report wheels_m."
            )
        if reading and _battery_is_low(reading):
            raise Refused(f"The battery is below {LOW_BATTERY:.0%}. Charge it first.")

    def accept(self, order: Order) -> None:
        if isinstance(order, Dock):
            self.abandon()
            self._docking = Docking()
        elif not self._under_way:
            self._begin_floor()

    def step(self, senses: Senses) -> Progress:
        if self._docking:
            return self._docking.step(senses)
        sweeper, reflex = self.sweeper, senses.reflex
        if senses.robot is None:
            return Progress(self._command, wary=is_wary(sweeper.spec, sweeper.grid, sweeper.locator.pose))
        probe = reflex.headway.probe
        if self._undocking_s is not None:
            if not reflex.retreating:
                self._undock(self._undocking_s + reflex.feel.elapsed_s)
        elif probe and not (reflex.retreating or sweeper.reflex.contact.touched):
            self._probe(probe)
        else:
            sweep_tick(sweeper, reflex.touched, reflex.retreating, self._rng)
        self._touched_s = senses.now_s if reflex.touched else self._touched_s
        self.path.add(sweeper.locator.pose)
        if ending := self._ending(senses.robot, senses.now_s):
            self.abandon()
            self._docking = Docking(ending.failure) if ending.hand_over else None
            return ending
        motion = sweeper.reflex.motion
        drive = Drive(float(motion.speed_m_s), float(motion.turn_rad_s), self._undocking_s is None)
        self._command = Command(drive, JOB, senses.now_s + COMMAND_TTL_S)
        wary = is_wary(sweeper.spec, sweeper.grid, sweeper.locator.pose)
        return Progress(self._command, credit=reflex.feel.elapsed_s / CONFIRM_S, wary=wary)

    def interrupt(self) -> None:
        self._command = NO_COMMAND
        drop_macro(self.sweeper.tables.trees, self.sweeper.tables.learner)

    def abandon(self) -> None:
        self.interrupt()
        self._under_way, self._docking = False, None

    def adopt(self, policy: Policy) -> None:
        """The last floor's map stays on show until the next is begun."""
        self._site, self._earlier_updates = self.snapshot()[1], self.updates
        self._policy = policy.copy()
        self.sweeper.tables.learner.memory.updates = 0
        self._under_way = False

    @property
    def updates(self) -> int:
        return self._earlier_updates + self.sweeper.tables.learner.memory.updates

    def snapshot(self) -> tuple[Policy, dict[str, Any]]:
        updates = self._policy.updates + self.sweeper.tables.learner.memory.updates
        return dataclasses.replace(self._policy.copy(), updates=updates), self._site | {
            "wheels": self._wheels()
        }

    def status(self) -> SweepStatus:
        spec, _, _, locator, grid, coverage, _, _, plan, passes = self.sweeper
        return SweepStatus(
            round(estimated_coverage(passes, coverage, spec, grid, plan.mode == Mode.DONE), 3),
            round(max(coverage.swept_m2, passes.largest_m2), 2),
            passes.tries,
            round(float(locator.belief.driven_m), 2),
        )

    def scene(self) -> dict[str, Any]:
        """The layers are indexed [x, y] from `corner_m`."""
        grid, pose = self.sweeper.grid, self.sweeper.locator.pose
        west, east = grid.extent.west - 6, grid.extent.east + 7
        south, north = grid.extent.south - 6, grid.extent.north + 7

        def cut(layer: Any, per_cell: int) -> Any:
            columns = layer.take(np.arange(west * per_cell, east * per_cell), 0, mode="wrap")
            return columns.take(np.arange(south * per_cell, north * per_cell), 1, mode="wrap")

        floor = {
            "corner_m": (west * CELL_M, south * CELL_M),
            "swept": cut(grid.swept, 2),
            "ground": cut(grid.ground, 1),
            "path_m": self.path.points_m.copy(),
            "pose": (float(pose.x_m), float(pose.y_m), float(pose.heading_rad)),
            "radius_m": self._spec.radius_m,
        }
        return {"floor": floor}

    def _begin_floor(self) -> None:
        assert self._reading and self._reflex
        has = capabilities(self._reading)
        self._spec.has_gyro, self._spec.cliff_sensors = (
            Capability.GYRO in has,
            Capability.CLIFF_SENSORS in has,
        )
        self._retire_sweeper(self._reflex)
        self._read_sensors(self._reading)
        self.path, self._under_way = DrivenPath(), True
        self._undocking_s = 0.0 if self._reading.docked else None

    def _wheels(self) -> dict[str, float]:
        return {name: float(getattr(self.sweeper.locator.belief, name)) for name in WHEEL_LIMITS}

    def _read_sensors(self, reading: RobotReading) -> None:
        around = reading.around
        self.sweeper.sensors.signals[:] = (
            (around.light or 0.0) if self._spec.light_bumpers else (around.ranges_m or math.inf)
        )

    def _probe(self, probe: Probe) -> None:
        """Nothing has shown for a while that the robot moves. The plan is taken up afresh afterwards."""
        sweeper, spec = self.sweeper, self._spec
        credit_sweeping(sweeper, PAINT_M, JUMP_M)
        fire(sweeper.plan, Cue.LEG_ENDED)
        steer(sweeper.reflex.motion, spec, 0.0 if probe.forward else math.pi, spec.cruise_m_s)

    def _retire_sweeper(self, reflex: Reflex) -> None:
        self._site, self._earlier_updates = self._site | {"wheels": self._wheels()}, self.updates
        updates = self._policy.updates + self.sweeper.tables.learner.memory.updates
        self._policy = dataclasses.replace(self._policy, updates=updates)
        reflex.contact.touched = False  # on the last map
        shared = ReflexState(reflex.feel, reflex.motion, reflex.contact, reflex.brink)
        self.sweeper = self._new_sweeper()._replace(reflex=shared)

    def _new_sweeper(self) -> Sweeper:
        sweeper = new_sweeper(self._policy, self._use, self._spec, self._baseline, self._passes)
        for name, value in stored_wheels(self._site).items() if self._spec.drifts else ():
            setattr(sweeper.locator.belief, name, value)
        return sweeper

    def _undock(self, for_s: float) -> None:
        """From then on it keeps clear of the dock."""
        sweeper, raw, self._undocking_s = self.sweeper, self.sweeper.locator.raw, for_s
        if undock(sweeper.spec, raw, for_s, sweeper.reflex.motion):
            add_hazard(sweeper.grid, 0.0, 0.0, sweeper.spec.radius_m)
            sweeper.behaviours.stride.heading_rad, self._undocking_s = raw.heading_rad, None

    def _ending(self, reading: RobotReading, now_s: float) -> Progress | None:
        plan = self.sweeper.plan
        done, has_dock = plan.mode == Mode.DONE, reading.docked is not None
        if done and self.sweeper.locator.belief.driven_m > LEAST_WORK_M:
            return Progress(NO_COMMAND, finished=True, hand_over=has_dock)
        if _battery_is_low(reading):
            why = "The battery ran low before the floor was done. Start again when it has charged."
            return Progress(NO_COMMAND, finished=True, failure=Failure(Code.BATTERY, why), hand_over=has_dock)
        if done or is_stuck(plan, self.sweeper.reflex.contact):
            failure = Failure(Code.STUCK, "The robot is trapped. Move it to open floor, and start again.")
            return Progress(
                NO_COMMAND, finished=True, failure=failure, blame=now_s - self._touched_s > HEMMED_IN_S
            )
        return None


def _battery_is_low(reading: RobotReading) -> bool:
    return reading.battery is not None and reading.battery < LOW_BATTERY


def stored_wheels(site: dict[str, Any]) -> dict[str, float]:
    wheels = site["wheels"] if isinstance(site.get("wheels"), dict) else {}
    return {
        name: wheels[name]
        for name, (low, high) in WHEEL_LIMITS.items()
        if isinstance(wheels.get(name), float) and low <= wheels[name] <= high
    }
