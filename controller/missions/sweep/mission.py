"""The sweep mission: leave the dock, sweep, charge whenever it must, and end on the dock."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, ClassVar

from numpy.random import Generator

from trundle.controller.command import NO_COMMAND
from trundle.controller.core.capabilities import Capability, capabilities
from trundle.controller.core.mission import Mission, Progress, Senses
from trundle.controller.core.orders import Order, Refused, Start
from trundle.controller.failure import Code, Failure, GaveUp
from trundle.controller.geometry import wrap
from trundle.controller.learning.lcrs import drop_macro
from trundle.controller.learning.settings import Use
from trundle.controller.missions.orders import Dock, Goto
from trundle.controller.missions.sweep.checks import Busy, check_order
from trundle.controller.missions.sweep.clean import LEAST_WORK_M, LOW_BATTERY, Clean
from trundle.controller.missions.sweep.driving import Driving
from trundle.controller.missions.sweep.errands import MOST_TARGETS, Errands, target_of
from trundle.controller.missions.sweep.homing import CHARGED, LAST_BATTERY, Charge, Homing, is_below
from trundle.controller.missions.sweep.memory import Memory
from trundle.controller.missions.sweep.methods import JOB, new_sweeper
from trundle.controller.missions.sweep.modes import Mode
from trundle.controller.missions.sweep.orders import ORDERS, NameRoom, NoGo
from trundle.controller.missions.sweep.scene import sweep_scene
from trundle.controller.missions.sweep.status import Activity, SweepStatus, sweep_status
from trundle.controller.reflex.contact import ReflexState
from trundle.controller.reflex.reflex import Reflex
from trundle.controller.robot_spec import RobotSpec
from trundle.controller.store.policy import Policy
from trundle.controller.world.fence import Zone
from trundle.controller.world.home import PlainPose
from trundle.controller.world.room_names import chosen_rooms
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import RobotReading

CONFIRM_S, LEAST_REACHED = 600.0, 0.2
SHUT_OUT = Failure(Code.UNREACHABLE, "The robot could not get into the chosen rooms. Open their doors.")
RAN_LOW = Failure(
    Code.BATTERY, "The battery ran low before the floor was done. Start again when it has charged."
)


class Sweep(Mission):
    name, by_touch, has_rooms = JOB, True, True
    orders: ClassVar[tuple[type[Order], ...]] = ORDERS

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
        self._driving: Driving | None = None  # that clean
        self._homing, self._charge = Homing(), Charge()
        self._reading: RobotReading | None = None
        self._reflex: Reflex | None = None
        self._interrupted, self._earlier_updates = False, 0

    def sense(self, senses: Senses) -> None:
        self._reflex = senses.reflex
        self.memory.tend()
        if senses.frame and self._driving:
            self._driving.see(senses.frame)
        if senses.robot is None:
            return
        self._reading = senses.robot
        self._read_sensors(senses.robot)
        if senses.robot.lifted:
            self._lose_place()
        # At rest too, since it may be pushed. But on the dock, any turn is a gyro's drift.
        resting = senses.robot.docked and self._activity in (None, Activity.CHARGING)
        if self._driving and self._placed and not resting:
            self._driving.reckon(senses.robot, fenced=bool(self.memory.fences or self.memory.stuck))

    def check(self, order: Order) -> None:
        rooms = self.clean.rooms if self.clean else ()
        busy = Busy(self._activity, self._recalled, self._interrupted, rooms) if self._activity else None
        try:
            check_order(order, self._spec, self.memory, self._reading, busy, knows_place=self._knows_place)
        except BadInput as error:
            raise Refused(str(error)) from error
        if isinstance(order, Goto) and self._errands and len(self._errands.targets) >= MOST_TARGETS:
            raise Refused(f"{MOST_TARGETS} targets are waiting already. Send it later.")

    def accept(self, order: Order) -> None:
        if isinstance(order, NameRoom):
            self.memory.rename(order.room, order.name, self.clean)
        elif isinstance(order, NoGo):
            self.memory.keep_zones(order.zones_m)
            if self.clean:  # for the way home
                self.clean.keep_out(self.memory.fences)
        elif isinstance(order, Dock):
            self._recall()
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
                    return self._end(self._shortfall) if self.memory.has_settled() else Progress(NO_COMMAND)
            return self._drive(senses)
        except GaveUp as gave_up:
            return self._end(self.fail(gave_up.failure))._replace(blame=gave_up.blame)

    def interrupt(self) -> None:
        self._interrupted = True
        if self._driving:
            self._driving.command = NO_COMMAND
        drop_macro(self.sweeper.tables.trees, self.sweeper.tables.learner)

    def cancel(self) -> None:
        self._recalled = self._activity is not None
        if not self._errands:
            self.memory.keep_draft(None)

    def drop(self, verb: str, older: int) -> None:
        assert self._errands  # nothing else is ever one of several
        self._errands.drop(older)

    def abandon(self) -> None:
        """Unless it was cancelled, the next start goes on with it."""
        self.interrupt()
        homing = self._activity in (Activity.GOING_HOME, Activity.DOCKING)
        # The dock has not vouched for a first map, but it is better than none.
        first = self.clean if homing and not self.memory.home else None
        if first and first.tally.done and not first.tally.misled:
            self._placed &= self.memory.holds_on_map(first, 0.0)
            self.memory.cut_short(first)
        elif self._activity is Activity.SAVING:
            self.memory.cut_short(None)
        if self.clean and self._activity and not (self._recalled or self.clean.is_errand):
            self._keep_draft(self.clean)
        if self.clean and self._activity and not (self.clean.chart.adrift or self.clean.tally.done):
            self.memory.keep_wheels(self.sweeper)
        self._activity, self._errands, self._recalled = None, None, False

    def fail(self, failure: Failure) -> Failure:
        moved_at = self._driving and self._driving.moved_at
        if failure.code == Code.STUCK and self.clean and self._placed and moved_at:
            self.memory.keep_stuck(self.clean, moved_at)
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

    def believed_pose(self) -> PlainPose | None:
        pose = self.sweeper.locator.pose
        return (pose.x_m, pose.y_m, pose.heading_rad) if self._placed else self._pose

    def scene(self) -> dict[str, Any]:
        return sweep_scene(self.sweeper, self.clean, self.memory)

    @property
    def _knows_place(self) -> bool:
        return bool(
            self._placed and self.clean and not (self.clean.chart.adrift or self.clean.chart.unchecked)
        )

    @property
    def _pose(self) -> PlainPose | None:
        pose, home = self.sweeper.locator.pose, self.memory.home
        if self._knows_place:
            return round(pose.x_m, 3), round(pose.y_m, 3), round(wrap(pose.heading_rad), 3)
        return home.dock if home and self._reading and self._reading.docked else None

    @property
    def _shortfall(self) -> Failure | None:
        return (
            SHUT_OUT if self.clean and self.clean.rooms and self.clean.tally.reached < LEAST_REACHED else None
        )

    def _lose_place(self) -> None:
        self._placed = False
        self.memory.forget_pose()

    def _keep_draft(self, clean: Clean) -> None:
        draft = None if clean.tally.done or clean.driven_m < LEAST_WORK_M else clean.draft()
        self.memory.keep_draft(draft if self._placed or not draft else draft._replace(pose=None))

    def _recall(self) -> None:
        """From rest, it makes sure of its place first."""
        under_way = self._activity and self._placed
        self.cancel()
        self.abandon()
        self.memory.settle()
        if self.memory.home and self._reading and not (self._reading.docked or (under_way and self._placed)):
            self._begin(None).is_errand = True
        self._recalled, self._activity, self._homing = True, Activity.DOCKING, Homing()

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
        self._activity, self._placed, self._driving = Activity.SWEEPING, True, Driving(self.clean, self._rng)
        return self.clean

    def _read_sensors(self, reading: RobotReading) -> None:
        around = reading.around
        self.sweeper.sensors.signals[:] = (
            (around.light or 0.0) if self._spec.light_bumpers else (around.ranges_m or math.inf)
        )

    def _drive(self, senses: Senses) -> Progress:
        clean, driving, elapsed_s = self.clean, self._driving, senses.reflex.feel.elapsed_s
        assert clean and driving
        self._interrupted = False
        if not self._placed:  # not every driver faults by itself
            return Progress(
                NO_COMMAND, fault="The robot was lifted, or a wheel dropped. Put it on level floor."
            )
        if self.memory.forget_pose():  # or after a power cut it would begin from there
            return Progress(NO_COMMAND, save=True)
        if senses.robot is None:
            return Progress(driving.command, wary=driving.wary)
        driving.tick(senses)
        if self._errands and not senses.reflex.retreating and (ended := self._errands.step(elapsed_s)):
            if not self._errands.targets:
                return self._end(ended[0])
            return Progress(NO_COMMAND, ended=(Goto.verb(), ended[0]))
        if turn := self._turn_of_events(clean, senses.robot, elapsed_s):
            return turn
        credit = 0.0 if clean.is_errand else elapsed_s / CONFIRM_S
        return Progress(driving.drive(senses.now_s), credit=credit, wary=driving.wary)

    def _turn_of_events(self, clean: Clean, reading: RobotReading, elapsed_s: float) -> Progress | None:
        plan, done, has_dock = self.sweeper.plan, clean.tally.done, reading.docked is not None
        if self._errands:
            if is_below(reading, LAST_BATTERY):
                raise GaveUp(Code.BATTERY, "The battery is flat. Carry the robot to its charger.")
        elif self._activity is Activity.GOING_HOME:
            self._homing.drive_on(reading, elapsed_s)
            if plan.mode == Mode.ARRIVED:
                self.interrupt()
                self._activity = Activity.DOCKING
                self._homing.hand_over(self.sweeper)
                return Progress(NO_COMMAND, trigger="hand_over")
        elif has_dock and (done or (reading.battery is not None and clean.must_charge(reading.battery))):
            self._head_home(clean)
        elif done:
            return self._conclude(clean, 0.0)
        elif is_below(reading, LOW_BATTERY):
            raise GaveUp(*RAN_LOW)
        return None

    def _head_home(self, clean: Clean) -> None:
        self._activity, self._homing = Activity.GOING_HOME, Homing()
        clean.head_home()

    def _dock(self, senses: Senses) -> Progress:
        clean, progress = self.clean if self._placed else None, self._homing.docking.step(senses)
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
        if not self._homing.hand_overs:
            self._head_home(clean)
        elif self._homing.must_take_back(progress, senses.reflex.feel.elapsed_s):
            self._activity = Activity.GOING_HOME
            clean.feel_for_dock()
        else:
            return progress
        return Progress(NO_COMMAND, trigger="take_back")

    def _wait_for_charge(self, reading: RobotReading, now_s: float) -> Progress:
        if not reading.docked:
            self._lose_place()
            raise GaveUp(Code.DOCK, "The robot was taken off its dock while it charged. Start it again.")
        if not self._charge.is_over(reading, now_s):
            return Progress(NO_COMMAND, waiting=f"It goes on when it has charged to {CHARGED:.0%}.")
        self._leave_dock()
        return Progress(NO_COMMAND, trigger="take_back")

    def _leave_dock(self) -> None:
        assert self.clean
        self._activity, self.clean.tally.charges = Activity.SWEEPING, self.clean.tally.charges + 1
        self.clean.leave_dock()

    def _conclude(self, clean: Clean, off_m: float) -> Progress:
        self._activity, self._placed = Activity.SAVING, self.memory.holds_on_map(clean, off_m)
        self.memory.conclude(clean, off_m)
        return Progress(NO_COMMAND)

    def _end(self, failure: Failure | None) -> Progress:
        self.abandon()
        return Progress(NO_COMMAND, finished=True, failure=failure, save=True)
