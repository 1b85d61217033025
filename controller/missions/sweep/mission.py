"""The sweep mission: leave the dock, sweep, charge whenever it must, and end on the dock."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from numpy.random import Generator

from trundle.controller.behaviours.dock import Docking
from trundle.controller.behaviours.steer import steer
from trundle.controller.command import NO_COMMAND, Command
from trundle.controller.core.capabilities import Capability, capabilities
from trundle.controller.core.mission import Mission, Progress, Senses
from trundle.controller.core.orders import Order, Refused, Start
from trundle.controller.failure import Code, Failure, GaveUp
from trundle.controller.geometry import wrap
from trundle.controller.learning.lcrs import drop_macro
from trundle.controller.learning.settings import Use
from trundle.controller.locate.locator import reckon
from trundle.controller.locate.observations import Observations
from trundle.controller.missions.orders import Dock, Goto
from trundle.controller.missions.sweep.checks import Busy, check_order
from trundle.controller.missions.sweep.clean import LOW_BATTERY, Clean
from trundle.controller.missions.sweep.errands import MOST_TARGETS, NOT_FOUND, Errands, target_of
from trundle.controller.missions.sweep.homing import (
    CHARGED,
    MOST_HAND_OVERS,
    WORTH_GOING,
    Charge,
    HandOver,
    is_below,
)
from trundle.controller.missions.sweep.in_view import InView
from trundle.controller.missions.sweep.memory import Memory
from trundle.controller.missions.sweep.methods import JOB, new_sweeper
from trundle.controller.missions.sweep.modes import Cue, Mode, fire, stands
from trundle.controller.missions.sweep.orders import ORDERS, NameRoom, NoGo
from trundle.controller.missions.sweep.scene import sweep_scene
from trundle.controller.missions.sweep.status import Activity, SweepStatus, sweep_status
from trundle.controller.missions.sweep.tick import credit_sweeping, is_fenced, is_stuck, is_wary, sweep_tick
from trundle.controller.reflex.contact import ReflexState
from trundle.controller.reflex.feel import halt
from trundle.controller.reflex.headway import Probe
from trundle.controller.reflex.reflex import COMMAND_TTL_S, Reflex
from trundle.controller.robot_spec import RobotSpec, strays
from trundle.controller.store.policy import Policy
from trundle.controller.world.coverage import JUMP_M, PAINT_M
from trundle.controller.world.fence import Zone
from trundle.controller.world.home import Place, PlainPose
from trundle.controller.world.room_names import chosen_rooms, renamed
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import Drive, RobotReading

CONFIRM_S = 600.0
HEMMED_IN_S = 60.0  # a robot that has felt something since is held by that, and not by its policy
LEAST_WORK_M = 1.0  # a robot that finds nothing left after less than this is shut in, not done
HOMING_LIMIT_S, LOOKING_S, LOOK_EVERY_S = 1500.0, 20.0, 1.0
LAST_BATTERY = 0.03
TRAPPED = Failure(Code.STUCK, "The robot is trapped. Move it to open floor, and start again.")
NO_DOCK = Failure(Code.DOCK, "The dock was not found. Carry the robot to it.")
RAN_LOW = Failure(
    Code.BATTERY, "The battery ran low before the floor was done. Start again when it has charged."
)
NO_CHARGE = Failure(
    Code.BATTERY, "The battery does not charge. Check the dock's power and contacts, and start again."
)


class Sweep(Mission):
    name, orders, by_touch, has_rooms = JOB, ORDERS, True, True

    def __init__(
        self,
        policy: Policy,
        site: dict[str, Any],
        spec: RobotSpec,
        rng: Generator,
        use: Use = "online",
        baseline: str | None = None,
        passes: int | None = None,
        zones: Sequence[Zone] = (),
    ) -> None:
        super().__init__(policy.copy(), site)
        self._spec, self._rng = spec, rng
        self._use, self._baseline, self._passes = use, baseline, passes
        self.memory = Memory(site, zones, passes)
        self.sweeper = new_sweeper(self._policy, use, spec, baseline, passes)
        self.clean: Clean | None = None  # the last one stays on show
        self._activity: Activity | None = None
        self._recalled = False  # it goes home on the user's order, and not to end a clean or to charge
        self._placed = False  # the last clean's pose still holds
        self._errands: Errands | None = None
        self._in_view: InView | None = None  # for a robot without encoders
        self._docking: Docking | None = None
        self._hand_over: HandOver | None = None
        self._charge, self._hand_overs, self._homing_s, self._stood_s = Charge(), 0, 0.0, 0.0
        self._moved_at: Place | None = None  # wheels that spin take the pose on from where it is stuck
        self._reading: RobotReading | None = None
        self._reflex: Reflex | None = None
        self._command, self._touched_s, self._earlier_updates = NO_COMMAND, -math.inf, 0

    def sense(self, senses: Senses) -> None:
        self._reflex = senses.reflex
        if senses.frame and self.clean:
            self.clean.chart.observations.note_frame(senses.frame)
        if senses.frame and self._in_view:
            self._in_view.note(senses.frame, self.sweeper.locator.raw)
        if senses.robot is None:
            return
        self._reading, sweeper = senses.robot, self.sweeper
        self._read_sensors(senses.robot)
        if senses.robot.lifted:
            self._lose_place()
        # At rest too, since it may be pushed. But on the dock, any turn is a gyro's drift.
        if self._placed and not (senses.robot.docked and self._activity in (None, Activity.CHARGING)):
            reckon(sweeper.locator, sweeper.reflex.feel)
            if self.clean and not strays(sweeper.spec):
                self._observe(self.clean.chart.observations, senses.robot)
            if self.memory.fences or self.memory.stuck:
                sweeper.reflex.feel.virtual_wall |= is_fenced(sweeper.spec, sweeper.grid, sweeper.locator)
            if self._in_view and self._activity is not Activity.DOCKING:
                sweeper.reflex.feel.virtual_wall |= self._in_view.is_leaving(sweeper.locator.raw)

    def check(self, order: Order) -> None:
        rooms = self.clean.rooms if self.clean else ()
        busy = Busy(self._activity, self._recalled, rooms) if self._activity else None
        try:
            check_order(order, self._spec, self.memory, self._reading, busy, knows_place=self._knows_place)
        except BadInput as error:
            raise Refused(str(error)) from error
        if isinstance(order, Goto) and self._errands and len(self._errands.targets) >= MOST_TARGETS:
            raise Refused(f"{MOST_TARGETS} targets are waiting already. Send it later.")

    def accept(self, order: Order) -> None:
        if isinstance(order, NameRoom):
            self.memory.keep_home(renamed(self.memory.home, order.room, order.name))
        elif isinstance(order, NoGo):
            self.memory.keep_zones(order.zones_m)
            if self.clean:  # for the way home
                self.clean.keep_out(self.memory.fences)
        elif isinstance(order, Dock):
            self.cancel()
            self.abandon()
            self._recalled, self._activity, self._docking = True, Activity.DOCKING, Docking()
        elif isinstance(order, Goto):
            self._send(order)
        elif self._activity is Activity.CHARGING:
            self._leave_dock()
        elif self._activity is None and isinstance(order, Start):
            self._begin(chosen_rooms(self.memory.home, order.rooms))

    def step(self, senses: Senses) -> Progress:
        try:
            match self._activity:
                case Activity.DOCKING:
                    return self._dock(senses)
                case Activity.CHARGING:
                    return self._wait_for_charge(senses.reflex.reading, senses.now_s)
                case Activity.SAVING:
                    return self._end(None) if self.memory.has_settled() else Progress(NO_COMMAND)
            return self._drive(senses)
        except GaveUp as gave_up:
            return self._end(self.fail(gave_up.failure))._replace(blame=gave_up.blame)

    def interrupt(self) -> None:
        self._command = NO_COMMAND
        drop_macro(self.sweeper.tables.trees, self.sweeper.tables.learner)

    def cancel(self) -> None:
        if self._activity and self._activity is not Activity.SAVING:
            self._recalled = True
            if not (self.clean and self.clean.is_errand):
                self.memory.keep_draft(None)

    def abandon(self) -> None:
        """Unless it was cancelled, the next start goes on with it."""
        self.interrupt()
        while self._activity is Activity.SAVING and not self.memory.has_settled():
            pass
        if self.clean and self._activity and not (self._recalled or self.clean.is_errand):
            self._keep_draft(self.clean)
        if self.clean and self._activity and not (self.clean.chart.adrift or self.clean.tally.done):
            self.memory.keep_wheels(self.sweeper)
        self._activity, self._docking, self._hand_over, self._recalled = None, None, None, False
        self._errands = None

    def fail(self, failure: Failure) -> Failure:
        if failure.code == Code.STUCK and self.clean and self._placed and self._moved_at:
            self.memory.keep_stuck(self.clean, self._moved_at)
        if failure.code in (Code.STUCK, Code.LOST):  # someone will move it
            self._lose_place()
        return super().fail(failure)

    def adopt(self, policy: Policy) -> None:
        self._earlier_updates, self._policy = self.updates, policy.copy()
        self.sweeper.tables.learner.memory.updates = 0

    @property
    def updates(self) -> int:
        return self._earlier_updates + self.sweeper.tables.learner.memory.updates

    def snapshot(self) -> tuple[Policy, dict[str, Any]]:
        updates = self._policy.updates + self.sweeper.tables.learner.memory.updates
        return dataclasses.replace(self._policy.copy(), updates=updates), self.memory.site

    def status(self) -> SweepStatus:
        return sweep_status(self._activity, self.clean, self.memory, self._pose)

    def scene(self) -> dict[str, Any]:
        return sweep_scene(self.sweeper, self.clean, self.memory)

    @property
    def _knows_place(self) -> bool:
        return bool(self._placed and self.clean and not self.clean.chart.adrift)

    @property
    def _pose(self) -> PlainPose | None:
        pose, home = self.sweeper.locator.pose, self.memory.home
        if self._knows_place:
            return round(pose.x_m, 3), round(pose.y_m, 3), round(wrap(pose.heading_rad), 3)
        return home.dock if home and self._reading and self._reading.docked else None

    def _lose_place(self) -> None:
        self._placed = False
        if self.memory.draft and self.memory.draft.pose:
            self.memory.keep_draft(self.memory.draft._replace(pose=None))

    def _keep_draft(self, clean: Clean) -> None:
        draft = None if clean.tally.done or clean.driven_m < LEAST_WORK_M else clean.draft()
        self.memory.keep_draft(draft if self._placed or not draft else draft._replace(pose=None))

    def _send(self, order: Goto) -> None:
        target = target_of(order, self.memory.home, self.memory.fences, self._spec.radius_m)
        if self._errands:
            self._errands.targets.append(target)
        else:
            self._errands, self._activity = Errands(self._begin(None), target), Activity.ON_ITS_WAY

    def _begin(self, rooms: tuple[str, ...] | None) -> Clean:
        """Without even an empty choice of rooms, it is to sweep nothing."""
        reading, reflex, was = self._reading, self._reflex, self.sweeper.locator.pose
        assert reading and reflex
        has = capabilities(reading)
        self._spec.has_gyro, self._spec.cliff_sensors = (
            Capability.GYRO in has,
            Capability.CLIFF_SENSORS in has,
        )
        self._spec.has_encoders = Capability.ENCODERS in has
        pose = (was.x_m, was.y_m, was.heading_rad) if self._knows_place else None
        updates, self._earlier_updates = (
            self._policy.updates + self.sweeper.tables.learner.memory.updates,
            self.updates,
        )
        self._policy = dataclasses.replace(self._policy, updates=updates)
        reflex.contact.touched = False  # on the last map
        sweeper = new_sweeper(self._policy, self._use, self._spec, self._baseline, self._passes)
        self.sweeper = sweeper._replace(
            reflex=ReflexState(reflex.feel, reflex.motion, reflex.contact, reflex.brink)
        )
        self._read_sensors(reading)
        self.clean = self.memory.begin(self.sweeper, rooms, docked=reading.docked, pose=pose)
        self._activity, self._placed, self._stood_s = Activity.SWEEPING, True, 0.0
        self._in_view = None if self._spec.has_encoders else InView()
        return self.clean

    def _observe(self, observations: Observations, reading: RobotReading) -> None:
        observations.note_pose(reading.at_s, self.sweeper.locator.raw)
        if reading.scan:
            observations.note_scan(reading.scan)

    def _read_sensors(self, reading: RobotReading) -> None:
        around = reading.around
        self.sweeper.sensors.signals[:] = (
            (around.light or 0.0) if self._spec.light_bumpers else (around.ranges_m or math.inf)
        )

    def _drive(self, senses: Senses) -> Progress:
        clean, sweeper, reflex = self.clean, self.sweeper, senses.reflex
        assert clean
        if senses.robot is None:
            return Progress(self._command, wary=is_wary(sweeper.spec, sweeper.grid, sweeper.locator.pose))
        probe, elapsed_s = reflex.headway.probe, reflex.feel.elapsed_s
        if self._in_view:
            self._in_view.work(elapsed_s)
        if clean.must_stand:
            self._look_round(elapsed_s)
        elif probe and not (reflex.retreating or sweeper.reflex.contact.touched or stands(sweeper.plan)):
            self._probe(probe)
        else:
            sweep_tick(sweeper, reflex.touched, reflex.retreating, self._rng)
        clean.tend()
        if not reflex.headway.unfelt_s:
            self._moved_at = float(sweeper.locator.pose.x_m), float(sweeper.locator.pose.y_m)
        elif not sweeper.spec.caster and reflex.headway.probe:  # it may be anywhere since then
            self._moved_at = None
        clean.tally.seconds += elapsed_s
        self._touched_s = senses.now_s if reflex.touched else self._touched_s
        if self._errands and not reflex.retreating and (ended := self._errands.step(elapsed_s)):
            if not self._errands.targets:
                return self._end(ended[0])
            return Progress(NO_COMMAND, ended=(Goto.verb(), ended[0]))
        if turn := self._turn_of_events(clean, senses.robot, senses.now_s, elapsed_s):
            return turn
        motion, brushes = sweeper.reflex.motion, clean.wants_brushes
        drive = Drive(float(motion.speed_m_s), float(motion.turn_rad_s), brushes)
        self._command = Command(drive, JOB, senses.now_s + COMMAND_TTL_S)
        wary = is_wary(sweeper.spec, sweeper.grid, sweeper.locator.pose)
        return Progress(self._command, credit=0.0 if clean.is_errand else elapsed_s / CONFIRM_S, wary=wary)

    def _look_round(self, elapsed_s: float) -> None:
        halt(self.sweeper.reflex.motion)
        self.sweeper.locator.notes.due |= self._stood_s % LOOK_EVERY_S < elapsed_s
        self._stood_s += elapsed_s
        if self._stood_s > LOOKING_S:
            raise GaveUp(*NOT_FOUND)

    def _probe(self, probe: Probe) -> None:
        """Nothing has shown for a while that the robot moves. The plan is taken up afresh afterwards."""
        sweeper, spec = self.sweeper, self._spec
        credit_sweeping(sweeper, PAINT_M, JUMP_M)
        fire(sweeper.plan, Cue.LEG_ENDED)
        steer(sweeper.reflex.motion, spec, 0.0 if probe.forward else math.pi, spec.cruise_m_s)

    def _turn_of_events(
        self, clean: Clean, reading: RobotReading, now_s: float, elapsed_s: float
    ) -> Progress | None:
        plan, done, has_dock = self.sweeper.plan, clean.tally.done, reading.docked is not None
        if is_stuck(plan, self.sweeper.reflex.contact) or (done and clean.driven_m < LEAST_WORK_M):
            raise GaveUp(*TRAPPED, blame=now_s - self._touched_s > HEMMED_IN_S)
        if self._errands:
            if is_below(reading, LAST_BATTERY):
                raise GaveUp(Code.BATTERY, "The battery is flat. Carry the robot to its charger.")
        elif self._activity is Activity.GOING_HOME:
            self._homing_s += elapsed_s
            if self._homing_s > HOMING_LIMIT_S or is_below(reading, LAST_BATTERY):
                raise GaveUp(*NO_DOCK)
            if plan.mode == Mode.ARRIVED:
                self.interrupt()
                self._activity, self._hand_overs = Activity.DOCKING, self._hand_overs + 1
                self._docking, self._hand_over = Docking(), HandOver(self.sweeper)
                return Progress(NO_COMMAND, trigger="hand_over")
        elif has_dock and (done or (reading.battery is not None and clean.must_charge(reading.battery))):
            self._head_home(clean)
        elif done:
            return self._conclude(clean, 0.0)
        elif is_below(reading, LOW_BATTERY):
            raise GaveUp(*RAN_LOW)
        return None

    def _head_home(self, clean: Clean) -> None:
        self._activity, self._hand_overs, self._homing_s = Activity.GOING_HOME, 0, 0.0
        clean.head_home()

    def _dock(self, senses: Senses) -> Progress:
        assert self._docking
        clean, progress = self.clean if self._placed else None, self._docking.step(senses)
        if clean and progress.finished and not progress.failure:
            off_m = clean.chart.localiser.meet_dock()
            if self._recalled:
                return self._end(None)
            if clean.tally.done:
                return self._conclude(clean, off_m)
            self._keep_draft(clean)
            self._activity, self._charge = Activity.CHARGING, Charge()
            return Progress(NO_COMMAND, trigger="charge", save=True)
        if clean is None:  # it has no map to go by, so all is up to the robot
            return progress
        if self._hand_over is None:
            self._head_home(clean)
        elif progress.failure or self._hand_over.has_failed(senses.reflex.feel.elapsed_s):
            if self._hand_overs >= MOST_HAND_OVERS:
                raise GaveUp(*(progress.failure or NO_DOCK))
            self._activity = Activity.GOING_HOME
            clean.feel_for_dock()
        else:
            return progress
        return Progress(NO_COMMAND, trigger="take_back")

    def _wait_for_charge(self, reading: RobotReading, now_s: float) -> Progress:
        if not reading.docked:
            self._lose_place()
            raise GaveUp(Code.DOCK, "The robot was taken off its dock while it charged. Start it again.")
        stalled = self._charge.has_stalled(reading.battery or 0.0, now_s)
        if stalled and is_below(reading, WORTH_GOING):
            raise GaveUp(*NO_CHARGE)
        if is_below(reading, CHARGED) and not stalled:
            return Progress(NO_COMMAND, waiting=f"It goes on when it has charged to {CHARGED:.0%}.")
        self._leave_dock()
        return Progress(NO_COMMAND, trigger="take_back")

    def _leave_dock(self) -> None:
        assert self.clean
        self._activity, self.clean.tally.charges = Activity.SWEEPING, self.clean.tally.charges + 1
        self.clean.leave_dock()

    def _conclude(self, clean: Clean, off_m: float) -> Progress:
        self._activity = Activity.SAVING
        self._placed = self.memory.conclude(clean, off_m)
        return Progress(NO_COMMAND)

    def _end(self, failure: Failure | None) -> Progress:
        self.abandon()
        return Progress(NO_COMMAND, finished=True, failure=failure, save=True)
