"""One tick: orders and readings -> state machine -> mission -> reflex -> motion gate.

The same inputs always give the same outputs.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from trundle.controller.command import NO_COMMAND, Limits
from trundle.controller.core.capabilities import capabilities
from trundle.controller.core.gate import gate
from trundle.controller.core.mission import Mission, Progress, Senses
from trundle.controller.core.orders import (
    MAY_BE_MOVING,
    AskStatus,
    Cancel,
    Order,
    Pause,
    Refused,
    Reset,
    ShutDown,
    Start,
    Stop,
)
from trundle.controller.core.stall import StallWatch
from trundle.controller.core.standstill import Standstill
from trundle.controller.core.states import BUSY, MOVING, State, StateMachine
from trundle.controller.core.status import Status
from trundle.controller.core.vetting import Vetting, vet_frame
from trundle.controller.core.work import Event, Ids, Ledger
from trundle.controller.failure import Code, Failure
from trundle.controller.reflex.reflex import Reflex
from trundle.hal.interfaces import STOP, Drive, Frame, RobotReading

_NO_PROGRESS = Progress(NO_COMMAND)


class RobotInputs(NamedTuple):
    """Of one among several robots."""

    reading: RobotReading | None = None
    errors: Sequence[str] = ()


class Inputs(NamedTuple):
    now_s: float
    orders: Sequence[Order] = ()
    robot: RobotReading | None = None
    frame: Frame | None = None
    errors: Sequence[str] = ()  # from devices
    mail: Sequence[bytes] = ()  # from other nodes of a network
    robots: Sequence[RobotInputs] = ()  # in place of `robot`, in the config's order


class Outputs(NamedTuple):
    drive: Drive
    progress: Progress  # with the command as the mission requested it
    refusals: list[str | None]  # one for each order
    work: list[int | None]  # and the id of the work that it gave, or resumed
    events: list[Event]
    mail: Sequence[tuple[str, bytes]] = ()  # each with its address
    heard: Sequence[Order] = ()  # orders that came in the mail, and were obeyed after the given ones
    drives: Sequence[Drive] = ()  # of several robots, in place of `drive`


class Controller:
    def __init__(
        self,
        mission: Mission,
        limits: Limits,
        *,
        has_camera: bool,
        has_robot: bool = True,
        ids: Ids | None = None,
    ) -> None:
        self.mission = mission
        self.limits = limits
        self.fault: str | None = None
        self.failure: str | None = None  # why the last work ended undone
        self.failure_code: str | None = None
        self.waiting: str | None = None  # why the mission stands still
        self.standstill = Standstill()
        self._machine, self._ledger = StateMachine(), Ledger(ids or Ids())
        self._vetting, self._reflex = Vetting(limits), Reflex(limits)
        self._stall = StallWatch(limits.stall_s)
        self._now_s = -math.inf
        self._applied = STOP
        self._robot = RobotReading(-math.inf)
        devices = ("robot", limits.robot_stale_s, has_robot), ("camera", limits.camera_stale_s, has_camera)
        self._stale_s = {device: limit_s for device, limit_s, fitted in devices if fitted}
        self._heard_s = dict.fromkeys(self._stale_s, -math.inf)

    @property
    def state(self) -> State:
        return self._machine.state

    @property
    def stopped(self) -> bool:
        """The robot is not being driven, and its own fresh readings show that it stands still."""
        heard = self._now_s - self._robot.at_s <= self.limits.robot_stale_s
        return self.state not in MOVING and heard and self.standstill.shown

    @property
    def open_work(self) -> dict[int, str]:
        """The verb of each id, oldest first."""
        return self._ledger.open

    def named(self, robot: str | None) -> "Controller":
        """The controller of that robot, among several. For any other name it is this one."""
        return self

    @property
    def warning(self) -> str | None:
        """For as long as a robot that was told to stop has not shown it, after time enough."""
        halted = self.state not in MOVING
        return MAY_BE_MOVING if halted and self.standstill.overdue(self._now_s) else None

    def tick(self, inputs: Inputs) -> Outputs:
        for error in inputs.errors:
            self.trip(error)
        senses = self._sense(inputs)
        if self._robot.lifted and self.state is State.PAUSED:  # in motion, the driver says so itself
            self.trip("The robot was lifted while paused, so it no longer knows where it is. Put it down.")
        fresh = self._check_devices(inputs)
        self.mission.sense(senses)
        refusals, work, saves = [], [], False
        for order in inputs.orders:
            refusal, given = self._try(order, inputs.now_s)
            refusals.append(refusal)
            work.append(given)
            saves |= order.saves
        progress = self._work(senses)
        if self.state is State.RUNNING:
            command = self.mission.keep_apart(self._reflex.restrain(progress.command, wary=progress.wary))
        else:
            command = progress.command
            self._reflex.stand()
        if saves:
            progress = progress._replace(save=True)
        self.waiting = progress.waiting
        self._applied = gate(command, self.state, fresh, self.limits, inputs.now_s)
        self.standstill.note_command(self._applied, inputs.now_s)
        return Outputs(self._applied, progress, refusals, work, self._ledger.take_events())

    def check(self, order: Order) -> None:
        """Raises Refused if the work of this order cannot be done."""
        self._check_name(order)
        if not isinstance(order, (Start, *self.mission.orders)):
            raise Refused(f"The {self.mission.name} job has no use for {order.verb()}. Send start.")
        if isinstance(order, Start) and order.rooms and not self.mission.has_rooms:
            raise Refused(f"The {self.mission.name} job has no rooms. Leave out {order.rooms[0]}.")
        if order.needs and order.needs not in capabilities(self._robot):
            raise Refused(f"This robot has no {order.needs}.")
        self.mission.check(order)
        setting_off = order.trigger in ("start", "set_off") and self.state is not State.RUNNING
        if setting_off and (why := self._vetting.complaint or self._reflex.refusal()):
            raise Refused(why)

    def trip(self, cause: str) -> None:
        """Latch a fault. The first cause stays until a reset."""
        if self._machine.fire("trip"):
            self.fault = cause
            self._ledger.end_all(Failure(Code.FAULT, cause))
            self.mission.abandon()

    def status(self) -> Status:
        return Status(
            state=self.state,
            fault=self.fault,
            failure=self.failure,
            failure_code=self.failure_code,
            updates=self.mission.updates,
            waiting=self.waiting,
            stopped=self.stopped,
            warning=self.warning,
            battery=self._robot.battery,
            docked=self._robot.docked,
            capabilities=capabilities(self._robot),
            open_work=list(self.open_work),
            open_verbs=list(self.open_work.values()),
            events=list(self._ledger.recent),
            job=self.mission.name,
            mission=self.mission.status(),
        )

    def _check_name(self, order: Order) -> None:
        if order.robot and not self.mission.in_team:
            raise Refused(f"This config has one [robot], which has no name. Leave out {order.robot[:32]!r}.")

    def _sense(self, inputs: Inputs) -> Senses:
        self._now_s = inputs.now_s
        robot, frame = (
            inputs.robot and self._vetting.robot(inputs.robot),
            inputs.frame and vet_frame(inputs.frame),
        )
        if robot:
            self._robot = robot
            self.standstill.note_reading(robot, doubtful=self._vetting.doubts_wheels)
            if self._vetting.complaint and self.state in BUSY:
                self.trip(self._vetting.complaint)
        if frame:
            self.standstill.note_frame(frame)
        self._reflex.sense(robot, self._applied)
        return Senses(inputs.now_s, self._applied, robot, frame, self._reflex)

    def _work(self, senses: Senses) -> Progress:
        if self.state is not State.RUNNING:
            self._reflex.rest()
            if self.state not in (State.DOCKING, State.CHARGING):
                return _NO_PROGRESS
            progress = self.mission.step(senses)
            if progress.finished:
                self.mission.abandon()
        elif failure := self._reflex.react(senses.now_s, by_touch=self.mission.by_touch):
            if self.mission.goes_on_after(failure):
                return _NO_PROGRESS
            progress = Progress(NO_COMMAND, finished=True, failure=self.mission.fail(failure))
        elif self._stall.device:
            self.mission.interrupt()
            return Progress(
                NO_COMMAND, waiting=f"The {self._stall.device} is silent. Work goes on when it is heard."
            )
        elif self._reflex.retreating and not self.mission.by_touch:
            self.mission.interrupt()
            return _NO_PROGRESS
        else:
            progress = self.mission.step(senses)
        if progress.ended:
            self._ledger.end_oldest(*progress.ended)
        if progress.fault:
            self.trip(progress.fault)
        elif progress.trigger:
            self._machine.fire(progress.trigger)
        elif progress.finished:
            self._end_work(progress.failure)
            self._machine.fire("finish")
        return progress

    def _note_failure(self, failure: Failure | None) -> None:
        self.failure_code, self.failure = failure or (None, None)

    def _end_work(self, failure: Failure | None) -> None:
        self._note_failure(failure)
        self._ledger.end_all(failure)

    def _check_devices(self, inputs: Inputs) -> bool:
        stale = {}
        for device, limit_s in self._stale_s.items():
            if (reading := inputs.robot if device == "robot" else inputs.frame) is not None:
                self._heard_s[device] = reading.at_s
            if (age_s := inputs.now_s - self._heard_s[device]) > limit_s:
                stale[device] = age_s - limit_s
        may_wait = self.limits.stall_s > 0 and self.state in (State.RUNNING, State.PAUSED)
        if fault := self._stall.note(inputs.now_s, stale, working=may_wait):
            self.trip(fault)
        elif not stale:
            if self.state is State.BOOTING:
                self._machine.fire("devices_ready")
        elif self.state is State.IDLE:
            self._machine.fire("devices_quiet")
        elif not (may_wait or self.state is State.BOOTING):
            device = next(iter(stale))
            limit_ms = round(self._stale_s[device] * 1000)
            self.trip(f"The {device} has sent nothing new for {limit_ms} ms. Check its cable and power.")
        return not stale

    def _try(self, order: Order, now_s: float) -> tuple[str | None, int | None]:
        try:
            return None, self._obey(order, now_s)
        except Refused as refusal:
            return str(refusal), None

    def _obey(self, order: Order, now_s: float) -> int | None:
        """Orders that lead towards rest are never refused: where the robot is at rest, they do nothing."""
        match order:
            case Pause() if self.state not in (State.DOCKING, State.CHARGING):  # where it ends the work
                if self._machine.fire("pause"):
                    self.mission.interrupt()
            case Pause() | Stop() | ShutDown():
                if isinstance(order, Stop):
                    self.mission.cancel()
                if self.state in BUSY:
                    self._end_work(_stopped_by(order))
                self._machine.fire("shut_down" if isinstance(order, ShutDown) else "stop")
                self.mission.abandon()
            case Cancel(work=work):
                if work not in self._ledger.open:
                    raise Refused(f"Work {work} is not under way, so there is nothing to cancel.")
                if len(self._ledger.open) == 1:
                    return self._obey(Stop(order.source), now_s)
                self.mission.drop(*self._ledger.turn_of(work))
                self._ledger.end(work, _stopped_by(order))
            case Reset():
                if self._machine.fire("reset"):
                    self.fault = None
                    self._heard_s = dict.fromkeys(self._stale_s, -math.inf)
            case AskStatus():
                self._check_name(order)
            case _:
                return self._take(order, now_s)
        return None

    def _take(self, order: Order, now_s: float) -> int | None:
        if now_s > order.expires_s:
            raise Refused("The order arrived too late. Send it again.")
        if self.state is State.FAULT:
            raise Refused(f"The controller has a fault: {self.fault} Then send reset.")
        if self.state is State.BOOTING:
            raise Refused("The controller is waiting for its devices. Try again in a moment.")
        if self.state is State.SHUT_DOWN:
            raise Refused("The controller is shutting down.")
        under_way, hands_over = max(self._ledger.open, default=None), order.trigger == "hand_over"
        if self.state is State.DOCKING:
            if hands_over:
                return under_way
            raise Refused(f"The robot is {self.state}. Send stop first.")
        self.check(order)
        self.mission.accept(order)
        if order.trigger is None:
            return None
        if hands_over:
            self._ledger.end_all(_stopped_by(order))
        if self._machine.fire(order.trigger):
            self._note_failure(None)
        if under_way and isinstance(order, Start):
            return under_way
        return (not order.repeats and self._ledger.oldest(order.verb())) or self._ledger.begin(order.verb())


def _stopped_by(order: Order) -> Failure:
    return Failure(Code.STOPPED, f"Stopped by {order.source}.")
