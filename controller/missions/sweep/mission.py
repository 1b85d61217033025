"""The sweep mission: leave the dock, sweep, charge whenever it must, and end on the dock."""

import dataclasses
import math
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from numpy.random import Generator

from trundle.controller.behaviours.dock import Docking
from trundle.controller.behaviours.steer import steer
from trundle.controller.command import NO_COMMAND, Command
from trundle.controller.core.capabilities import Capability, capabilities
from trundle.controller.core.mission import Mission, Progress, Senses
from trundle.controller.core.orders import Order, Refused, Start
from trundle.controller.core.status import MissionStatus
from trundle.controller.failure import Code, Failure, GaveUp
from trundle.controller.geometry import wrap
from trundle.controller.learning.lcrs import drop_macro
from trundle.controller.learning.settings import Use
from trundle.controller.locate.locator import reckon
from trundle.controller.locate.observations import Observations
from trundle.controller.missions.orders import Dock
from trundle.controller.missions.sweep.clean import LOW_BATTERY, Clean
from trundle.controller.missions.sweep.homing import CHARGED, MOST_HAND_OVERS, WORTH_GOING, Charge, HandOver
from trundle.controller.missions.sweep.memory import Memory
from trundle.controller.missions.sweep.methods import JOB, new_sweeper
from trundle.controller.missions.sweep.modes import Cue, Mode, fire, stands
from trundle.controller.missions.sweep.orders import ORDERS, NameRoom, NoGo
from trundle.controller.missions.sweep.scene import sweep_scene
from trundle.controller.missions.sweep.tick import credit_sweeping, is_fenced, is_stuck, is_wary, sweep_tick
from trundle.controller.reflex.contact import ReflexState
from trundle.controller.reflex.headway import Probe
from trundle.controller.reflex.reflex import COMMAND_TTL_S, Reflex
from trundle.controller.robot_spec import RobotSpec, strays
from trundle.controller.store.policy import Policy
from trundle.controller.world.coverage import JUMP_M, PAINT_M
from trundle.controller.world.fence import Zone, check_zones
from trundle.controller.world.home import Place, PlainPose
from trundle.controller.world.room_names import chosen_rooms, renamed
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import Drive, RobotReading

CONFIRM_S = 600.0
HEMMED_IN_S = 60.0  # a robot that has felt something since is held by that, and not by its policy
LEAST_WORK_M = 1.0  # a robot that finds nothing left after less than this is shut in, not done
HOMING_LIMIT_S = 1500.0
LAST_BATTERY = 0.03
TRAPPED = Failure(Code.STUCK, "The robot is trapped. Move it to open floor, and start again.")
NO_DOCK = Failure(Code.DOCK, "The dock was not found. Carry the robot to it.")
RAN_LOW = Failure(
    Code.BATTERY, "The battery ran low before the floor was done. Start again when it has charged."
)
NO_CHARGE = Failure(
    Code.BATTERY, "The battery does not charge. Check the dock's power and contacts, and start again."
)


class Activity(StrEnum):
    SWEEPING = "sweeping"
    GOING_HOME = "going home"
    DOCKING = "docking"
    CHARGING = "charging"
    SAVING = "saving the map"


class SweepStatus(MissionStatus, frozen=True):
    activity: Activity | None = None
    progress: float = 0.0
    estimated_coverage: float = 0.0
    swept_m2: float = 0.0
    passes: int = 0
    driven_m: float = 0.0
    sweeping_s: float = 0.0
    charges: int = 0
    lost: bool = False
    cleans: int = 0  # that the home's map is made from
    rooms: Sequence[str] = ()
    pose_m: PlainPose | None = None  # in the home's frame, with the heading in radians; None while unknown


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
        self._docking: Docking | None = None
        self._hand_over: HandOver | None = None
        self._charge, self._hand_overs, self._homing_s = Charge(), 0, 0.0
        self._moved_at: Place | None = None  # wheels that spin take the pose on from where it is stuck
        self._reading: RobotReading | None = None
        self._reflex: Reflex | None = None
        self._command, self._touched_s, self._earlier_updates = NO_COMMAND, -math.inf, 0

    def sense(self, senses: Senses) -> None:
        self._reflex = senses.reflex
        if senses.frame and self.clean:
            self.clean.chart.observations.note_frame(senses.frame)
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

    def check(self, order: Order) -> None:
        reading, home = self._reading, self.memory.home
        try:
            if isinstance(order, NameRoom):
                renamed(home, order.room, order.name)
            if isinstance(order, NoGo):
                self._check_zones(order.zones_m)
            rooms = chosen_rooms(home, order.rooms) if isinstance(order, Start) else ()
        except BadInput as error:
            raise Refused(str(error)) from error
        if not (isinstance(order, Start) and reading):
            return
        if self._activity and self.clean and (self._recalled or rooms not in ((), self.clean.rooms)):
            raise Refused("The robot is busy with other work. Send stop first.")
        if reading.wheels_m is None:
            raise Refused(
                "Sweeping needs wheel encoders. Set counts_per_m, or have the driver report wheels_m."
            )
        if _is_below(reading, LOW_BATTERY) and self._activity in (None, Activity.CHARGING):
            raise Refused(f"The battery is below {LOW_BATTERY:.0%}. Charge it first.")
        if self.memory.fences and reading.docked is False and not (self._activity or self._knows_place):
            raise Refused(
                "The robot cannot tell where its no-go zones are. Put it on its dock, and start again."
            )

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
            self.memory.keep_draft(None)

    def abandon(self) -> None:
        """Unless it was cancelled, the next start goes on with it."""
        self.interrupt()
        while self._activity is Activity.SAVING and not self.memory.has_settled():
            pass
        if self.clean and self._activity and not self._recalled:
            self._keep_draft(self.clean)
        if self.clean and self._activity and not (self.clean.chart.adrift or self.clean.tally.done):
            self.memory.keep_wheels(self.sweeper)
        self._activity, self._docking, self._hand_over, self._recalled = None, None, None, False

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
        clean, home = self.clean, self.memory.home
        cleans, rooms = home.cleans if home else 0, self.memory.room_names
        if clean is None:
            return SweepStatus(self._activity, cleans=cleans, rooms=rooms, pose_m=self._pose)
        tally = clean.tally
        shares = round(tally.progress, 3), round(clean.coverage, 3)
        work = round(clean.driven_m, 2), round(tally.seconds, 1)
        return SweepStatus(
            self._activity,
            *shares,
            round(clean.swept_m2, 2),
            tally.passes,
            *work,
            tally.charges,
            clean.chart.adrift,
            cleans,
            rooms,
            self._pose,
        )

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

    def _check_zones(self, zones: Sequence[Zone]) -> None:
        if self._activity:
            raise Refused("No-go zones cannot change while the robot works. Stop it first.")
        if self.memory.home is None and zones:
            raise Refused("The robot has no map to draw on yet. Clean the whole home once.")
        if self.memory.home:
            check_zones(zones, self.memory.home.dock, float(self._spec.radius_m))

    def _lose_place(self) -> None:
        self._placed = False
        if self.memory.draft and self.memory.draft.pose:
            self.memory.keep_draft(self.memory.draft._replace(pose=None))

    def _keep_draft(self, clean: Clean) -> None:
        draft = None if clean.tally.done or clean.driven_m < LEAST_WORK_M else clean.draft()
        self.memory.keep_draft(draft if self._placed or not draft else draft._replace(pose=None))

    def _begin(self, rooms: tuple[str, ...]) -> None:
        reading, reflex, was = self._reading, self._reflex, self.sweeper.locator.pose
        assert reading and reflex
        has = capabilities(reading)
        self._spec.has_gyro, self._spec.cliff_sensors = (
            Capability.GYRO in has,
            Capability.CLIFF_SENSORS in has,
        )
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
        self._activity, self._placed = Activity.SWEEPING, True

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
        if probe and not (reflex.retreating or sweeper.reflex.contact.touched or stands(sweeper.plan)):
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
        if turn := self._turn_of_events(clean, senses.robot, senses.now_s, elapsed_s):
            return turn
        motion, brushes = sweeper.reflex.motion, clean.wants_brushes
        drive = Drive(float(motion.speed_m_s), float(motion.turn_rad_s), brushes)
        self._command = Command(drive, JOB, senses.now_s + COMMAND_TTL_S)
        wary = is_wary(sweeper.spec, sweeper.grid, sweeper.locator.pose)
        return Progress(self._command, credit=elapsed_s / CONFIRM_S, wary=wary)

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
        if self._activity is Activity.GOING_HOME:
            self._homing_s += elapsed_s
            if self._homing_s > HOMING_LIMIT_S or _is_below(reading, LAST_BATTERY):
                raise GaveUp(*NO_DOCK)
            if plan.mode == Mode.BY_DOCK:
                self.interrupt()
                self._activity, self._hand_overs = Activity.DOCKING, self._hand_overs + 1
                self._docking, self._hand_over = Docking(), HandOver(self.sweeper)
                return Progress(NO_COMMAND, trigger="hand_over")
        elif has_dock and (done or (reading.battery is not None and clean.must_charge(reading.battery))):
            self._head_home(clean)
        elif done:
            return self._conclude(clean, 0.0)
        elif _is_below(reading, LOW_BATTERY):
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
        if stalled and _is_below(reading, WORTH_GOING):
            raise GaveUp(*NO_CHARGE)
        if _is_below(reading, CHARGED) and not stalled:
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


def _is_below(reading: RobotReading, share: float) -> bool:
    return reading.battery is not None and reading.battery < share
